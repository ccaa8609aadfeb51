/* Turns data files into sorted runs within a bound on memory: one in memory if all fits, and
 * otherwise a spilled one for each wave. Spilled runs are merged into longer ones whenever they
 * become too many to merge at once. */
#ifndef ICEPIN_INDEX_BUILD_EXTERNAL_SORT_H
#define ICEPIN_INDEX_BUILD_EXTERNAL_SORT_H

#include "index/build/collect.h"

/* It starts zeroed, and must not move. */
typedef struct ExternalSort {
    Buffer runs;
    uint64_t entry_count;
    size_t held_bytes; /* What the run in memory takes, if there is one. */
    Collection collection;
    Collector *collector;
} ExternalSort;

/* The collection's memory is all that may be taken, and its workers the most to use. */
MUST_CHECK icepin_status external_sort_run(ExternalSort *sort, const EntryLayout *layout,
                                           Collection collection, icepin_error *error);

/* Also after a failure. */
void external_sort_free(ExternalSort *sort);

/* How many workers may read or merge within `memory`, if each takes `each`. So that a small bound
 * still works, the first megabytes that they take are not counted. */
size_t workers_within(const icepin_context *context, size_t memory, size_t each);

/* What the cursors of one merge take. */
size_t merge_memory(size_t run_count, size_t entry_bytes);

#endif
