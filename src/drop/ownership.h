/* Which of the files that a table names are provably its own.
 *
 * A file is the table's if it lies in one of the table's folders, and no other table is known to
 * name it. Others are learnt from the catalog, and from the metadata files on storage, which also
 * show the tables of other catalogs. Local paths are compared with their symbolic links resolved.
 *
 * For all of a table's files, the order of calls is ownership_open, ownership_note_other for each
 * other entry, and ownership_close. For some of them, ownership_start, ownership_add and
 * ownership_search_storage take the place of the first. */
#ifndef ICEPIN_DROP_OWNERSHIP_H
#define ICEPIN_DROP_OWNERSHIP_H

#include "catalog/catalog.h"
#include "iceberg/reachable.h"

/* Why a file stays. */
typedef enum Hold {
    HOLD_NONE,
    HOLD_NEEDED, /* The table itself still names it. */
    HOLD_OUTSIDE,
    HOLD_SHARED,
    HOLD_UNCOLLECTED,
    HOLD_IMPORTED,
    HOLD_KINDS
} Hold;

typedef struct TableFile {
    const char *path;
    FileRole role;
    Hold hold;
} TableFile;

enum { MOST_TABLE_FOLDERS = 16 };

typedef struct Ownership {
    icepin_context *context;
    const char *file;
    const json_t *json;
    Arena arena;
    Arena scratch; /* For one path. */
    const char *folders[MOST_TABLE_FOLDERS];
    size_t folder_count;
    Buffer files;              /* TableFile */
    Interner places;           /* Where each of those truly lies. */
    Interner names;            /* Their last parts, which rule out most paths at once. */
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

/* The same, but it knows no file yet. */
MUST_CHECK icepin_status ownership_start(Ownership *ownership, icepin_context *context,
                                         const char *file, const json_t *json, icepin_error *error);

/* Visitors for a Reachability whose state is the Ownership. The first adds a file, and the second
 * holds one that was added as needed. */
icepin_status ownership_add(void *state, FileRole role, const char *path, icepin_error *error);
icepin_status ownership_spare(void *state, FileRole role, const char *path, icepin_error *error);

/* Holds the files that other metadata on storage names. With `catalog`, the table's, it passes over
 * two kinds of version, which cannot need what the table has let go of: those that were
 * meant for that catalog, and later ones that were not added. One that was added from a listing is
 * older than the loading of the table, and so is another catalog's. */
MUST_CHECK icepin_status ownership_search_storage(Ownership *ownership,
                                                  const icepin_catalog *catalog,
                                                  icepin_error *error);

static inline TableFile *ownership_files(const Ownership *ownership, size_t *count) {
    *count = BUFFER_COUNT(&ownership->files, TableFile);
    return BUFFER_ITEMS(&ownership->files, TableFile);
}

/* Takes note of another entry of the catalog. `json` is NULL for a dataset. */
MUST_CHECK icepin_status ownership_note_other(Ownership *ownership, const char *name,
                                              const icepin_entry *entry, const json_t *json,
                                              icepin_error *error);

/* A zeroed one may be closed too. */
void ownership_close(Ownership *ownership);

#endif
