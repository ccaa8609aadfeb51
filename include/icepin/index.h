/* Creating, maintaining and describing indexes. Scans and lookups find them by themselves. */
#ifndef ICEPIN_INDEX_H
#define ICEPIN_INDEX_H

#include "icepin/table.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_index icepin_index;

typedef struct icepin_index_create_options {
    size_t struct_size;
    /* Required. "a.b" is a field of a struct, "attributes['user']" is a map's value, and
     * "lower(email)" is text in lower case. One key column may be a list, whose elements are then
     * indexed. */
    const char *const *key_columns;
    size_t key_column_count;
    /* Columns to copy into the index. Key columns among them are ignored. */
    const char *const *included_columns;
    size_t included_column_count;
    /* Of a scalar index: "identity" (the default), "bucket[N]" or "hilbert". */
    const char *transform;
    const icepin_property *properties;
    size_t property_count;
    size_t memory;    /* As for a refresh. */
    bool define_only; /* Commit the definition alone, for a refresh or another writer to fill. */
    /* Field IDs in place of `key_columns` or `included_columns`. The counts above still apply. */
    const int32_t *key_field_ids;
    const int32_t *included_field_ids;
    /* "scalar", which is the default, "term" for the text of one string column, or "vector" for a
     * column of embeddings. */
    const char *type;
    /* Of a term index, which then takes no transform. "words", the default, serves match() and
     * searches. "ngrams" serves LIKE and ILIKE. */
    const char *tokenizer;
    /* The language to stem words in, such as "english". The index serves only queries that name the
     * same language. */
    const char *language;
    const char *metric; /* Of a vector index: "cosine", which is the default, "l2" or "dot". */
} icepin_index_create_options;

#define ICEPIN_INDEX_CREATE_OPTIONS_INIT ICEPIN_INIT(icepin_index_create_options)

/* A part of an index. An index snapshot is built for all data files of one table snapshot, and a
 * layer for files that were added since. Later versions add fields at the ends of this struct and
 * the next, so only the library makes them. */
typedef struct icepin_index_part {
    int64_t id;
    int64_t source_snapshot_id;
    int64_t timestamp_ms;
    bool in_use; /* It serves the table handle's snapshot. */
    uint64_t entries;
    /* A leaf is a file of sorted entries. */
    uint64_t leaves;
    uint64_t bytes; /* Leaves, tracking file and coverage file together. */
} icepin_index_part;

typedef struct icepin_index_info {
    const char *name;
    const char *uuid;
    const char *type;
    const char *transform;
    const char *metadata_location;
    const char *metadata_json;      /* The whole metadata file. */
    const char *owner;              /* Where the pointer to that file is: "catalog" or "storage". */
    const char *unusable;           /* Why no query can use the index, or NULL. */
    const char *const *key_columns; /* Under their names in the table's schema. */
    size_t key_column_count;
    const char *const *included_columns;
    size_t included_column_count;
    bool inside_table; /* It lies in the table's folder, within reach of orphan-file removal. */

    /* Of the index snapshot and the layers that serve the table handle's snapshot. */
    uint64_t entries;
    uint64_t leaves;
    uint64_t bytes;
    /* Entries for data files that the index no longer covers, and for rows that were deleted since.
     * The deleted rows are estimated from the counts in the manifests. */
    uint64_t dead_entries;
    uint64_t covered_files;
    uint64_t table_files;
    /* This and `table_rows` come from the manifests, so they include deleted rows. */
    uint64_t covered_rows;
    uint64_t table_rows;

    const icepin_index_part *const *snapshots; /* The oldest first. */
    size_t snapshot_count;
    const icepin_index_part *const *layers;
    size_t layer_count;
} icepin_index_info;

/* Indexes the table handle's snapshot and commits the index, without changing the table. A name is
 * up to 128 letters, digits, '_' and '-', and does not start with '-'. A failure leaves nothing
 * behind, except ICEPIN_OUTCOME_UNKNOWN, after which the index may exist. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_index_create(icepin_table *table, const char *name,
                    const icepin_index_create_options *options, icepin_error *error);

/* Registers an existing index with the table. Its metadata file must lie in a folder named
 * metadata, and must have the table's UUID. If it has an "icepin.owner", that must fit how the
 * table was opened. Unless the catalog holds indexes, the index must lie where a new index of that
 * name would. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_index_register(icepin_table *table,
                                                                 const char *name,
                                                                 const char *metadata_location,
                                                                 icepin_error *error);

/* Commits a change that another writer has prepared, and expires what is due. `request_json` has
 * "requirements" and "updates", which docs/catalogs.md lists. After a lost race the commit is
 * retried, for as long as the requirements hold for the current index and table. A requirement that
 * fails gives ICEPIN_CONFLICT. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_index_commit(icepin_table *table,
                                                               const char *name,
                                                               const char *request_json,
                                                               icepin_error *error);

typedef enum icepin_refresh_mode {
    /* Adds a layer for the new data files. If that is cheap or due, it folds instead: it merges all
     * layers into a new index snapshot. */
    ICEPIN_REFRESH_AUTOMATIC = 0,
    /* Always folds. That leaves an index snapshot of exactly the table's rows, which other readers
     * of Iceberg's draft index format need. */
    ICEPIN_REFRESH_FOLD = 1,
    /* Reads all data files anew, and replaces all index snapshots and layers. */
    ICEPIN_REFRESH_FULL = 2
} icepin_refresh_mode;

typedef struct icepin_refresh_options {
    size_t struct_size;
    icepin_refresh_mode mode;
    /* The bytes that sorting and merging may take. Further entries spill to temporary files in
     * $TMPDIR, or else /var/tmp. The default is a quarter of the memory limit. */
    size_t memory;
    /* An earlier handle of this index, or NULL. If the index's metadata has since been deleted
     * other than by a drop, the index is rebuilt from this handle's definition. */
    const icepin_index *known;
} icepin_refresh_options;

#define ICEPIN_REFRESH_OPTIONS_INIT ICEPIN_INIT(icepin_refresh_options)

typedef enum icepin_refresh_outcome {
    ICEPIN_REFRESH_UNCHANGED = 0, /* There was nothing to index. */
    ICEPIN_REFRESH_LAYERED = 1,
    ICEPIN_REFRESH_FOLDED = 2,
    ICEPIN_REFRESH_REBUILT = 3
} icepin_refresh_outcome;

typedef struct icepin_refresh_report {
    size_t struct_size;
    icepin_refresh_outcome outcome;
    uint64_t files_added; /* Data files that were not covered. */
    uint64_t entries_added;
    uint64_t entries_dropped;
    uint64_t layers_merged;
    uint64_t leaves_written;
    uint64_t leaves_reused;
    uint64_t bytes_written;
    uint64_t files_deleted;  /* By the expiry that goes with each commit. */
    uint64_t outdated_parts; /* As in icepin_expire_report. */
} icepin_refresh_report;

#define ICEPIN_REFRESH_REPORT_INIT ICEPIN_INIT(icepin_refresh_report)

/* Brings an index up to date with the state that icepin_table_refresh would give. The handle itself
 * stays on its snapshot. A refresh that loses a race tries again. It replaces index snapshots and
 * layers that have lost a file, with a warning. It also replaces outdated ones, without a warning:
 * see icepin_index_expire. `report` may be NULL. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_index_refresh(icepin_table *table, const char *name, const icepin_refresh_options *options,
                     icepin_refresh_report *report, icepin_error *error);

typedef struct icepin_expire_options {
    size_t struct_size;
    /* These override the index's "icepin.keep-snapshots" and "icepin.grace-seconds". */
    const uint64_t *keep_snapshots;
    const uint64_t *grace_seconds;
    bool dry_run; /* Only report. */
    /* Receives the path of each file that is deleted, or would be. It may be NULL. */
    icepin_name_callback on_file;
    void *callback_state;
} icepin_expire_options;

#define ICEPIN_EXPIRE_OPTIONS_INIT ICEPIN_INIT(icepin_expire_options)

typedef struct icepin_expire_report {
    size_t struct_size;
    uint64_t snapshots_removed;
    uint64_t files_deleted;
    uint64_t bytes_deleted;
    uint64_t files_waiting; /* Unused, but still within their grace period. */
    /* Index snapshots and layers that were replaced or removed because they were outdated: they
     * held values from data files that are no longer in any snapshot of the table. */
    uint64_t outdated_parts;
} icepin_expire_report;

#define ICEPIN_EXPIRE_REPORT_INIT ICEPIN_INIT(icepin_expire_report)

/* Removes old index snapshots from the metadata and commits. Then it deletes the files that have
 * been unused for the grace period. With nothing to do it commits nothing. `report` may be NULL.
 *
 * Before that, it replaces or removes outdated index snapshots and layers, which may take a fold.
 * It takes those that are older than the index's "icepin.forget-seconds", or than `grace_seconds`
 * if that is given and smaller.
 *
 * So after a success with a grace of 0, the index holds no value from a data file that had left all
 * of the table's snapshots. The exception is when `files_waiting` or a warning says that files were
 * left. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_index_expire(icepin_table *table,
                                                               const char *name,
                                                               const icepin_expire_options *options,
                                                               icepin_expire_report *report,
                                                               icepin_error *error);

typedef struct icepin_verify_report {
    size_t struct_size;
    uint64_t leaves;
    uint64_t entries;
    uint64_t data_files; /* The data files that the entries were compared with. */
    /* For a vector index, `recall_queries` sampled rows are used as queries. `recall` is the share
     * of their 10 nearest rows that a default search finds. A low recall gives a warning, not a
     * failure. */
    uint64_t recall_queries;
    double recall;
} icepin_verify_report;

#define ICEPIN_VERIFY_REPORT_INIT ICEPIN_INIT(icepin_verify_report)

/* Reads all files of the index, and compares the entries with the data files that they cover in the
 * handle's snapshot. A fault is ICEPIN_CORRUPT, and its message names the file. `report` may be
 * NULL. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_index_verify(icepin_table *table,
                                                               const char *name,
                                                               icepin_verify_report *report,
                                                               icepin_error *error);

/* Commits the drop, then deletes the index's files. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_index_drop(icepin_table *table, const char *name,
                                                             icepin_error *error);

/* The fields are as in icepin_index_info. Later versions add fields at the end, so only the library
 * makes one. */
typedef struct icepin_index_entry {
    const char *name;
    const char *metadata_location;
    const char *owner;
} icepin_index_entry;

typedef icepin_status (*icepin_index_callback)(void *state, const icepin_index_entry *index,
                                               icepin_error *error);

/* Lists the table's indexes as they are now, in the order of their names. It reads none of them. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_index_list(icepin_table *table,
                                                             icepin_index_callback callback,
                                                             void *state, icepin_error *error);

ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_index_open(icepin_table *table, const char *name,
                                                             icepin_index **out,
                                                             icepin_error *error);

/* On loan until the index is closed. */
ICEPIN_API const icepin_index_info *icepin_index_describe(const icepin_index *index);

ICEPIN_API void icepin_index_close(icepin_index *index);

/* The indexes of a whole catalog. These are the indexes of its tables, the indexes that it still
 * points to after their tables have left it, and the indexes under the index root that belong to
 * none of its tables. */

typedef enum icepin_table_presence {
    ICEPIN_TABLE_PRESENT = 0,
    ICEPIN_TABLE_GONE = 1,   /* Dropped, and the index is provably this catalog's. */
    ICEPIN_TABLE_UNKNOWN = 2 /* Not found. It may be hidden, unreadable or in another catalog. */
} icepin_table_presence;

/* Later versions add fields at the end, so only the library makes one. */
typedef struct icepin_catalog_index {
    const char *table; /* NULL unless the table is present. */
    const char *table_uuid;
    icepin_table_presence table_presence;
    const char *name;
    const char *location; /* Its folder. */
    const char *owner;
    const char *problem; /* Why the index is unusable or its table is unknown. Otherwise NULL. */
    /* Everything in the index's folder, including old index snapshots, unused files and
     * metadata. */
    uint64_t stored_files;
    uint64_t stored_bytes;
    const icepin_index_info *info; /* NULL unless it could be opened with its table. */
} icepin_catalog_index;

typedef icepin_status (*icepin_catalog_index_callback)(void *state,
                                                       const icepin_catalog_index *index,
                                                       icepin_error *error);

typedef struct icepin_catalog_indexes_options {
    size_t struct_size;
    const char *index_root; /* As for icepin_table_open. */
    bool dry_run;           /* Only report what a removal would delete. */
} icepin_catalog_indexes_options;

#define ICEPIN_CATALOG_INDEXES_OPTIONS_INIT ICEPIN_INIT(icepin_catalog_indexes_options)

/* Gives the indexes of each table, and then those without a table. A table that cannot be read
 * gives a warning. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_catalog_list_indexes(
    icepin_catalog *catalog, const icepin_catalog_indexes_options *options,
    icepin_catalog_index_callback callback, void *state, icepin_error *error);

/* Deletes the indexes whose tables are ICEPIN_TABLE_GONE. `callback`, which may be NULL, gets each
 * index as it was before. If an index cannot be deleted, it stays listed, and the call fails after
 * it has tried the others. An index whose table is unknown only gets a warning. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_catalog_remove_gone_indexes(
    icepin_catalog *catalog, const icepin_catalog_indexes_options *options,
    icepin_catalog_index_callback callback, void *state, icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
