/* Erasing rows for good: from a table, from its history and from its indexes.
 *
 * An erasure rewrites the files that hold the rows, and rebuilds the indexes. It removes the
 * snapshots that held the rows and all earlier ones, whatever the table's retention is, and deletes
 * their files. Then it reads the remaining files to check its work. It cannot be undone. If it
 * fails or is killed, repeat the same call to finish it.
 *
 * It cannot see old object versions that the storage keeps, backups, other machines' disk caches,
 * or indexes under an index root that the handle was not given. */
#ifndef ICEPIN_ERASE_H
#define ICEPIN_ERASE_H

#include "icepin/change.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_erase_options {
    size_t struct_size;
    /* These three choose the rows, as for a delete. At least one is needed, and a row must pass all
     * that are given. */
    const char *where;
    const icepin_filter *filter;
    struct ArrowArrayStream *keys;

    bool dry_run; /* Only report. A dry run does not check files that no snapshot names. */
    /* May be NULL. Before the call succeeds, this is called for each place that still holds the
     * rows or could not be checked. A dry run gives the places that would remain. The remnant is on
     * loan for the call. */
    void (*on_remnant)(void *state, const icepin_remnant *remnant);
    void *callback_state;

    bool ignore_case; /* As for a scan. */
} icepin_erase_options;

#define ICEPIN_ERASE_OPTIONS_INIT ICEPIN_INIT(icepin_erase_options)

/* The report holds no value from any row. A dry run counts only keys, rows, rewritten files and
 * snapshots. */
typedef struct icepin_erase_report {
    size_t struct_size;
    bool is_clean; /* The check found no remnant. It is false after a dry run. */
    uint64_t remnants;
    char table_uuid[40];
    int64_t snapshot_id; /* Of the branch's head as it was checked, or 0 if it has none. */

    uint64_t keys_read;
    uint64_t keys_matched; /* Distinct keys found in the files of the branch's head. */
    uint64_t rows_erased;
    uint64_t masked_rows_erased; /* Rows that an earlier delete had only hidden. */
    uint64_t data_files_rewritten;
    uint64_t indexes_rebuilt;

    uint64_t snapshots_removed;
    uint64_t snapshots_kept;
    int64_t first_removed_ms; /* The times of the oldest and the newest removed snapshot. */
    int64_t last_removed_ms;

    uint64_t files_deleted; /* Of the table and of its indexes. */
    uint64_t bytes_deleted;
    /* Files that were read because their bounds did not rule the rows out. */
    uint64_t files_checked;

    /* Rows that stay, but that `ignore_case` would have erased. They are counted only if an index
     * on lower() finds them, and then there is a warning too. */
    uint64_t other_spellings;
} icepin_erase_report;

#define ICEPIN_ERASE_REPORT_INIT ICEPIN_INIT(icepin_erase_report)

/* Works on the latest state of the handle's branch. The table must have been opened by name.
 * ICEPIN_OK does not mean that the rows are gone everywhere: check the report's `is_clean`. Refresh
 * the handle before reading it again, since its snapshot may be gone. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_erase(icepin_table *table,
                                                              const icepin_erase_options *options,
                                                              icepin_erase_report *report,
                                                              icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
