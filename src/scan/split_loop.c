#include "scan/split_loop.h"

icepin_status split_read(SplitReader *reader, const ScanSpec *spec, const Split *split,
                         BatchVisitor visit, void *state, icepin_error *error) {
    SplitBatch batch = {.rows = &reader->batch, .reader = reader};
    icepin_status status;
    TRY_OR_DONE(split_reader_start(reader, spec, split, error));
    TRY_OR_DONE(columns_schema(spec->columns, &reader->arena, &reader->schema, error));
    TRY_OR_DONE(vector_bind(batch.rows, &reader->schema, reader->arena.allocator, error));
    while (!split_reader_is_done(reader) && !batch.is_enough) {
        TRY_OR_DONE(split_reader_read(reader, batch.rows, error));
        size_t count = batch.rows->length;
        if (count > 0)
            TRY_OR_DONE(visit(state, &batch, error));
        batch.before += count;
    }
done:
    split_reader_stop(reader);
    return status;
}

typedef struct LoopState {
    const SplitLoop *loop;
    SplitReader *readers; /* For each worker. */
    pthread_mutex_t turn;
} LoopState;

typedef struct LoopItem {
    LoopState *shared;
    size_t split;
} LoopItem;

static icepin_status visit_batch(void *state, SplitBatch *batch, icepin_error *error) {
    const LoopItem *item = state;
    const SplitLoop *loop = item->shared->loop;
    batch->split = item->split;
    if (!loop->takes_turns)
        return loop->visit(loop->state, batch, error);
    LOCK_SCOPE(&item->shared->turn);
    return loop->visit(loop->state, batch, error);
}

static icepin_status read_item(void *state, size_t split, size_t worker, icepin_error *error) {
    LoopState *shared = state;
    return split_read(&shared->readers[worker], shared->loop->spec,
                      &shared->loop->splits.items[split], visit_batch, &(LoopItem){shared, split},
                      error);
}

icepin_status splits_read(const SplitLoop *loop, icepin_error *error) {
    if (loop->splits.count == 0)
        return ICEPIN_OK;
    const Allocator *allocator = &loop->spec->io.context->allocator;
    Pool *pool = tasks_pool(loop->spec, loop->splits.items->task, 1);
    size_t workers = MIN(MIN(loop->most_workers ? loop->most_workers : SIZE_MAX, pool->width),
                         loop->splits.count);
    LoopState shared = {loop, .turn = PTHREAD_MUTEX_INITIALIZER};
    TRY(MEMORY_NEW(allocator, shared.readers, workers, error));
    icepin_status status =
        pool_for_each_among(pool, workers, loop->splits.count, read_item, &shared, error);
    for (size_t i = 0; i < workers; i++)
        split_reader_free(&shared.readers[i]);
    memory_release(allocator, shared.readers);
    return status;
}
