/* Which of the files that a table names are provably its own.
 *
 * A file is the table's if it lies in one of the table's folders, and no other table is known to
 * name it. Others are learnt from the catalog, and from the metadata files on storage, which also
 * show the tables of other catalogs. Local paths are compared with their symbolic links resolved.
 *
 * The order of calls is ownership_open, ownership_note_other for each other entry, and
 * ownership_close. */
#ifndef ICEPIN_DROP_OWNERSHIP_H
#define ICEPIN_DROP_OWNERSHIP_H

#include "iceberg/reachable.h"
#include "icepin/catalog.h"

/* Why a file stays. */
typedef enum Hold { HOLD_NONE, HOLD_OUTSIDE, HOLD_SHARED, HOLD_UNCOLLECTED, HOLD_KINDS } Hold;

typedef struct TableFile {
    const char *path;
    FileRole role;
    Hold hold;
} TableFile;

enum { MOST_TABLE_FOLDERS = 16 };

typedef struct Ownership {
    icepin_context *context;
    const json_t *json;
    Arena arena;
    Arena scratch; /* For one path. */
    const char *folders[MOST_TABLE_FOLDERS];
    size_t folder_count;
    Buffer files;              /* TableFile */
    Interner places;           /* Where each of those truly lies. */
    Interner metadata_folders; /* The folders that may hold the metadata of others. */
    Reachability own;
    Reachability others;
    const char *other;  /* The one whose files are being visited. */
    const char *sharer; /* One that names a file of the table, or NULL. */
    bool has_neighbour; /* Another table or a dataset has files in the table's folders. */
} Ownership;

/* `json`, the content of `file`, must last until the close, which follows also after a failure. */
MUST_CHECK icepin_status ownership_open(Ownership *ownership, icepin_context *context,
                                        const char *file, const json_t *json, icepin_error *error);

/* Takes note of another entry of the catalog. `json` is NULL for a dataset. */
MUST_CHECK icepin_status ownership_note_other(Ownership *ownership, const char *name,
                                              const icepin_entry *entry, const json_t *json,
                                              icepin_error *error);

/* A zeroed one may be closed too. */
void ownership_close(Ownership *ownership);

#endif
