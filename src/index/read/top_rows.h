/* Keeps the rows with the highest scores, of those that a gate lets through. Of rows with equal
 * scores the lower comes first, so the result does not depend on the order of the offers. */
#ifndef ICEPIN_INDEX_READ_TOP_ROWS_H
#define ICEPIN_INDEX_READ_TOP_ROWS_H

#include "base/buffer.h"

typedef struct Scored {
    uint64_t row; /* As row_make gives it, of a task. */
    float score;
    uint32_t query; /* In the ranking of a batch, which of its queries the row answers. */
} Scored;

typedef struct RowGate {
    const bool *closed; /* For each task, whether none of its rows passes. It may be NULL. */
    /* It is asked only about a row that would be kept. NULL lets all through. */
    icepin_status (*admits)(void *state, uint64_t row, bool *out, icepin_error *error);
    void *state;
} RowGate;

typedef struct TopRows {
    size_t wanted; /* At least 1. */
    RowGate gate;
    float bar;   /* A lower score need not be offered. */
    Buffer rows; /* Scored, as a heap with the worst first. */
} TopRows;

TopRows top_rows_make(size_t wanted, RowGate gate, const Allocator *allocator);

static inline bool top_rows_may_take(const TopRows *top, size_t task) {
    return !top->gate.closed || !top->gate.closed[task];
}

static inline bool top_rows_is_full(const TopRows *top) {
    return BUFFER_COUNT(&top->rows, Scored) == top->wanted;
}

/* No row is offered twice. */
MUST_CHECK icepin_status top_rows_offer(TopRows *top, Scored offered, icepin_error *error);

/* Puts the best first, after which nothing more is offered. */
void top_rows_sort(TopRows *top);

void top_rows_free(TopRows *top);

#endif
