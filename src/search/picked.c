#include "search/picked.h"

#include <stdlib.h>

#include "scan/pack.h"
#include "scan/split_loop.h"

static int compare_rows(const void *a, const void *b) {
    return COMPARE(((const PickedRow *)a)->row, ((const PickedRow *)b)->row);
}

icepin_status picked_make(const Task *tasks, Ranking ranking, Arena *arena, Picked *out,
                          icepin_error *error) {
    SCOPED(buffer_free) Buffer ranges = {.allocator = arena->allocator};
    size_t file_count = 0;
    PickedRow *rows;
    TRY(ARENA_NEW(arena, rows, ranking.count, error));
    for (size_t i = 0; i < ranking.count; i++)
        rows[i] = (PickedRow){ranking.rows[i].row, i};
    qsort(rows, ranking.count, sizeof *rows, compare_rows);
    for (size_t i = 0; i < ranking.count; i++)
        file_count += i == 0 || row_file(rows[i].row) != row_file(rows[i - 1].row);
    *out = (Picked){rows, ranking.count};
    TRY(ARENA_NEW(arena, out->tasks, file_count, error));
    TRY(ARENA_NEW(arena, out->numbers, file_count, error));
    for (size_t i = 0; i < ranking.count; i++) {
        size_t number = row_file(rows[i].row);
        uint64_t position = row_position(rows[i].row);
        row_ranges_put(&ranges, position, position + 1);
        rows[i].row = row_make(out->task_count, position);
        if (i + 1 < ranking.count && row_file(rows[i + 1].row) == number)
            continue;
        Task *task = &out->tasks[out->task_count];
        out->numbers[out->task_count++] = number;
        *task = tasks[number];
        task->is_indexed = true;
        TRY(row_ranges_keep(&ranges, arena, &task->indexed_rows, error));
        buffer_clear(&ranges);
    }
    return ICEPIN_OK;
}

bool picked_needs_files(Columns columns) {
    for (size_t i = 0; i < columns.count; i++)
        if (columns.items[i].schema)
            return true;
    return false;
}

typedef struct PickedReader {
    const Picked *picked;
    Splits splits;
    PickedVisitor visit;
    void *state;
    Buffer matches;
} PickedReader;

static icepin_status visit_batch(void *state, SplitBatch *batch, icepin_error *error) {
    PickedReader *reader = state;
    const Picked *picked = reader->picked;
    const Vector *rows = batch->rows, *positions = &rows->children[rows->field->child_count - 1];
    size_t task = (size_t)(reader->splits.items[batch->split].task - picked->tasks), at = 0;
    buffer_clear(&reader->matches);
    for (uint32_t i = 0; i < rows->length; i++) {
        uint64_t row = row_make(task, BUFFER_ITEMS(&positions->values, uint64_t)[i]);
        BISECT(at, picked->count, middle, picked->rows[middle].row < row);
        for (; at < picked->count && picked->rows[at].row == row; at++)
            TRY(buffer_append(&reader->matches, &(PickedMatch){i, picked->rows[at].rank},
                              sizeof(PickedMatch), error));
    }
    PickedMatches matches = {BUFFER_ITEMS(&reader->matches, PickedMatch),
                             BUFFER_COUNT(&reader->matches, PickedMatch)};
    return reader->visit(reader->state, rows, matches, error);
}

icepin_status picked_read(const Picked *picked, const ScanSpec *spec, PickedVisitor visit,
                          void *state, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &spec->io.context->allocator};
    PickedReader reader = {picked, .visit = visit, .state = state, .matches = {arena.allocator}};
    ScanSpec own = *spec;
    TRY(columns_join(spec->columns, (Columns){&position_column, 1}, &arena, &own.columns, error));
    TRY(ARENA_NEW(&arena, reader.splits.items, picked->task_count, error));
    for (; reader.splits.count < picked->task_count; reader.splits.count++)
        reader.splits.items[reader.splits.count] =
            split_of_hits(&picked->tasks[reader.splits.count]);
    TRY(splits_resize(reader.splits, spec->io.context->pool.width, UINT32_MAX, &arena,
                      &reader.splits, error));
    icepin_status status = splits_read(
        &(SplitLoop){&own, reader.splits, visit_batch, &reader, .takes_turns = true}, error);
    buffer_free(&reader.matches);
    return status;
}
