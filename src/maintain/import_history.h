/* Which files a table has taken in, so that an import adds none twice.
 *
 * A file that lies in place is known by its path, and one that was rewritten by the name of its
 * copy. Both stay known after a compaction or a delete, through the snapshots that imported them,
 * which "gc.enabled" keeps most engines from expiring. */
#ifndef ICEPIN_MAINTAIN_IMPORT_HISTORY_H
#define ICEPIN_MAINTAIN_IMPORT_HISTORY_H

#include "base/hash.h"
#include "catalog/commit.h"

/* In the summary of a snapshot that an import made. */
#define IMPORT_SNAPSHOT_PROPERTY "icepin.import"

/* A table's note of its imports that outlasts their snapshots: the number of files, a comma, and
 * the latest time at which one of them had been modified, in milliseconds. */
#define IMPORT_TALLY_PROPERTY "icepin.imported-files"

/* How a file was when it was imported. Only the name of a copy tells more than the size. */
typedef struct ImportStamp {
    int64_t size;
    bool has_checksum;
    int64_t modified_ms;
    uint32_t checksum;
} ImportStamp;

/* A zeroed one may be freed. */
typedef struct ImportHistory {
    Interner digests;  /* Of the paths. */
    uint64_t imported; /* How many are copies, or lie outside the table's folder. */
    bool is_cut;       /* Ancestors of the current snapshot have expired. */
    const char *location;
    Buffer stamps; /* One for each. */
} ImportHistory;

MUST_CHECK icepin_status import_history_read(icepin_context *context, const LoadedTable *table,
                                             ImportHistory *out, icepin_error *error);

/* `stamp` may be NULL. */
bool import_history_find(const ImportHistory *history, const char *path, ImportStamp *stamp);

MUST_CHECK icepin_status import_history_add(ImportHistory *history, const char *path, int64_t size,
                                            icepin_error *error);

void import_history_free(ImportHistory *history);

/* Reads the whole file. */
MUST_CHECK icepin_status import_stamp_of(icepin_context *context, const char *path,
                                         ImportStamp *out, icepin_error *error);

/* What the names of a file's copies must start with. */
MUST_CHECK icepin_status import_copy_prefix(const char *path, ImportStamp stamp, Arena *arena,
                                            const char **out, icepin_error *error);

#endif
