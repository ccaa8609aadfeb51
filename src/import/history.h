/* Which files a table has taken in, so that an import adds none twice.
 *
 * A file that lies in place is known by its path, and one that was rewritten by the name of its
 * copy. Both stay known after a compaction or a delete, through the snapshots that imported them,
 * which "gc.enabled" keeps most engines from expiring. */
#ifndef ICEPIN_IMPORT_HISTORY_H
#define ICEPIN_IMPORT_HISTORY_H

#include "base/hash.h"
#include "catalog/commit.h"
#include "iceberg/manifest.h"

/* In the summary of a snapshot that an import made. */
#define IMPORT_SNAPSHOT_PROPERTY "icepin.import"

/* A table's note of its imports that outlasts their snapshots: the number of files, a comma, and
 * the latest time at which one of them had been modified, in milliseconds. */
#define IMPORT_TALLY_PROPERTY "icepin.imported-files"

/* A table's note of the folders from which imports have copied files, one to a line. */
#define IMPORT_FOLDERS_PROPERTY "icepin.copied-from"

/* The same for the files that they have taken in place. A line may also name a single file. */
#define IMPORT_PLACES_PROPERTY "icepin.imported-from"

/* In the footer of a copy: the path of its original. */
#define IMPORT_ORIGINAL_PROPERTY "icepin.original"

/* How a file was when it was imported. Only the name of a copy tells more than the size. */
typedef struct ImportStamp {
    int64_t size;
    bool has_checksum;
    int64_t modified_ms;
    uint32_t checksum;
} ImportStamp;

typedef struct KnownFile {
    ImportStamp stamp;
    uint64_t folder; /* As import_folder_digest gives it, or 0. */
    /* Some of its entry in a manifest, or of its copy's. NULL for a file that the table owns. */
    ContentFile *entry;
    bool is_copied;
    bool is_live;  /* The current snapshot has that entry. */
    bool has_rows; /* It is live, or its rows may have moved to other files. */
    bool is_there; /* The import has come upon it. */
} KnownFile;

/* A zeroed one may be freed. */
typedef struct ImportHistory {
    const icepin_context *context;
    Interner digests;  /* Of the paths. */
    uint64_t imported; /* How many are copies, or lie outside the table's folder. */
    bool is_cut;       /* Ancestors of the current snapshot have expired. */
    const char *location;
    Buffer files; /* A KnownFile for each digest. */
    Arena arena;
} ImportHistory;

MUST_CHECK icepin_status import_history_read(icepin_context *context, const LoadedTable *table,
                                             ImportHistory *out, icepin_error *error);

/* Visits the data files of the history again, some more than once, with the statistics of `fields`.
 */
MUST_CHECK icepin_status import_history_visit(icepin_context *context, const LoadedTable *table,
                                              const Field *const *fields, size_t field_count,
                                              ManifestVisit visit, void *state,
                                              icepin_error *error);

/* NULL, or on loan until the next addition. */
KnownFile *import_history_find(const ImportHistory *history, const char *path);

MUST_CHECK icepin_status import_history_add(ImportHistory *history, const char *path, int64_t size,
                                            icepin_error *error);

void import_history_free(ImportHistory *history);

/* Of the folder that a file lies in. */
uint64_t import_folder_digest(const icepin_context *context, const char *path);

/* Reads the whole file. */
MUST_CHECK icepin_status import_stamp_of(icepin_context *context, const char *path,
                                         ImportStamp *out, icepin_error *error);

/* What the names of a file's copies must start with. */
MUST_CHECK icepin_status import_copy_prefix(const icepin_context *context, const char *path,
                                            ImportStamp stamp, Arena *arena, const char **out,
                                            icepin_error *error);

/* Whether a file in the table's location may be one that an import has read, even if no snapshot
 * tells any more. `place` and `location` are resolved. */
MUST_CHECK icepin_status import_may_be_original(const TableMetadata *metadata, const char *location,
                                                const char *place, int64_t modified_ms,
                                                Arena *arena, bool *out, icepin_error *error);

/* The file that a data file is a copy of. NULL if it is none, is gone, or does not tell. */
MUST_CHECK icepin_status import_original_of(icepin_context *context, const ContentFile *file,
                                            Arena *arena, const char **out, icepin_error *error);

#endif
