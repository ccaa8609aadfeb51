#include "index/types/sample.h"

uint64_t training_count_rows(const Training *training) {
    uint64_t total = 0;
    for (size_t i = 0; i < training->splits.count; i++)
        total += row_ranges_size(training->splits.items[i].content.rows);
    return total;
}

static icepin_status choose_rows(const Training *training, Spots spots, bool applies_deletes,
                                 Arena *arena, Splits *out, icepin_error *error) {
    Splits whole = training->splits;
    uint64_t total = training_count_rows(training), start = 0;
    SCOPED(buffer_free) Buffer ranges = {.allocator = arena->allocator};
    Task *tasks;
    TRY(ARENA_NEW(arena, tasks, whole.count, error));
    TRY(ARENA_NEW(arena, out->items, whole.count, error));
    for (size_t i = 0, next = 0; i < whole.count; i++) {
        RowRanges all = whole.items[i].content.rows;
        uint64_t end = start + row_ranges_size(all), row;
        buffer_clear(&ranges);
        if (spots.count * spots.rows >= total && end > start)
            row_ranges_put(&ranges, all.ranges->start, all.ranges->end);
        for (; spots.count * spots.rows < total && next < spots.count &&
               (row = row_sampled(total, spots.count, next)) < end;
             next++) {
            row += all.ranges->start - start;
            row_ranges_put(&ranges, row, MIN(row + spots.rows, all.ranges->end));
        }
        tasks[i] = applies_deletes ? *whole.items[i].task : (Task){whole.items[i].task->file};
        out->items[out->count] = (Split){&tasks[i]};
        TRY(row_ranges_keep(&ranges, arena, &out->items[out->count].content.rows, error));
        out->count += ranges.size > 0;
        start = end;
    }
    return ICEPIN_OK;
}

icepin_status training_sample(const IndexShape *shape, const Training *training, Spots spots,
                              BatchVisitor visit, void *state, icepin_error *error) {
    ScanSpec spec = *training->spec;
    SCOPED(arena_free) Arena arena = {.allocator = &spec.io.context->allocator};
    spec.columns = shape->row_keys;
    SplitLoop loop = {&spec, .visit = visit, .state = state, .takes_turns = true,
                      .most_workers = training->workers};
    TRY(choose_rows(training, spots, shape->type->refuses_rows, &arena, &loop.splits, error));
    return splits_read(&loop, error);
}
