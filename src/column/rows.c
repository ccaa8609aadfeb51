#include "column/rows.h"

void row_ranges_intersect(RowRanges a, RowRanges b, Buffer *out) {
    for (size_t i = 0, j = 0; i < a.count && j < b.count;) {
        RowRange x = a.ranges[i], y = b.ranges[j];
        if (MAX(x.start, y.start) < MIN(x.end, y.end))
            row_ranges_put(out, MAX(x.start, y.start), MIN(x.end, y.end));
        *(x.end < y.end ? &i : &j) += 1;
    }
}

void row_ranges_unite(RowRanges a, RowRanges b, Buffer *out) {
    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        bool from_a = j == b.count || (i < a.count && a.ranges[i].start < b.ranges[j].start);
        RowRange next = from_a ? a.ranges[i++] : b.ranges[j++];
        row_ranges_put(out, next.start, next.end);
    }
}

uint64_t row_walk_take(RowWalk *walk, uint64_t most, Buffer *out) {
    uint64_t count = 0;
    while (count < most && walk->rows.count > 0) {
        RowRange range = {walk->rows.ranges->start + walk->taken, walk->rows.ranges->end};
        uint64_t step = MIN(range.end - range.start, most - count);
        row_ranges_put(out, range.start, range.start + step);
        count += step;
        walk->taken += step;
        if (range.start + step == range.end)
            *walk = (RowWalk){.rows = {walk->rows.ranges + 1, walk->rows.count - 1}};
    }
    return count;
}

icepin_status row_ranges_keep(const Buffer *buffer, Arena *arena, RowRanges *out,
                              icepin_error *error) {
    return BUFFER_KEEP(buffer, arena, out->ranges, out->count, error);
}

void row_ranges_subtract(RowRanges a, RowRanges b, Buffer *out) {
    for (size_t i = 0, next = 0; i < a.count; i++) {
        RowRange left = a.ranges[i];
        BISECT(next, b.count, middle, b.ranges[middle].end <= left.start);
        for (size_t j = next; j < b.count && b.ranges[j].start < left.end; j++) {
            if (left.start < b.ranges[j].start)
                row_ranges_put(out, left.start, b.ranges[j].start);
            left.start = b.ranges[j].end;
        }
        if (left.start < left.end)
            row_ranges_put(out, left.start, left.end);
    }
}
