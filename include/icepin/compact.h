/* Compacting a table of format version 2 or 3: fewer files, and no deletes to apply.
 *
 * A compaction changes no row. The table must have been opened by name, and the handle's branch is
 * compacted. Files are committed in groups. If another writer deletes or replaces rows meanwhile,
 * those rows are marked as deleted in the new files. A group is done again only if another writer
 * has rewritten one of its files.
 *
 * After a failure, the groups that were committed stay, and the report counts them. The old files
 * stay on storage until their snapshots expire. */
#ifndef ICEPIN_COMPACT_H
#define ICEPIN_COMPACT_H

#include "icepin/filter.h"
#include "icepin/table.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_compact_options {
    size_t struct_size;
    /* A filter, as for a scan. Only files that may hold matching rows are rewritten, each with all
     * its rows. */
    const char *where;
    const icepin_filter *filter;
    /* Terms such as "ts desc nulls first", in place of the table's sort order. If any are given,
     * even large files without deletes are rewritten. */
    const char *const *sort_by;
    size_t sort_by_count;
    /* The bytes that rows may take. A sort spills the rest to temporary files in $TMPDIR, or else
     * /var/tmp. The default is a quarter of the memory limit. */
    size_t memory;
    /* Leave files alone until compacting them is worth the cost. It is for frequent calls. */
    bool only_when_due;
    bool dry_run; /* Only count the commits, and the files and bytes that would be removed. */
} icepin_compact_options;

#define ICEPIN_COMPACT_OPTIONS_INIT ICEPIN_INIT(icepin_compact_options)

typedef struct icepin_compact_report {
    size_t struct_size;
    uint64_t commits;
    int64_t snapshot_id; /* Of the last commit, or 0. */
    uint64_t data_files_removed;
    uint64_t data_files_added;
    uint64_t delete_files_removed; /* Each deletion vector counts. */
    uint64_t delete_files_added;   /* For rows that other writers deleted meanwhile. */
    uint64_t bytes_removed;        /* Of data files and delete files. */
    uint64_t bytes_added;
    uint64_t rows_written;
    uint64_t indexes_refreshed;
    uint64_t attempts; /* One for each commit, unless a group had to be done again. */
} icepin_compact_report;

#define ICEPIN_COMPACT_REPORT_INIT ICEPIN_INIT(icepin_compact_report)

/* Packs small files, applies deletes, and drops the delete files that nothing needs. After each
 * commit it refreshes the table's indexes. The handle stays on its snapshot. `options` and `report`
 * may be NULL. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_table_compact(icepin_table *table, const icepin_compact_options *options,
                     icepin_compact_report *report, icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
