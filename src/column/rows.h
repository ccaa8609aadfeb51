/* Sets of row positions, as ascending ranges that do not overlap. */
#ifndef ICEPIN_COLUMN_ROWS_H
#define ICEPIN_COLUMN_ROWS_H

#include "base/buffer.h"

typedef struct RowRange {
    uint64_t start;
    uint64_t end;
} RowRange;

typedef struct RowRanges {
    const RowRange *ranges;
    size_t count;
} RowRanges;

static inline RowRanges row_ranges_in(const Buffer *buffer) {
    return (RowRanges){BUFFER_ITEMS(buffer, RowRange), BUFFER_COUNT(buffer, RowRange)};
}

static inline uint64_t row_ranges_size(RowRanges rows) {
    uint64_t size = 0;
    for (size_t i = 0; i < rows.count; i++)
        size += rows.ranges[i].end - rows.ranges[i].start;
    return size;
}

/* Puts a range after those in `buffer`, or joins it to the last one if they touch. */
static inline void row_ranges_put(Buffer *buffer, uint64_t start, uint64_t end) {
    RowRange *last = buffer->size ? (RowRange *)(void *)buffer_end(buffer) - 1 : NULL;
    if (last && last->end >= start)
        last->end = MAX(last->end, end);
    else if (start < end)
        buffer_put(buffer, &(RowRange){start, end}, sizeof(RowRange));
}

#endif
