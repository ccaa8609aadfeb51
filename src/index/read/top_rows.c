#include "index/read/top_rows.h"

#include <math.h>

TopRows top_rows_make(size_t wanted, RowGate gate, const Allocator *allocator) {
    return (TopRows){wanted, gate, -INFINITY, {allocator}};
}

static inline bool is_worse(Scored a, Scored b) {
    return a.score < b.score || (a.score == b.score && a.row > b.row);
}

/* Puts a row in the place of the worst. */
static void sift_down(Scored *heap, size_t count, Scored row) {
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], row))
            break;
        heap[at] = heap[child];
    }
    heap[at] = row;
}

static void sift_up(Scored *heap, size_t at) {
    Scored row = heap[at];
    for (; at > 0 && is_worse(row, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = row;
}

icepin_status top_rows_offer(TopRows *top, Scored offered, icepin_error *error) {
    size_t count = BUFFER_COUNT(&top->rows, Scored);
    bool is_admitted = true;
    if (count == top->wanted && is_worse(offered, *BUFFER_ITEMS(&top->rows, Scored)))
        return ICEPIN_OK;
    if (top->gate.admits)
        TRY(top->gate.admits(top->gate.state, offered.row, &is_admitted, error));
    if (!is_admitted)
        return ICEPIN_OK;
    if (count == top->wanted) {
        sift_down(BUFFER_ITEMS(&top->rows, Scored), count, offered);
    } else {
        TRY(buffer_append(&top->rows, &offered, sizeof offered, error));
        sift_up(BUFFER_ITEMS(&top->rows, Scored), count++);
    }
    if (count == top->wanted)
        top->bar = BUFFER_ITEMS(&top->rows, Scored)->score;
    return ICEPIN_OK;
}

void top_rows_sort(TopRows *top) {
    Scored *heap = BUFFER_ITEMS(&top->rows, Scored);
    for (size_t count = BUFFER_COUNT(&top->rows, Scored); count-- > 1;) {
        Scored last = heap[count];
        heap[count] = heap[0];
        sift_down(heap, count, last);
    }
}

void top_rows_free(TopRows *top) {
    buffer_free(&top->rows);
}
