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

static inline bool row_ranges_hold(RowRanges rows, uint64_t row) {
    size_t at = 0;
    BISECT(at, rows.count, middle, rows.ranges[middle].end <= row);
    return at < rows.count && rows.ranges[at].start <= row;
}

/* Puts a range after those in `buffer`, or joins it to the last one if they touch. */
static inline void row_ranges_put(Buffer *buffer, uint64_t start, uint64_t end) {
    RowRange *last = buffer->size ? (RowRange *)(void *)buffer_end(buffer) - 1 : NULL;
    if (last && last->end >= start)
        last->end = MAX(last->end, end);
    else if (start < end)
        buffer_put(buffer, &(RowRange){start, end}, sizeof(RowRange));
}

/* One row of each of `count` equal stretches of `total` rows. Steps of the golden ratio fall in
 * time with no pattern of the data. */
static inline uint64_t row_sampled(uint64_t total, size_t count, size_t stretch) {
    uint64_t start = (uint64_t)((Uint128)total * stretch / count),
             end = (uint64_t)((Uint128)total * (stretch + 1) / count);
    return start + (uint64_t)((Uint128)(stretch * 0x9E3779B97F4A7C15) * (end - start) >> 64);
}

/* These append to `out`. */
void row_ranges_intersect(RowRanges a, RowRanges b, Buffer *out);
void row_ranges_unite(RowRanges a, RowRanges b, Buffer *out);
void row_ranges_subtract(RowRanges a, RowRanges b, Buffer *out);

/* A place in a set of rows. It starts as {.rows = ...}. */
typedef struct RowWalk {
    RowRanges rows; /* Those of the first range that were taken are `taken`. */
    uint64_t taken;
} RowWalk;

/* Appends the next rows to `out`, up to `most` of them, and returns how many they are. */
uint64_t row_walk_take(RowWalk *walk, uint64_t most, Buffer *out);

/* Copies the ranges in `buffer`, and reports if putting them ran out of memory. */
MUST_CHECK icepin_status row_ranges_keep(const Buffer *buffer, Arena *arena, RowRanges *out,
                                         icepin_error *error);

#endif
