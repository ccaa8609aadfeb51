/* The second stage of a plan: which rows of each task must be read. */
#ifndef ICEPIN_SCAN_SPLIT_H
#define ICEPIN_SCAN_SPLIT_H

#include "scan/task.h"

/* Some rows of one data file, which one thread reads. */
typedef struct Split {
    const Task *task;
    GroupRows content;
    uint64_t row_groups; /* That start in this split. */
    bool starts_file;
} Split;

typedef struct Splits {
    Split *items;
    size_t count;
} Splits;

/* The one split of a task that an index has narrowed. */
Split split_of_hits(const Task *task);

/* Reads the footers in parallel, and gives a split for each row group that is left, in order. A
 * task that an index has narrowed is one split as it is. `tally` is added to. */
MUST_CHECK icepin_status splits_plan(const ScanSpec *spec, const Task *tasks, size_t task_count,
                                     Arena *arena, Splits *out, PruneTally *tally,
                                     icepin_error *error);

#endif
