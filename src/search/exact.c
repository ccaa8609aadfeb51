#include "search/exact.h"

#include "scan/pack.h"
#include "scan/split_loop.h"

/* Rows are compared with all queries in tiles, which stay in the processor's cache meanwhile. */
enum { TILE_BYTES = 128 << 10, MOST_TILE_ROWS = 256, BATCH_BYTES = 512 << 10 };

typedef struct ExactSearch {
    const Near *near;
    ScanSpec spec;
    Task *tasks;
    size_t *numbers; /* Of those in the plan. */
    Splits splits;
    size_t tile_rows;
    struct Measurer *workers;
    pthread_mutex_t mutex; /* Guards the rest. */
    const Tops *tops;
    RowCensus *census;
} ExactSearch;

typedef struct Measurer {
    ExactSearch *shared;
    SplitReader reader;
    size_t task; /* Of the split at hand. */
    float *tile;
    Scored rows[MOST_TILE_ROWS];
} Measurer;

static icepin_status offer_rows(ExactSearch *shared, TopRows *top, const Scored *rows, size_t count,
                                icepin_error *error) {
    LOCK_SCOPE(&shared->mutex);
    shared->census->has_measured = true;
    for (size_t i = 0; i < count; i++)
        if (rows[i].score >= top->bar)
            TRY(top_rows_offer(top, rows[i], error));
    return ICEPIN_OK;
}

static icepin_status measure_tile(Measurer *worker, size_t count, icepin_error *error) {
    ExactSearch *shared = worker->shared;
    const Near *near = shared->near;
    size_t dimensions = near->dimensions;
    for (size_t query = 0; count > 0 && query < near->count; query++) {
        for (size_t i = 0; i < count; i++)
            worker->rows[i].score = metric_score(near->metric, near->numbers + query * dimensions,
                                                 worker->tile + i * dimensions, dimensions);
        TRY(offer_rows(shared, &shared->tops->items[query], worker->rows, count, error));
    }
    return context_check_cancelled(shared->spec.io.context, error);
}

static void count_fault(ExactSearch *shared, Flaw flaw, size_t length) {
    LOCK_SCOPE(&shared->mutex);
    shared->census->faults++;
    if (flaw == FLAW_LENGTH && length > 0)
        shared->census->other_length = length;
}

static icepin_status measure_batch(void *state, SplitBatch *batch, icepin_error *error) {
    Measurer *worker = state;
    const Near *near = worker->shared->near;
    const Vector *lists = batch->rows->children;
    const uint64_t *positions = BUFFER_ITEMS(&lists[1].values, uint64_t);
    size_t count = 0;
    for (size_t row = 0; row < lists->length; row++) {
        Flaw flaw = embedding_read(near->metric, lists, row, near->dimensions,
                                   worker->tile + count * near->dimensions);
        if (flaw_is_fault(flaw))
            count_fault(worker->shared, flaw, embedding_length(lists, row));
        if (flaw != FLAW_NONE)
            continue;
        worker->rows[count++].row = row_make(worker->task, positions[row]);
        if (count == worker->shared->tile_rows) {
            TRY(measure_tile(worker, count, error));
            count = 0;
        }
    }
    return measure_tile(worker, count, error);
}

static icepin_status measure_split(void *state, size_t item, size_t number, icepin_error *error) {
    ExactSearch *shared = state;
    const Split *split = &shared->splits.items[item];
    Measurer *worker = &shared->workers[number];
    worker->task = shared->numbers[split->task - shared->tasks];
    return split_read(&worker->reader, &shared->spec, split, measure_batch, worker, error);
}

static icepin_status measure_all(ExactSearch *shared, Arena *arena, icepin_error *error) {
    Pool *pool = tasks_pool(&shared->spec, shared->tasks, 1);
    size_t width =
               MIN(MIN(pool->width, 2 * shared->spec.io.context->pool.width), shared->splits.count),
           dimensions = shared->near->dimensions;
    shared->tile_rows = MIN(TILE_BYTES / sizeof(float) / dimensions, MOST_TILE_ROWS);
    TRY(ARENA_NEW(arena, shared->workers, width, error));
    for (size_t i = 0; i < width; i++) {
        shared->workers[i].shared = shared;
        TRY(ARENA_NEW(arena, shared->workers[i].tile, shared->tile_rows * dimensions, error));
    }
    icepin_status status =
        pool_for_each_among(pool, width, shared->splits.count, measure_split, shared, error);
    for (size_t i = 0; i < width; i++)
        split_reader_free(&shared->workers[i].reader);
    return status;
}

icepin_status exact_search(Searcher *searcher, const IndexView *covering, const Near *near,
                           const Tops *tops, RowCensus *census, icepin_error *error) {
    const Sieve *sieve = &searcher->sieve;
    icepin_context *context = sieve->spec.io.context;
    size_t most = covering ? covering->uncovered_count : searcher->plan.count, count = 0;
    if (most == 0)
        return ICEPIN_OK;
    SCOPED(arena_free) Arena arena = {.allocator = &context->allocator};
    ExactSearch shared = {near, sieve->spec, .mutex = PTHREAD_MUTEX_INITIALIZER, .tops = tops,
                          .census = census};
    Column read[] = {searcher->request->search->column, position_column};
    shared.spec.columns = (Columns){read, COUNT_OF(read)};
    shared.spec.batch_bytes = BATCH_BYTES;
    TRY(ARENA_NEW(&arena, shared.tasks, most, error));
    TRY(ARENA_NEW(&arena, shared.numbers, most, error));
    for (size_t i = 0; i < most; i++) {
        size_t number = shared.numbers[count] = covering ? covering->uncovered[i] : i;
        shared.tasks[count] = sieve->tasks[number];
        count += !sieve->closed[number];
    }
    TRY(splits_plan(&shared.spec, shared.tasks, count, &arena, &shared.splits, &(PruneTally){0},
                    error));
    TRY(splits_check_unindexed(shared.splits, searcher->request->max_scan_bytes,
                               searcher->view != NULL, context->front_end, error));
    TRY(splits_resize(shared.splits, context->pool.width, UINT32_MAX, &arena, &shared.splits,
                      error));
    return shared.splits.count > 0 ? measure_all(&shared, &arena, error) : ICEPIN_OK;
}
