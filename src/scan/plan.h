/* The first stage of a plan: which data files must be read, and with which delete files.
 *
 * Manifests are ruled out by their partition summaries, and files by their partition values and
 * column bounds. Manifests are read in parallel, and only what is left of them is kept. */
#ifndef ICEPIN_SCAN_PLAN_H
#define ICEPIN_SCAN_PLAN_H

#include "scan/file_filter.h"

typedef struct FileTally {
    uint64_t manifests;
    uint64_t manifests_pruned;
    uint64_t files_unread; /* The data files of those. */
    uint64_t files;        /* In the manifests that were read. */
    uint64_t by_partition;
    uint64_t by_bounds;
    uint64_t delete_files;
    uint64_t equality_delete_files; /* Among those. */
} FileTally;

typedef struct FilePlan {
    Task *tasks; /* In the order of the manifests. Their files start as one array, in that order. */
    size_t count;
    const ContentFile *deletes; /* As many as the tally says. The tasks point into them. */
    FileTally tally;
    uint64_t identity; /* Unless it is 0, all plans that have it are the same. */
} FilePlan;

/* `snapshot` may be NULL. Each file keeps its statistics for the columns `kept`, which may be none,
 * and then as the last of them. */
MUST_CHECK icepin_status plan_files(const ManifestScope *scope, const Snapshot *snapshot,
                                    const Filter *filter, Columns kept, Arena *arena, FilePlan *out,
                                    icepin_error *error);

#endif
