/* Holds a part to the data files that it covers. */
#include <inttypes.h>

#include "index/coverage_format.h"
#include "index/verify/verify.h"
#include "scan/pack.h"
#include "scan/split_reader.h"

typedef struct Worker {
    Arena arena;
    Source source;
    Cursor cursor;
    SplitReader reader;
    Vector batch;
    Buffer left_out;
    Buffer rows;
    Buffer scratch;
} Worker;

typedef struct Run {
    const PartCheck *check;
    const Coverage *coverage;
    ScanSpec spec;
    Field schema;
    const Task *tasks;
    bool is_exact;
    Splits splits;
    Digest *digests; /* For each split. */
    Worker *workers;
    atomic_size_t splits_done;
} Run;

static size_t coverage_row(const Run *run, const Task *task) {
    size_t row = 0;
    interner_find(&run->coverage->paths, slice_of(task->file->path), &row);
    return row;
}

static icepin_status check_page_maps(const Run *run, Worker *worker, const Task *task,
                                     icepin_error *error) {
    CacheEntry *pin;
    Slice maps;
    buffer_clear(&worker->scratch);
    if (worker->source.parquet.footer)
        TRY(page_maps_encode(&worker->source.parquet, &worker->scratch, error));
    TRY(coverage_pin_page_maps(run->spec.io, run->coverage, coverage_row(run, task), &pin, &maps,
                               error));
    bool is_same = slice_equal(maps, buffer_slice(&worker->scratch));
    cache_unpin(&pin);
    if (!is_same)
        return FAIL(error, ICEPIN_CORRUPT, "%s: its page maps do not fit %s" VERIFY_ADVICE,
                    run->coverage->location, task->file->path);
    return ICEPIN_OK;
}

static icepin_status check_opened(const Run *run, Worker *worker, const Task *task,
                                  icepin_error *error) {
    const ContentFile *file = task->file;
    const Source *source = &worker->source;
    const CoveredFile *covered = &run->coverage->files[coverage_row(run, task)];
    uint64_t size = source_input(source)->size;
    /* That is the table's fault, and need not have made the index wrong. */
    if (size != (uint64_t)file->size)
        context_warn(run->spec.io.context,
                     "%s has %" PRIu64 " bytes, but the table's manifest says %" PRId64
                     "; it may have been changed in place",
                     file->location, size, file->size);
    TRY(fingerprint_check(source, covered->found, error));
    if (run->coverage->location && covered->is_mapped != source->is_mapped)
        return FAIL(error, ICEPIN_CORRUPT,
                    "%s: it is wrong on whether %s has field IDs" VERIFY_ADVICE,
                    run->coverage->location, file->path);
    bool uses_maps =
        covered->found.version == 0 || covered->found.version == source_input(source)->version;
    return covered->has_page_maps && uses_maps ? check_page_maps(run, worker, task, error)
                                               : ICEPIN_OK;
}

static icepin_status check_file(void *state, size_t item, size_t worker_number,
                                icepin_error *error) {
    const Run *run = state;
    Worker *worker = &run->workers[worker_number];
    AdapterRules rules;
    icepin_status status;
    arena_reset(&worker->arena);
    TRY(context_check_cancelled(run->spec.io.context, error));
    TRY_OR_DONE(
        task_open(&run->spec, &run->tasks[item], &worker->arena, &worker->source, &rules, error));
    status = check_opened(run, worker, &run->tasks[item], error);
done:
    source_close(&worker->source);
    return status;
}

static icepin_status read_left_out(const Run *run, Worker *worker, const Task *task,
                                   icepin_error *error) {
    size_t row = coverage_row(run, task);
    uint64_t count = (uint64_t)run->coverage->files[row].deleted_count;
    Column column = coverage_column(COVERAGE_DELETED_ROWS);
    icepin_status status;
    buffer_clear(&worker->left_out);
    if (count == 0)
        return ICEPIN_OK;
    TRY_OR_DONE(coverage_open(run->coverage, run->spec.io, &worker->source, error));
    TRY_OR_DONE(cursor_start(&worker->cursor, &worker->source, (Columns){&column, 1}, NULL,
                             ACCESS_FETCH, error));
    TRY_OR_DONE(cursor_read(&worker->cursor, (RowRanges){&(RowRange){row, row + 1}, 1}, error));
    TRY_OR_DONE(coverage_decode_rows(vector_slice(worker->cursor.batch.children, 0),
                                     &worker->left_out, error));
    if (row_ranges_size(row_ranges_in(&worker->left_out)) != count)
        status = FAIL(error, ICEPIN_CORRUPT,
                      "the deleted rows of %s are not as many as it says" VERIFY_ADVICE,
                      task->file->path);
done:
    cursor_stop(&worker->cursor);
    source_close(&worker->source);
    return error_in(status, run->coverage->location, error);
}

/* Sums up those rows of the split that are `among` the ranges, and that `task` does not delete. */
static icepin_status digest_rows(const Run *run, Worker *worker, Split split, const Task *task,
                                 RowRanges among, Digest *out, icepin_error *error) {
    buffer_clear(&worker->rows);
    row_ranges_intersect(split.content.rows, among, &worker->rows);
    TRY(buffer_status(&worker->rows, error));
    if (worker->rows.size == 0)
        return ICEPIN_OK;
    split.task = task;
    split.content.rows = row_ranges_in(&worker->rows);
    icepin_status status;
    TRY_OR_DONE(split_reader_start(&worker->reader, &run->spec, &split, error));
    while (!split_reader_is_done(&worker->reader)) {
        TRY_OR_DONE(split_reader_read(&worker->reader, &worker->batch, error));
        for (size_t row = 0; row < worker->batch.length; row++)
            digest_unite(out,
                         digest_of_row(run->check, worker->batch.children, row, &worker->scratch));
    }
    status = buffer_status(&worker->scratch, error);
done:
    split_reader_stop(&worker->reader);
    return status;
}

static icepin_status invert(RowRanges rows, Arena *arena, RowRanges *out, icepin_error *error) {
    RowRange *gaps;
    TRY(ARENA_NEW(arena, gaps, rows.count + 1, error));
    *out = (RowRanges){gaps, 0};
    for (size_t i = 0; i <= rows.count; i++) {
        RowRange gap = {i > 0 ? rows.ranges[i - 1].end : 0,
                        i < rows.count ? rows.ranges[i].start : UINT64_MAX};
        if (gap.start < gap.end)
            gaps[out->count++] = gap;
    }
    return ICEPIN_OK;
}

static icepin_status digest_split(void *state, size_t item, size_t worker_number,
                                  icepin_error *error) {
    Run *run = state;
    Worker *worker = &run->workers[worker_number];
    Split split = run->splits.items[item];
    Task without_deletes = {.file = split.task->file};
    Digest live = {0};
    RowRanges kept;
    arena_reset(&worker->arena);
    TRY(vector_bind(&worker->batch, &run->schema, worker->arena.allocator, error));
    TRY(read_left_out(run, worker, split.task, error));
    RowRanges left_out = row_ranges_in(&worker->left_out);
    TRY(digest_rows(run, worker, split, split.task, left_out, &live, error));
    if (live.count > 0)
        return FAIL(error, ICEPIN_CORRUPT,
                    "%s: it leaves out rows of %s that are not deleted" VERIFY_ADVICE,
                    run->coverage->location, split.task->file->path);
    TRY(invert(left_out, &worker->arena, &kept, error));
    TRY(digest_rows(run, worker, split, run->is_exact ? split.task : &without_deletes, kept,
                    &run->digests[item], error));
    context_progress(run->spec.io.context, "checking data files", ++run->splits_done,
                     run->splits.count);
    return ICEPIN_OK;
}

static icepin_status compare(const Run *run, size_t task_count, icepin_error *error) {
    size_t next = 0;
    for (const Task *task = run->tasks; task < run->tasks + task_count; task++) {
        Digest entries = run->check->digests[coverage_row(run, task)], rows = {0};
        for (; next < run->splits.count && run->splits.items[next].task == task; next++)
            digest_unite(&rows, run->digests[next]);
        if (entries.count != rows.count)
            return FAIL(error, ICEPIN_CORRUPT,
                        "%s has %" PRIu64 " rows to index, but %" PRIu64
                        " entries in the leaves" VERIFY_ADVICE,
                        task->file->path, rows.count, entries.count);
        if (entries.sum != rows.sum)
            return FAIL(error, ICEPIN_CORRUPT,
                        "the rows of %s differ from their entries in the leaves" VERIFY_ADVICE,
                        task->file->path);
    }
    return ICEPIN_OK;
}

static icepin_status check_all(Run *run, size_t task_count, Arena *arena, icepin_error *error) {
    Pool *pool = &run->spec.io.context->pool;
    Columns *columns = &run->spec.columns;
    Splits groups;
    TRY(columns_join(run->check->files.shape->keys, run->check->included, arena, columns, error));
    TRY(columns_join(*columns, (Columns){&position_column, 1}, arena, columns, error));
    TRY(columns_schema(*columns, arena, &run->schema, error));
    TRY(pool_for_each(pool, task_count, check_file, run, error));
    TRY(splits_plan(&run->spec, run->tasks, task_count, arena, &groups, &(PruneTally){0}, error));
    TRY(splits_resize(groups, pool->width, UINT32_MAX, arena, &run->splits, error));
    TRY(ARENA_NEW(arena, run->digests, run->splits.count, error));
    TRY(pool_for_each(pool, run->splits.count, digest_split, run, error));
    return compare(run, task_count, error);
}

icepin_status verify_data(const PartCheck *check, const ScanSpec *spec, const Task *tasks,
                          size_t task_count, bool is_exact, Arena *arena, icepin_error *error) {
    Run run = {.check = check,
               .coverage = check->files.coverage,
               .spec = *spec,
               .tasks = tasks,
               .is_exact = is_exact};
    size_t width = spec->io.context->pool.width;
    TRY(ARENA_NEW(arena, run.workers, width, error));
    for (Worker *worker = run.workers; worker < run.workers + width; worker++) {
        worker->arena.allocator = arena->allocator;
        worker->left_out = worker->rows = worker->scratch = (Buffer){.allocator = arena->allocator};
    }
    icepin_status status = check_all(&run, task_count, arena, error);
    for (Worker *worker = run.workers; worker < run.workers + width; worker++) {
        split_reader_free(&worker->reader);
        cursor_free(&worker->cursor);
        vector_free(&worker->batch);
        buffer_free(&worker->left_out);
        buffer_free(&worker->rows);
        buffer_free(&worker->scratch);
        arena_free(&worker->arena);
    }
    return status;
}
