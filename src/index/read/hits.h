/* Hits are the rows that a search of an index has found. */
#ifndef ICEPIN_INDEX_READ_HITS_H
#define ICEPIN_INDEX_READ_HITS_H

#include "column/rows.h"
#include "index/sort.h"

typedef struct Hit {
    /* As row_make gives it. Its file is a number in the part's coverage, until part_view_resolve
     * makes it a task of the plan. */
    uint64_t row;
    /* From a probe, its tag. In a plan, how many of the next rows the hit stands for too. */
    uint32_t key;
    uint32_t values; /* Where the values that it carries are, among those that were found. */
} Hit;

typedef struct Hits {
    const Hit *items;
    size_t count;
} Hits;

static inline Hits hits_in(const Buffer *buffer) {
    return (Hits){BUFFER_ITEMS(buffer, Hit), BUFFER_COUNT(buffer, Hit)};
}

/* Fails with ICEPIN_SCAN_LIMIT above `most`. It is for callers that keep all hits in memory. */
MUST_CHECK icepin_status hits_check_count(uint64_t count, uint64_t most, icepin_error *error);

/* Orders them by task and position. */
MUST_CHECK icepin_status hits_sort(Buffer *hits, Buffer *spare, icepin_error *error);

/* Keeps one of the sorted hits of each row. */
void hits_drop_repeats(Buffer *hits);

/* Takes the hits of the first task off sorted hits, which are not empty. */
Hits hits_take_task(Hits *hits);

/* Replaces the content of `ranges` with the positions of one task's sorted hits. */
MUST_CHECK icepin_status hits_to_ranges(Hits hits, Buffer *ranges, icepin_error *error);

#endif
