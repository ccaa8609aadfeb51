/* Hits are the rows that a query has found: Entry, whose word is a task and a position in its file,
 * and whose `row` tells whoever found it which key it answers, or where its values are. */
#ifndef ICEPIN_PLAN_HITS_H
#define ICEPIN_PLAN_HITS_H

#include "column/rows.h"
#include "index/sort.h"

typedef struct Hits {
    const Entry *items;
    size_t count;
} Hits;

static inline Hits hits_in(const Buffer *buffer) {
    return (Hits){BUFFER_ITEMS(buffer, Entry), BUFFER_COUNT(buffer, Entry)};
}

/* Orders them by task and position. */
MUST_CHECK icepin_status hits_sort(Buffer *hits, Buffer *spare, icepin_error *error);

/* Takes the hits of the first task off sorted hits, which are not empty. */
Hits hits_take_task(Hits *hits);

/* Replaces the content of `ranges` with the positions of one task's sorted hits. */
MUST_CHECK icepin_status hits_to_ranges(Hits hits, Buffer *ranges, icepin_error *error);

#endif
