/* Tells a folder of plain files from a managed table, such as one of Delta Lake or Hudi.
 *
 * Many engines keep a log that says which files of a folder count, and leave the others lying:
 * replaced, deleted or never committed. Read as plain files, such a folder gives dead rows.
 *
 * The signs are looked for in the listings that finding the files takes anyway, and then in the
 * folders above, since a partition has no sign of its own. */
#ifndef ICEPIN_SCAN_MANAGED_TABLE_H
#define ICEPIN_SCAN_MANAGED_TABLE_H

#include "storage/glob.h"

typedef struct ManagedTable {
    const char *format; /* As in "a Delta Lake table", or NULL if no log keeps the files. */
    const char *folder;
} ManagedTable;

/* Finds the files of a folder or a glob, and refuses a folder that a log keeps. Only a glob that
 * names the files themselves gets them as they lie, and then sets `managed`. */
MUST_CHECK icepin_status managed_table_find_files(Io io, const char *source, bool is_glob,
                                                  Arena *arena, Paths *out, ManagedTable *managed,
                                                  icepin_error *error);

MUST_CHECK icepin_status managed_table_refuse(ManagedTable managed, icepin_error *error);

#endif
