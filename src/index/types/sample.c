#include "index/types/sample.h"

uint64_t training_count_rows(const Training *training) {
    uint64_t total = 0;
    for (size_t i = 0; i < training->splits.count; i++)
        total += row_ranges_size(training->splits.items[i].content.rows);
    return total;
}

static icepin_status choose_rows(const Training *training, size_t count, Arena *arena, Splits *out,
                                 icepin_error *error) {
    Splits whole = training->splits;
    uint64_t total = training_count_rows(training), start = 0;
    RowRange *rows;
    Task *tasks;
    TRY(ARENA_NEW(arena, rows, count, error));
    TRY(ARENA_NEW(arena, tasks, whole.count, error));
    TRY(ARENA_NEW(arena, out->items, whole.count, error));
    for (size_t i = 0, next = 0; i < whole.count; i++) {
        RowRanges all = whole.items[i].content.rows, chosen = {rows + next, 0};
        uint64_t end = start + row_ranges_size(all), row;
        for (; next < count && (row = row_sampled(total, count, next)) < end; next++) {
            row += all.ranges->start - start;
            rows[next] = (RowRange){row, row + 1};
            chosen.count++;
        }
        tasks[i].file = whole.items[i].task->file;
        if (chosen.count > 0)
            out->items[out->count++] = (Split){&tasks[i], {chosen}};
        start = end;
    }
    return ICEPIN_OK;
}

icepin_status training_sample(const IndexShape *shape, const Training *training, size_t count,
                              BatchVisitor visit, void *state, icepin_error *error) {
    ScanSpec spec = *training->spec;
    SCOPED(arena_free) Arena arena = {.allocator = &spec.io.context->allocator};
    spec.columns = shape->row_keys;
    SplitLoop loop = {&spec, .visit = visit, .state = state, .takes_turns = true,
                      .most_workers = training->workers};
    TRY(choose_rows(training, count, &arena, &loop.splits, error));
    return splits_read(&loop, error);
}
