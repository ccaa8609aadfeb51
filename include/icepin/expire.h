/* Removing a table's old snapshots, and deleting the files that only they name.
 *
 * The snapshots to keep are chosen as Iceberg's Java library chooses them. A file is deleted only
 * if no snapshot of the committed table names it, it lies in the table's own folders, and no other
 * table is known to name it. A call that fails or is killed after its commit leaves files behind,
 * and the next call deletes them. A reader of a removed snapshot fails, so keep history for as long
 * as the longest query runs. */
#ifndef ICEPIN_EXPIRE_H
#define ICEPIN_EXPIRE_H

#include "icepin/table.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_table_expire_options {
    size_t struct_size;
    /* These override the table's "history.expire.max-snapshot-age-ms", by default 5 days, and
     * "history.expire.min-snapshots-to-keep", by default 1. A branch's own retention rules win over
     * both. */
    const uint64_t *older_than_ms;
    const uint64_t *keep_snapshots;

    /* Also delete orphans: old files in the table's folders that no snapshot has named. */
    bool orphans;
    /* How old an orphan must be, since a running writer's new files look like orphans too. The
     * minimum is a day. The default is 3 days, or `older_than_ms` if that is more. */
    const uint64_t *orphans_older_than_ms;

    bool dry_run; /* Only report. */
    /* Receives the path of each file before it is deleted, or would be. It may be NULL. */
    icepin_name_callback on_file;
    void *callback_state;
} icepin_table_expire_options;

#define ICEPIN_TABLE_EXPIRE_OPTIONS_INIT ICEPIN_INIT(icepin_table_expire_options)

typedef struct icepin_table_expire_report {
    size_t struct_size;
    bool committed;
    uint64_t snapshots_removed;
    uint64_t snapshots_kept;
    uint64_t refs_removed;  /* Branches and tags past their maximum age. */
    uint64_t files_deleted; /* Of all kinds. */
    uint64_t bytes_deleted;
    uint64_t data_files_deleted; /* Data files and delete files of the removed snapshots. */
    uint64_t orphans_deleted;
    uint64_t files_left; /* Unused, but kept because they are not provably this table's. */
} icepin_table_expire_report;

#define ICEPIN_TABLE_EXPIRE_REPORT_INIT ICEPIN_INIT(icepin_table_expire_report)

/* Works on the latest state of a table that was opened by name, with all its branches. If nothing
 * is due, it commits nothing and reads no manifest. A table whose "gc.enabled" is false is refused
 * with ICEPIN_UNSUPPORTED. The handle stays on its snapshot, which may have been removed. `report`
 * may be NULL. After a failure it counts what was done until then. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_table_expire(icepin_table *table, const icepin_table_expire_options *options,
                    icepin_table_expire_report *report, icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
