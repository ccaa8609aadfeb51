#include "scan/executor.h"

#include "column/arrow_export.h"
#include "scan/split_reader.h"

/* In order, a thread must be able to read most of a split ahead. Otherwise two batches will do. */
enum { BUDGET_PER_THREAD = 48 << 20, UNORDERED_BUDGET_PER_THREAD = 16 << 20 };

typedef struct QueuedBatch {
    struct ArrowArray array;
    size_t bytes;
    struct QueuedBatch *next;
} QueuedBatch;

typedef struct Queue {
    QueuedBatch *first;
    QueuedBatch *last;
    size_t open_splits; /* Those that may still add to it. */
} Queue;

typedef struct ReaderLane {
    SplitReader reader;
    Vector batch;
    const Split *split; /* NULL between splits. */
    bool is_started;
    bool is_busy;
} ReaderLane;

struct Executor {
    const ScanSpec *spec;
    ExecutorOptions options;
    Recycler *recycler;
    Job job;
    ReaderLane *lanes;
    ReaderLane *consumer_lane; /* The last that it worked, whose buffers its core still holds. */

    pthread_mutex_t mutex; /* Guards the rest, and which lanes are busy with which split. */
    pthread_cond_t changed;
    Splits splits;
    size_t next_split;
    Buffer queues; /* One for each split, or one for all if order does not matter. */
    size_t head;   /* The queue that the consumer takes from. */
    size_t waiting_bytes;
    size_t workers;
    uint64_t bytes_done;
    bool is_stopped;
    icepin_error failure;
};

static size_t budget(const Executor *executor) {
    return MIN(executor->options.threads, executor->spec->io.context->pool.width) *
           (executor->options.unordered ? UNORDERED_BUDGET_PER_THREAD : BUDGET_PER_THREAD);
}

static Queue *queue_of(const Executor *executor, const Split *split) {
    return BUFFER_ITEMS(&executor->queues, Queue) +
           (executor->options.unordered ? 0 : split - executor->splits.items);
}

/* A split that the consumer is waiting for may always go on. */
static bool may_read(const Executor *executor, const Split *split) {
    const Queue *queue = queue_of(executor, split);
    bool is_awaited =
        queue == BUFFER_ITEMS(&executor->queues, Queue) + executor->head && !queue->first;
    return is_awaited || executor->options.is_unbounded ||
           executor->waiting_bytes < budget(executor);
}

static bool may_work(const Executor *executor, const ReaderLane *lane) {
    if (lane->is_busy || executor->is_stopped)
        return false;
    if (lane->split)
        return may_read(executor, lane->split);
    return executor->next_split < executor->splits.count &&
           may_read(executor, &executor->splits.items[executor->next_split]);
}

/* The lane that the thread last had, or else any that may work. */
static ReaderLane *find_lane(const Executor *executor, ReaderLane *last) {
    if (last && may_work(executor, last))
        return last;
    ReaderLane *found = NULL;
    for (ReaderLane *lane = executor->lanes; lane < executor->lanes + executor->options.threads;
         lane++)
        if (may_work(executor, lane) && (!found || found == executor->consumer_lane))
            found = lane;
    return found;
}

static void free_batch(const Executor *executor, QueuedBatch *batch) {
    if (batch && batch->array.release)
        batch->array.release(&batch->array);
    memory_release(&executor->spec->io.context->allocator, batch);
}

/* Buffers go to the consumer with whatever room they have to spare. Even an empty array holds on to
 * some memory. */
static size_t held_bytes(const Vector *vector) {
    size_t bytes =
        1024 + vector->validity.capacity + vector->offsets.capacity + vector->values.capacity;
    for (size_t i = 0; i < vector->field->child_count; i++)
        bytes += held_bytes(&vector->children[i]);
    return bytes;
}

/* `*out` is left NULL if no row came of it. */
static icepin_status read_batch(Executor *executor, ReaderLane *lane, QueuedBatch **out,
                                icepin_error *error) {
    icepin_context *context = executor->spec->io.context;
    if (!lane->is_started) {
        TRY(split_reader_start(&lane->reader, executor->spec, lane->split, error));
        if (executor->options.most_batch_rows)
            lane->reader.batch_rows =
                MIN(lane->reader.batch_rows, executor->options.most_batch_rows);
        lane->is_started = true;
    }
    TRY(split_reader_read(&lane->reader, &lane->batch, error));
    if (split_reader_is_done(&lane->reader)) {
        split_reader_stop(&lane->reader);
        lane->is_started = false;
    }
    if (lane->batch.length == 0)
        return ICEPIN_OK;
    TRY(MEMORY_NEW(&context->allocator, *out, 1, error));
    (*out)->bytes = held_bytes(&lane->batch);
    return arrow_export_vector(executor->recycler, &lane->batch, &(*out)->array, error);
}

static void stop(Executor *executor, const icepin_error *error) {
    if (!executor->is_stopped)
        executor->failure = *error;
    executor->is_stopped = true;
}

/* Reads one batch. The mutex is held before and after, but not meanwhile. */
static void work(Executor *executor, ReaderLane *lane) {
    if (!lane->split)
        lane->split = &executor->splits.items[executor->next_split++];
    lane->is_busy = true;
    pthread_mutex_unlock(&executor->mutex);
    QueuedBatch *batch = NULL;
    icepin_error error;
    icepin_status status = read_batch(executor, lane, &batch, &error);
    pthread_mutex_lock(&executor->mutex);

    lane->is_busy = false;
    pthread_cond_signal(&executor->changed);
    if (status != ICEPIN_OK) {
        free_batch(executor, batch);
        stop(executor, &error);
        return;
    }
    Queue *queue = queue_of(executor, lane->split);
    if (batch) {
        *(queue->first ? &queue->last->next : &queue->first) = batch;
        queue->last = batch;
        executor->waiting_bytes += batch->bytes;
    }
    if (!lane->is_started) {
        queue->open_splits--;
        executor->bytes_done += lane->split->content.stored_bytes;
        lane->split = NULL;
    }
}

static void serve(void *state) {
    Executor *executor = state;
    LOCK_SCOPE(&executor->mutex);
    executor->workers++;
    for (ReaderLane *lane = NULL; (lane = find_lane(executor, lane));)
        work(executor, lane);
    executor->workers--;
}

/* Calls workers for the lanes that could go on, but for `kept`, which the consumer will work. */
static void call_workers(Executor *executor, size_t kept) {
    size_t ready = 0, unclaimed = executor->splits.count - executor->next_split;
    for (size_t i = 0; i < executor->options.threads; i++) {
        const ReaderLane *lane = &executor->lanes[i];
        if (may_work(executor, lane) && (lane->split || unclaimed > 0)) {
            ready++;
            unclaimed -= !lane->split;
        }
    }
    size_t free_threads =
        executor->options.threads - 1 - MIN(executor->workers, executor->options.threads - 1);
    pool_offer(executor->options.pool, &executor->job, MIN(ready - MIN(kept, ready), free_threads));
}

/* What cancels a scan may be known only on the consumer's thread, which workers can keep waiting
 * for as long as they find no row. The mutex is held before and after, but not meanwhile. */
static void poll_cancellation(Executor *executor) {
    icepin_error error;
    pthread_mutex_unlock(&executor->mutex);
    icepin_status status = context_check_cancelled(executor->spec->io.context, &error);
    pthread_mutex_lock(&executor->mutex);
    if (status != ICEPIN_OK)
        stop(executor, &error);
}

icepin_status executor_next(Executor *executor, struct ArrowArray *out, icepin_error *error) {
    QueuedBatch *batch = NULL;
    out->release = NULL;
    pthread_mutex_lock(&executor->mutex);
    while (!batch && !executor->is_stopped &&
           executor->head < BUFFER_COUNT(&executor->queues, Queue)) {
        Queue *queue = BUFFER_ITEMS(&executor->queues, Queue) + executor->head;
        ReaderLane *lane;
        if (queue->first) {
            batch = queue->first;
            queue->first = batch->next;
            executor->waiting_bytes -= batch->bytes;
            call_workers(executor, 0);
        } else if (queue->open_splits == 0) {
            executor->head++;
        } else if ((lane = find_lane(executor, executor->consumer_lane))) {
            executor->consumer_lane = lane;
            call_workers(executor, 1);
            work(executor, lane);
        } else {
            pthread_cond_wait(&executor->changed, &executor->mutex);
            poll_cancellation(executor);
        }
    }
    icepin_status status = executor->is_stopped ? error_copy(error, &executor->failure) : ICEPIN_OK;
    pthread_mutex_unlock(&executor->mutex);
    if (batch) {
        *out = batch->array;
        batch->array.release = NULL;
        free_batch(executor, batch);
    }
    return status;
}

icepin_status executor_run(Executor *executor, Splits splits, icepin_error *error) {
    bool unordered = executor->options.unordered;
    size_t count = unordered ? 1 : splits.count;
    LOCK_SCOPE(&executor->mutex);
    TRY(buffer_resize(&executor->queues, count * sizeof(Queue), error));
    Queue *queues = BUFFER_ITEMS(&executor->queues, Queue);
    for (size_t i = 0; i < count; i++)
        queues[i] = (Queue){.open_splits = unordered ? splits.count : 1};
    executor->splits = splits;
    executor->next_split = executor->head = 0;
    return ICEPIN_OK;
}

uint64_t executor_bytes_done(Executor *executor) {
    LOCK_SCOPE(&executor->mutex);
    return executor->bytes_done;
}

icepin_status executor_open(const ScanSpec *spec, const Field *schema, ExecutorOptions options,
                            Executor **out, icepin_error *error) {
    const Allocator *allocator = &spec->io.context->allocator;
    Executor *executor;
    TRY(MEMORY_NEW(allocator, executor, 1, error));
    *executor = (Executor){.spec = spec,
                           .options = options,
                           .job = {.run = serve, .state = executor},
                           .mutex = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER,
                           .queues.allocator = allocator};
    icepin_status status;
    TRY_OR_DONE(MEMORY_NEW(allocator, executor->lanes, options.threads, error));
    for (size_t i = 0; i < options.threads; i++)
        TRY_OR_DONE(vector_bind(&executor->lanes[i].batch, schema, allocator, error));
    TRY_OR_DONE(recycler_open(spec->io.context, budget(executor), &executor->recycler, error));
    *out = executor;
    executor = NULL;
done:
    executor_close(executor);
    return status;
}

void executor_close(Executor *executor) {
    if (!executor)
        return;
    icepin_context *context = executor->spec->io.context;
    pthread_mutex_lock(&executor->mutex);
    executor->is_stopped = true;
    pthread_mutex_unlock(&executor->mutex);
    pool_withdraw(executor->options.pool, &executor->job);
    for (size_t i = executor->head; i < BUFFER_COUNT(&executor->queues, Queue); i++) {
        for (QueuedBatch *batch = BUFFER_ITEMS(&executor->queues, Queue)[i].first, *next; batch;
             batch = next) {
            next = batch->next;
            free_batch(executor, batch);
        }
    }
    for (size_t i = 0; executor->lanes && i < executor->options.threads; i++) {
        split_reader_free(&executor->lanes[i].reader);
        vector_free(&executor->lanes[i].batch);
    }
    recycler_close(executor->recycler);
    buffer_free(&executor->queues);
    memory_release(&context->allocator, executor->lanes);
    memory_release(&context->allocator, executor);
}
