/* Removing a table's old snapshots, and deleting the files that only they name.
 *
 * What stays is chosen as Iceberg's Java library chooses it. A file is deleted only if no snapshot
 * of the committed table names it, it lies in the table's own folders, and no other table is known
 * to name it. A call that fails or is killed after its commit leaves files behind, and the next
 * call deletes them. A reader of a removed snapshot fails, so keep history for as long as the
 * longest query runs. */
#ifndef ICEPIN_EXPIRE_H
#define ICEPIN_EXPIRE_H

#include "icepin/table.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_table_expire_options {
    size_t struct_size;
    /* In place of the table's "history.expire.max-snapshot-age-ms", by default 5 days, and
     * "history.expire.min-snapshots-to-keep", by default 1. A branch's own rules come first. */
    const uint64_t *older_than_ms;
    const uint64_t *keep_snapshots;

    /* Also deletes the old files in the table's folders that no snapshot has named. */
    bool orphans;
    /* How old such a file must be, since a running writer's look the same. It is at least a day.
     * The default is 3 days, or `older_than_ms` if that is more. */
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
    uint64_t refs_removed;  /* Branches and tags past their greatest age. */
    uint64_t files_deleted; /* Of all kinds. */
    uint64_t bytes_deleted;
    uint64_t data_files_deleted; /* Those of removed snapshots that held rows or deletes. */
    uint64_t orphans_deleted;
    uint64_t files_left; /* Of no more use to this table, but not provably its own. */
} icepin_table_expire_report;

#define ICEPIN_TABLE_EXPIRE_REPORT_INIT ICEPIN_INIT(icepin_table_expire_report)

/* Works on the latest state of a table that was opened by name, with all its branches. With nothing
 * due it commits nothing, and reads no manifest. A table whose "gc.enabled" is false is refused
 * with ICEPIN_UNSUPPORTED. The handle stays on its snapshot, which may be among the removed ones.
 * `report` may be NULL, and after a failure tells what was done until then. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_table_expire(icepin_table *table, const icepin_table_expire_options *options,
                    icepin_table_expire_report *report, icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
