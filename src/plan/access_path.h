/* An access path is one way of finding, through indexes, all the rows that can pass a filter. It is
 * the union of what its index scans find. Most paths have one scan; an OR may need several. */
#ifndef ICEPIN_PLAN_ACCESS_PATH_H
#define ICEPIN_PLAN_ACCESS_PATH_H

#include "index/read/leaf_scan.h"
#include "table/index_view.h"

typedef struct IndexScan {
    IndexView *view; /* It has been told the plan that the path is for. */
    FilterNode node; /* The part of the filter that the scan answers. */
    LeafScan *parts; /* For each of the view's parts. Zeroed for one that no file is taken from, or
                        that has bundles. */
} IndexScan;

/* Starts with its scans' views and nodes, and otherwise zeroed. It must not move afterwards. */
typedef struct AccessPath {
    IndexScan *scans;
    size_t scan_count;
    const Filter *filter; /* The filter that the scans' nodes belong to. */
    bool has_bundles;     /* One of its indexes has bundles. */
    bool is_covering;     /* Its one scan also gives all the columns that the query reads. */
    bool has_values;      /* It gives at least the columns that the filter reads. */
    Field schema;         /* Of the values. */
    bool finds_blocks;    /* See blocks.h. */
    bool is_probed;     /* A prepared lookup finds exactly its rows by probing that scan's index. */
    uint64_t estimate;  /* Of the entries that it reads. */
    uint64_t most_hits; /* With more, a scan is cheaper. */
    uint64_t most_held; /* With more, it finds blocks. */
    uint64_t most_estimate; /* With more, the hits are not even worth counting. */
    uint64_t uncovered_rows;
    uint64_t uncovered_files;
    Buffer hits;   /* Sorted. */
    Vector values; /* In the order of the hits. */
} AccessPath;

bool views_saw_same_file(const IndexView *a, const IndexView *b, size_t task);

bool access_path_covers(const AccessPath *path, size_t task);

/* The first task from `task` on that the path does not cover, or else `task_count`. */
size_t access_path_next_uncovered(const AccessPath *path, size_t task, size_t task_count);

/* Estimates a path of one scan for one value of `keys` that is not known yet. Such a path cannot be
 * run. */
void access_path_guess(AccessPath *path, const ScanSpec *spec, Columns keys, const FilePlan *plan);

/* After a failure, the functions below give the index at fault in `*culprit`. */

/* Estimates the path. If the index is `insisted` on, no number of hits is too many. */
MUST_CHECK icepin_status access_path_plan(AccessPath *path, const ScanSpec *spec,
                                          const FilePlan *plan, bool insisted, Arena *arena,
                                          IndexView **culprit, icepin_error *error);

/* Finds the hits, unless they prove too many. */
MUST_CHECK icepin_status access_path_run(AccessPath *path, Arena *arena, bool *is_whole,
                                         IndexView **culprit, icepin_error *error);

/* How many rows its hits stand for. */
uint64_t access_path_count_rows(const AccessPath *path);

/* Narrows the tasks to the rows that both paths have found, and drops those left with none. `also`,
 * or both, may be NULL. `wanted` marks the tasks to keep at all, or is NULL. The new tasks may
 * point into the path's values. `*uncovered` counts those that are left whole. */
MUST_CHECK icepin_status access_path_apply(const AccessPath *path, const AccessPath *also,
                                           const bool *wanted, Arena *arena, FilePlan *plan,
                                           size_t *uncovered, IndexView **culprit,
                                           icepin_error *error);

void access_path_free(AccessPath *path);

#endif
