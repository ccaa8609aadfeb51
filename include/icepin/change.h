/* Changing and deleting rows, in Iceberg's format versions 2 and 3.
 *
 * The table must have been opened by name. Each call works on the latest state of the handle's
 * branch, finds the rows through an index if one fits, and commits once.
 *
 * Each call is serializable. It starts again on the new state if another writer adds a matching
 * row, or changes a file that the call points into. If another writer changes the schema, the call
 * fails with ICEPIN_CONFLICT.
 *
 * Old rows are marked in delete files. If the table's write.delete.mode, write.update.mode or
 * write.merge.mode asks for copy-on-write, their data files are rewritten instead.
 *
 * Bad input is refused before anything is written. A failure leaves the table as it was and deletes
 * what was written, except ICEPIN_OUTCOME_UNKNOWN, which deletes nothing. The handle stays on its
 * snapshot until it is refreshed. Streams are read to their end, and are still the caller's to
 * release. */
#ifndef ICEPIN_CHANGE_H
#define ICEPIN_CHANGE_H

#include "icepin/filter.h"
#include "icepin/table.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A dry run counts rows and keys as a real run does. It counts only these files: the data files
 * that a rewrite would replace, and the equality deletes that a conversion would remove. */
typedef struct icepin_change_report {
    size_t struct_size;
    /* A snapshot was made. If no row changes, a snapshot is made only to store snapshot properties,
     * or when a rewrite finds manifests that still describe removed files. */
    bool committed;
    int64_t snapshot_id;
    char index[136]; /* The index through which the rows were found, or empty. */

    uint64_t keys_read;    /* Repeats included. */
    uint64_t keys_matched; /* Distinct keys that had a row. */
    uint64_t rows_added;
    uint64_t rows_removed;       /* Live rows that were replaced or deleted. */
    uint64_t masked_rows_erased; /* Matching rows that an earlier delete had only hidden. */
    uint64_t data_files_added;
    uint64_t data_files_removed;
    uint64_t delete_files_added; /* Each deletion vector counts. */
    uint64_t delete_files_removed;
    uint64_t attempts;
    uint64_t events_too_old; /* Upsert rows that were skipped because the table has a newer row. */
} icepin_change_report;

#define ICEPIN_CHANGE_REPORT_INIT ICEPIN_INIT(icepin_change_report)

typedef struct icepin_upsert_options {
    size_t struct_size;
    const char *const *key_columns; /* Required. "a.b" reaches into a struct. */
    size_t key_column_count;
    /* Columns of the stream that order the rows of one key. The greatest row wins, and in a tie the
     * later one. Without order columns, a repeated key is refused. The winner is skipped if the
     * table's row is greater still. That comparison uses the order columns up to the first that the
     * table lacks. */
    const char *const *order_columns;
    size_t order_column_count;
    /* A row deletes its key if its `marker_column`, as text, equals `marker_value`, by default
     * "true". A value that differs only in letter case, spaces or quotes is refused. The marker
     * column and the order columns are stored only if the table has them. */
    const char *marker_column;
    const char *marker_value;

    bool dry_run;
    const icepin_property *snapshot_properties; /* For the snapshot's summary. */
    size_t snapshot_property_count;
    bool rewrite; /* Replaces the data files of the old rows, whatever the table's modes are. */

    /* A row changes only the columns and struct fields that it gives. The rows of one key are
     * applied one after the other. For a new key, missing columns get their write default, or else
     * null. Change events in an envelope are always partial: see icepin/text.h. */
    bool partial;
    bool ignore_extra_columns; /* Drops the columns that the table lacks, at any depth. */
    /* The bytes that rows may take. The rest go to a temporary file. The keys take memory on top of
     * this. The default is a quarter of the memory limit. */
    size_t memory;
} icepin_upsert_options;

#define ICEPIN_UPSERT_OPTIONS_INIT ICEPIN_INIT(icepin_upsert_options)

/* Replaces the rows of each key with its new row, and adds the rows of new keys. Unless `partial`
 * is set, the rows must have all the table's columns. Columns are matched and converted as for an
 * append. No key may be null. `report` may be NULL, here and below. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_upsert(icepin_table *table,
                                                               struct ArrowArrayStream *rows,
                                                               const icepin_upsert_options *options,
                                                               icepin_change_report *report,
                                                               icepin_error *error);

/* A place that may still hold erased values. Later versions add kinds, and fields at the end. */
typedef struct icepin_remnant {
    /* "data-file", "snapshots", "equality-deletes", "position-deletes", "manifests", "index",
     * "import-source" or "disk-cache". An erasure also has "dropped-column", "unreferenced-file",
     * "other-table", "statistics" and "folder". */
    const char *kind;
    const char *place;
    const char *remedy; /* How to clear it, in words. */
    /* Only an erasure sets this: `place`, with the values removed from its folder names. */
    const char *redacted_place;
} icepin_remnant;

typedef struct icepin_delete_options {
    size_t struct_size;
    /* These three choose the rows, as for a scan. At least one is needed, and a row must pass all
     * that are given. No key may be null. Keys from icepin_keys_read are refused if it had to guess
     * how to read them. */
    const char *where;
    const icepin_filter *filter;
    struct ArrowArrayStream *keys;
    /* May be NULL. On success it is set to a stream of the distinct keys that had no row, which the
     * caller must release. */
    struct ArrowArrayStream *unmatched;

    /* Rewrite the data files that hold matching rows, rather than mark the rows as deleted. That
     * includes rows that earlier deletes only hide. icepin_table_erase also clears the history and
     * the indexes. */
    bool rewrite;
    /* May be NULL. After a rewrite or its dry run, it is called for each remnant, in the order in
     * which to clear them. The remnant is on loan for the call. */
    void (*on_remnant)(void *state, const icepin_remnant *remnant);
    void *callback_state;

    bool dry_run;
    const icepin_property *snapshot_properties;
    size_t snapshot_property_count;

    /* May be NULL. It is called with `callback_state` and the unmatched keys before each attempt to
     * commit. If it fails, for example to store the keys, the delete stops. The stream is on loan
     * for the call. */
    icepin_status (*on_unmatched)(void *state, struct ArrowArrayStream *keys, icepin_error *error);

    bool ignore_case; /* As for a scan. */
} icepin_delete_options;

#define ICEPIN_DELETE_OPTIONS_INIT ICEPIN_INIT(icepin_delete_options)

ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_delete(icepin_table *table,
                                                               const icepin_delete_options *options,
                                                               icepin_change_report *report,
                                                               icepin_error *error);

typedef struct icepin_convert_options {
    size_t struct_size;
    bool dry_run;
    const icepin_property *snapshot_properties;
    size_t snapshot_property_count;
} icepin_convert_options;

#define ICEPIN_CONVERT_OPTIONS_INIT ICEPIN_INIT(icepin_convert_options)

/* Replaces the equality deletes with position deletes or deletion vectors, and changes no row.
 * Under copy-on-write it rewrites the data files instead. Equality deletes that another writer adds
 * meanwhile stay. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_table_convert_deletes(icepin_table *table, const icepin_convert_options *options,
                             icepin_change_report *report, icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
