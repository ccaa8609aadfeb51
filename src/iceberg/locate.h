/* Finding a table by its path, with no catalog to say which metadata file is current. */
#ifndef ICEPIN_ICEBERG_LOCATE_H
#define ICEPIN_ICEBERG_LOCATE_H

#include "iceberg/metadata.h"

typedef struct LocatedTable {
    const char *metadata_path;
    /* Where the table now lies. If that is not `metadata.location`, the table is a copy. */
    const char *folder;
    TableMetadata metadata;
} LocatedTable;

/* Finds and reads the metadata. `path` is a metadata file, a table's folder, or the folder
 * "metadata" in it. Anything else is ICEPIN_NO_SUCH_TABLE, and a folder that holds several tables
 * is ICEPIN_INVALID_ARGUMENT. It warns where the choice of the newest file is a guess. */
MUST_CHECK icepin_status locate_table(Io io, const char *path, Arena *arena, LocatedTable *out,
                                      icepin_error *error);

/* Where the table lies, going by the path of its metadata file. */
MUST_CHECK icepin_status locate_folder(const char *file, const TableMetadata *metadata,
                                       Arena *arena, const char **out, icepin_error *error);

/* Whether a file's name is that of a metadata file. */
bool locate_is_metadata(const char *name);

/* Whether a folder holds such a file. */
MUST_CHECK icepin_status locate_any_metadata(Io io, const char *folder, bool *out,
                                             icepin_error *error);

#endif
