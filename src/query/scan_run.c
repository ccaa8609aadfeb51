/* Running a scan: as one stream, partition by partition, or only to count. */

#include "column/arrow_export.h"
#include "column/arrow_stream.h"
#include "column/string_view.h"
#include "query/scan.h"
#include "scan/executor.h"
#include "scan/pack.h"
#include "scan/portable.h"

/* Footers are read a wave of files at a time, so that neither memory nor the wait for the first row
 * grows with the table. A scan with a limit starts with a small one. */
enum { FILES_PER_THREAD = 256, WAVE_GROWTH = 4 };
/* The ends of so many remote files stay in the cache from planning to reading. */
enum { MOST_REMOTE_FILES = 128 };

typedef struct ScanStream {
    icepin_scan *scan;
    ScanSpec spec;
    Field schema;
    Arena arena; /* For columns and a schema of its own. */
    size_t threads;
    Executor *executor;
    Arena wave;
    size_t wave_size;
    Splits planned; /* Splits that are planned already, or else tasks that are not. */
    const Task *tasks;
    size_t tasks_left;
    uint64_t rows_left;
    uint64_t planned_bytes; /* For telling progress. */
    size_t planned_tasks;
    bool is_whole; /* It is the scan's own stream. */
    bool is_kept;  /* Its consumer will keep every batch. */
} ScanStream;

static void run_close(void *state) {
    ScanStream *run = state;
    icepin_scan *scan = run->scan;
    executor_close(run->executor);
    arena_free(&run->wave);
    arena_free(&run->arena);
    memory_release(&scan->context->allocator, run);
    icepin_scan_close(scan);
}

/* Opens a run of all columns and no work. */
static icepin_status run_open(icepin_scan *scan, size_t threads, ScanStream **out,
                              icepin_error *error) {
    TRY(MEMORY_NEW(&scan->context->allocator, *out, 1, error));
    scan->references++;
    **out = (ScanStream){.scan = scan,
                         .spec = scan->spec,
                         .schema = scan->schema,
                         .threads = threads,
                         .arena.allocator = &scan->context->allocator,
                         .wave.allocator = &scan->context->allocator,
                         .wave_size = scan->limit == UINT64_MAX ? FILES_PER_THREAD * threads : 1,
                         .rows_left = scan->limit};
    return ICEPIN_OK;
}

/* Remote files get more lanes, so that some fetch while others decode. Rows that an index has found
 * are all waiting and hardly any work. */
static icepin_status open_executor(ScanStream *run, Splits splits, icepin_error *error) {
    icepin_context *context = run->scan->context;
    const Task *task = splits.count > 0 ? splits.items->task : run->tasks;
    ExecutorOptions options = {run->threads, run->scan->unordered,
                               .pool = tasks_pool(&run->spec, task, splits.count + run->tasks_left),
                               .is_unbounded = run->is_kept};
    if (options.pool == &context->waiters && run->threads > 1)
        options.threads =
            task->is_indexed ? options.pool->width : MIN(2 * run->threads, options.pool->width);
    /* Without a filter, the first rows of the first split may well be all that is wanted. */
    if (run->rows_left < UINT16_MAX && run->spec.filter.root.kind == FILTER_TRUE) {
        options.threads = 1;
        options.most_batch_rows = MAX(run->rows_left, 1024);
    }
    return executor_open(&run->spec, &run->schema, options, &run->executor, error);
}

static icepin_status start_wave(ScanStream *run, icepin_error *error) {
    Splits splits = run->planned;
    arena_reset(&run->wave);
    run->planned.count = 0;
    if (splits.count == 0) {
        size_t count = MIN(run->wave_size, run->tasks_left);
        if (tasks_pool(&run->spec, run->tasks, count) == &run->scan->context->waiters)
            count = MIN(count, MOST_REMOTE_FILES);
        TRY(splits_plan(&run->spec, run->tasks, count, &run->wave, &splits, &(PruneTally){0},
                        error));
        run->tasks += count;
        run->tasks_left -= count;
        run->planned_tasks += count;
        run->wave_size = MIN(run->wave_size * WAVE_GROWTH, FILES_PER_THREAD * run->threads);
    }
    run->planned_bytes += splits_stored_bytes(splits);
    /* Each piece of a row group decodes the dictionaries again, and the pages at its ends. */
    uint64_t most_bytes = run->is_kept ? UINT64_MAX : EXECUTOR_SPLIT_BYTES;
    TRY(splits_resize(splits, run->threads, most_bytes, &run->wave, &splits, error));
    if (!run->executor)
        TRY(open_executor(run, splits, error));
    return executor_run(run->executor, splits, error);
}

static void report_progress(ScanStream *run) {
    uint64_t unplanned =
        run->tasks_left ? run->planned_bytes / run->planned_tasks * run->tasks_left : 0;
    context_progress(run->scan->context, "scanning", executor_bytes_done(run->executor),
                     run->planned_bytes + unplanned);
}

static icepin_status run_next(void *state, struct ArrowArray *out, icepin_error *error) {
    ScanStream *run = state;
    out->release = NULL;
    while (run->rows_left > 0 && !out->release) {
        if (run->executor)
            TRY(executor_next(run->executor, out, error));
        if (out->release || (run->planned.count == 0 && run->tasks_left == 0))
            break;
        TRY(start_wave(run, error));
    }
    if (out->release) {
        if ((uint64_t)out->length > run->rows_left)
            arrow_export_shorten(out, (int64_t)run->rows_left);
        run->rows_left -= (uint64_t)out->length;
        run->scan->rows += (uint64_t)out->length;
        report_progress(run);
    }
    if (!out->release || run->rows_left == 0) {
        executor_close(run->executor);
        run->executor = NULL;
    }
    return ICEPIN_OK;
}

static icepin_status run_stream(ScanStream *run, struct ArrowArrayStream *out,
                                icepin_error *error) {
    return arrow_stream_open(run->scan->context,
                             (BatchSource){&run->schema, run, run_next, run_close}, out, error);
}

static icepin_status choose_views(ScanStream *run, const struct ArrowSchema *requested,
                                  icepin_error *error) {
    Field schema = run->schema;
    Column *columns;
    TRY(field_choose_views(&schema, requested, &run->arena, error));
    TRY(ARENA_COPY(&run->arena, columns, run->spec.columns.items, schema.child_count, error));
    for (size_t i = 0; i < schema.child_count; i++)
        columns[i].field = schema.children[i];
    run->spec.columns.items = columns;
    run->schema = schema;
    return ICEPIN_OK;
}

/* The stream for the API's caller, in the layout that the scan's options ask for. */
static icepin_status run_public_stream(ScanStream *run, struct ArrowArrayStream *out,
                                       icepin_error *error) {
    icepin_status status = run->scan->string_views ? choose_views(run, NULL, error) : ICEPIN_OK;
    if (status == ICEPIN_OK)
        return run_stream(run, out, error);
    run_close(run);
    return status;
}

static icepin_status check_bytes(const icepin_scan *scan, Splits splits, icepin_error *error) {
    bool has_index = scan->narrowing.index || scan->narrowing.uncovered_count == scan->plan.count;
    return splits_check_unindexed(splits, scan->max_scan_bytes, has_index, scan->context->front_end,
                                  error);
}

static icepin_status check_whole_scan(icepin_scan *scan, icepin_error *error) {
    if (scan->max_scan_bytes == UINT64_MAX)
        return ICEPIN_OK;
    TRY(scan_split(scan, error));
    return check_bytes(scan, scan->splits, error);
}

/* Gives the run all the scan's work, in the form that is at hand. */
static void take_all(ScanStream *run) {
    icepin_scan *scan = run->scan;
    LOCK_SCOPE(&scan->mutex);
    run->planned = scan->is_split ? scan->splits : (Splits){0};
    run->tasks = scan->plan.tasks;
    run->tasks_left = scan->is_split ? 0 : scan->plan.count;
}

static bool has_order(const icepin_scan *scan) {
    return scan->ordering.columns.count > 0 || scan_is_search(scan);
}

static icepin_status stream_in_order(icepin_scan *scan, struct ArrowArrayStream *out,
                                     icepin_error *error) {
    return (scan_is_search(scan) ? scan_stream_ranked : scan_stream_sorted)(scan, out, error);
}

icepin_status icepin_scan_stream(icepin_scan *scan, struct ArrowArrayStream *out,
                                 icepin_error *error) {
    ScanStream *run;
    out->release = NULL;
    TRY(check_whole_scan(scan, error));
    if (has_order(scan))
        return stream_in_order(scan, out, error);
    TRY(run_open(scan, scan->context->pool.width, &run, error));
    take_all(run);
    run->is_whole = true;
    return run_public_stream(run, out, error);
}

static ScanStream *unread_run(const struct ArrowArrayStream *stream) {
    const BatchSource *source = arrow_stream_unread(stream);
    return source && source->next == run_next ? source->state : NULL;
}

icepin_status icepin_stream_request_views(struct ArrowArrayStream *stream,
                                          const struct ArrowSchema *requested,
                                          icepin_error *error) {
    if (requested && !requested->release)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the requested schema has been released");
    ScanStream *run = unread_run(stream);
    return run && !arrow_stream_has_told_schema(stream) ? choose_views(run, requested, error)
                                                        : ICEPIN_OK;
}

void icepin_stream_keep_all(struct ArrowArrayStream *stream) {
    ScanStream *run = unread_run(stream);
    if (run)
        run->is_kept = run->rows_left == UINT64_MAX;
}

void scan_stream_keep_within(const struct ArrowArrayStream *stream, size_t memory) {
    enum { BATCHES_AT_ONCE = 16 };
    ScanStream *run = unread_run(stream);
    if (!run)
        return;
    run->threads = MIN(run->threads, MAX(memory / SCAN_THREAD_BYTES, 1));
    if (memory < SCAN_THREAD_BYTES)
        run->spec.batch_bytes = memory / BATCHES_AT_ONCE + 1;
}

icepin_scan *scan_of_stream(const struct ArrowArrayStream *stream) {
    const ScanStream *run = unread_run(stream);
    return run && run->is_whole ? run->scan : NULL;
}

icepin_status scan_stream_part(icepin_scan *scan, const ScanPart *part,
                               struct ArrowArrayStream *out, icepin_error *error) {
    ScanStream *run;
    out->release = NULL;
    TRY(run_open(scan, scan->context->pool.width, &run, error));
    run->spec.columns = part->columns;
    run->schema = *part->schema;
    run->tasks = part->tasks;
    run->tasks_left = part->task_count;
    run->rows_left = part->limit;
    return run_stream(run, out, error);
}

static icepin_status find_partition(icepin_scan *scan, size_t partition, Splits *out,
                                    icepin_error *error) {
    if (partition >= scan->partition_count)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "there is no partition %zu: the scan has %zu, numbered from 0", partition,
                    scan->partition_count);
    TRY(check_whole_scan(scan, error));
    TRY(scan_split(scan, error));
    *out = scan->partitions[partition];
    return ICEPIN_OK;
}

icepin_status icepin_scan_partition_stream(icepin_scan *scan, size_t partition,
                                           struct ArrowArrayStream *out, icepin_error *error) {
    Splits splits;
    ScanStream *run;
    out->release = NULL;
    TRY(find_partition(scan, partition, &splits, error));
    if (has_order(scan))
        return stream_in_order(scan, out, error);
    TRY(run_open(scan, 1, &run, error));
    run->planned = splits;
    return run_public_stream(run, out, error);
}

icepin_status icepin_scan_partition_json(icepin_scan *scan, size_t partition, const char **out,
                                         icepin_error *error) {
    PortablePartition portable = {
        .spec = scan->spec, .limit = scan->limit, .string_views = scan->string_views};
    if (has_order(scan))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "a search or a scan with an order cannot be divided into partitions, or "
                    "written as JSON");
    TRY(find_partition(scan, partition, &portable.splits, error));
    SCOPED(buffer_free) Buffer text = {.allocator = &scan->context->allocator};
    TRY(portable_write(&portable, &text, error));
    return scan_keep_text(scan, &text, out, error);
}

/* Counts the rows of the tasks that metadata tells of, and leaves the run the others. */
static icepin_status count_from_metadata(ScanStream *run, Arena *arena, uint64_t *count,
                                         icepin_error *error) {
    const FilePlan *plan = &run->scan->plan;
    Task *rest;
    TRY(ARENA_NEW(arena, rest, plan->count, error));
    run->tasks = rest;
    for (const Task *task = plan->tasks; task < plan->tasks + plan->count; task++) {
        DeleteList vector = task->deletes.lists[DELETES_VECTOR];
        int64_t rows =
            task->file->record_count - (vector.count ? vector.files[0]->record_count : 0);
        bool all_pass =
            task->all_pass && !task->is_indexed && !run->spec.no_pruning && !run->spec.keys;
        if (all_pass && task->deletes.count == vector.count && rows >= 0)
            *count += (uint64_t)rows;
        else
            rest[run->tasks_left++] = *task;
    }
    if (run->scan->max_scan_bytes == UINT64_MAX || *count >= run->rows_left)
        return ICEPIN_OK;
    TRY(splits_plan(&run->spec, rest, run->tasks_left, arena, &run->planned, &(PruneTally){0},
                    error));
    run->tasks_left = 0;
    return check_bytes(run->scan, run->planned, error);
}

static icepin_status count_rows(ScanStream *run, Arena *arena, uint64_t *count,
                                icepin_error *error) {
    /* Only _key can change the number of rows. */
    bool repeats_rows =
        columns_find(run->spec.columns, &key_number_column) < run->spec.columns.count;
    run->spec.columns = (Columns){&key_number_column, repeats_rows};
    TRY(columns_schema(run->spec.columns, arena, &run->schema, error));
    if (run->scan->table)
        TRY(count_from_metadata(run, arena, count, error));
    else
        take_all(run);
    *count = MIN(*count, run->rows_left);
    run->rows_left -= *count;
    run->scan->rows += *count;
    for (struct ArrowArray batch;; batch.release(&batch)) {
        TRY(run_next(run, &batch, error));
        if (!batch.release)
            return ICEPIN_OK;
        *count += (uint64_t)batch.length;
    }
}

icepin_status icepin_scan_count(icepin_scan *scan, uint64_t *out, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &scan->context->allocator};
    ScanStream *run;
    *out = scan->found.ranking.count;
    if (scan_is_search(scan)) {
        scan->rows += *out;
        return ICEPIN_OK;
    }
    TRY(run_open(scan, scan->context->pool.width, &run, error));
    icepin_status status = count_rows(run, &arena, out, error);
    run_close(run);
    return status;
}
