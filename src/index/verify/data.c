/* Holds a part to the data files that it covers. */
#include <inttypes.h>

#include "index/coverage_format.h"
#include "index/extractor.h"
#include "index/verify/verify.h"
#include "scan/pack.h"
#include "scan/split_loop.h"

typedef struct DataReader {
    const struct DataCheck *data;
    Arena arena;
    Source source;
    Cursor cursor;
    SplitReader reader;
    Extractor extractor;
    Digest *digest; /* That the batches are added to. */
    Buffer left_out;
    Buffer rows;
    Buffer scratch;
} DataReader;

typedef struct DataCheck {
    const PartCheck *check;
    const Coverage *coverage;
    ScanSpec spec;
    EntryRecipe recipe; /* Zeroed unless the shape is multivalued. */
    const Task *tasks;
    bool is_exact;
    Splits splits;
    Digest *digests; /* For each split. */
    DataReader *workers;
    atomic_size_t splits_done;
} DataCheck;

static size_t coverage_row(const DataCheck *data, const Task *task) {
    size_t row = 0;
    interner_find(&data->coverage->paths, slice_of(task->file->path), &row);
    return row;
}

static icepin_status check_page_maps(const DataCheck *data, DataReader *worker, const Task *task,
                                     icepin_error *error) {
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    Slice maps;
    bool fits = false;
    TRY(coverage_pin_page_maps(data->spec.io, data->coverage, coverage_row(data, task), &pin, &maps,
                               error));
    if (worker->source.parquet.footer)
        TRY(page_maps_check(&worker->source.parquet, maps, &fits, error));
    if (!fits)
        return FAIL_IN_INDEX(data->spec.io.context, error, "%s: its page maps do not fit %s",
                             data->coverage->location, task->file->path);
    return ICEPIN_OK;
}

static icepin_status check_opened(const DataCheck *data, DataReader *worker, const Task *task,
                                  icepin_error *error) {
    const ContentFile *file = task->file;
    const Source *source = &worker->source;
    const CoveredFile *covered = &data->coverage->files[coverage_row(data, task)];
    uint64_t size = source_input(source)->size;
    /* That is the table's fault, and need not have made the index wrong. */
    if (size != (uint64_t)file->size)
        context_warn(data->spec.io.context,
                     "%s has %" PRIu64 " bytes, but the table's manifest says %" PRId64
                     "; it may have been changed in place",
                     file->location, size, file->size);
    TRY(fingerprint_check(source, covered->found, error));
    if (data->coverage->location && covered->is_mapped != source->is_mapped)
        return FAIL_IN_INDEX(data->spec.io.context, error,
                             "%s: it records wrongly whether %s has field IDs",
                             data->coverage->location, file->path);
    bool uses_maps =
        covered->found.version == 0 || covered->found.version == source_input(source)->version;
    return covered->has_page_maps && uses_maps ? check_page_maps(data, worker, task, error)
                                               : ICEPIN_OK;
}

static icepin_status check_file(void *state, size_t item, size_t worker_number,
                                icepin_error *error) {
    const DataCheck *data = state;
    DataReader *worker = &data->workers[worker_number];
    AdapterRules rules;
    icepin_status status;
    arena_reset(&worker->arena);
    TRY(context_check_cancelled(data->spec.io.context, error));
    TRY_OR_DONE(
        task_open(&data->spec, &data->tasks[item], &worker->arena, &worker->source, &rules, error));
    status = check_opened(data, worker, &data->tasks[item], error);
done:
    source_close(&worker->source);
    return status;
}

static icepin_status read_left_out(const DataCheck *data, DataReader *worker, const Task *task,
                                   icepin_error *error) {
    size_t row = coverage_row(data, task);
    uint64_t count = (uint64_t)data->coverage->files[row].deleted_count;
    Column column = coverage_column(COVERAGE_DELETED_ROWS);
    icepin_status status;
    buffer_clear(&worker->left_out);
    if (count == 0)
        return ICEPIN_OK;
    TRY_OR_DONE(coverage_open(data->coverage, data->spec.io, &worker->source, error));
    TRY_OR_DONE(cursor_start(&worker->cursor, &worker->source, (Columns){&column, 1}, NULL,
                             ACCESS_FETCH, error));
    TRY_OR_DONE(cursor_read(&worker->cursor, (RowRanges){&(RowRange){row, row + 1}, 1}, error));
    TRY_OR_DONE(coverage_decode_rows(vector_slice(worker->cursor.batch.children, 0),
                                     &worker->left_out, error));
    if (row_ranges_size(row_ranges_in(&worker->left_out)) != count)
        status =
            FAIL_IN_INDEX(data->spec.io.context, error,
                          "the deleted rows of %s are not as many as it says", task->file->path);
done:
    cursor_stop(&worker->cursor);
    source_close(&worker->source);
    return error_in(status, data->coverage->location, error);
}

static icepin_status digest_entries(DataReader *worker, const Vector *entries, size_t lead,
                                    icepin_error *error) {
    for (size_t row = 0; row < entries->length; row++)
        TRY(digest_add_entry(worker->data->check, entries->children + lead, row, &worker->scratch,
                             worker->digest, error));
    return ICEPIN_OK;
}

static icepin_status digest_stretch(DataReader *worker, icepin_error *error) {
    const Vector *entries;
    TRY(extractor_flush(&worker->extractor, &worker->data->recipe, &entries, error));
    return digest_entries(worker, entries, 0, error);
}

/* Transform values are no part of a digest, so a row with one entry can stand for it. */
static icepin_status digest_batch(void *state, SplitBatch *batch, icepin_error *error) {
    DataReader *worker = state;
    const EntryRecipe *recipe = &worker->data->recipe;
    const Vector *entries;
    if (!recipe->shape)
        return digest_entries(worker, batch->rows, 0, error);
    for (size_t row = 0; recipe->shape->bundle;) {
        icepin_status status = extractor_add(&worker->extractor, recipe, batch->rows, &row, error);
        if (status == ICEPIN_INVALID_ARGUMENT) /* A refresh has left the row out too. */
            continue;
        TRY(status);
        if (row == batch->rows->length)
            return ICEPIN_OK;
        TRY(digest_stretch(worker, error));
    }
    TRY(extractor_run(&worker->extractor, recipe, batch->rows, &entries, error));
    return digest_entries(worker, entries, index_shape_lead(recipe->shape), error);
}

/* Sums up those rows of the split that are `among` the ranges, and that `task` does not delete. */
static icepin_status digest_rows(const DataCheck *data, DataReader *worker, Split split,
                                 const Task *task, RowRanges among, Digest *out,
                                 icepin_error *error) {
    buffer_clear(&worker->rows);
    row_ranges_intersect(split.content.rows, among, &worker->rows);
    TRY(buffer_status(&worker->rows, error));
    if (worker->rows.size == 0)
        return ICEPIN_OK;
    split.task = task;
    split.content.rows = row_ranges_in(&worker->rows);
    worker->digest = out;
    TRY(split_read(&worker->reader, &data->spec, &split, digest_batch, worker, error));
    return data->check->files.shape->bundle ? digest_stretch(worker, error) : ICEPIN_OK;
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
    DataCheck *data = state;
    DataReader *worker = &data->workers[worker_number];
    Split split = data->splits.items[item];
    Task without_deletes = {.file = split.task->file};
    Digest live = {0};
    RowRanges kept;
    arena_reset(&worker->arena);
    TRY(read_left_out(data, worker, split.task, error));
    RowRanges left_out = row_ranges_in(&worker->left_out);
    TRY(digest_rows(data, worker, split, split.task, left_out, &live, error));
    if (live.count > 0)
        return FAIL_IN_INDEX(data->spec.io.context, error,
                             "%s: it leaves out rows of %s that are not deleted",
                             data->coverage->location, split.task->file->path);
    TRY(invert(left_out, &worker->arena, &kept, error));
    TRY(digest_rows(data, worker, split, data->is_exact ? split.task : &without_deletes, kept,
                    &data->digests[item], error));
    context_progress(data->spec.io.context, "checking data files", ++data->splits_done,
                     data->splits.count);
    return ICEPIN_OK;
}

static icepin_status compare(const DataCheck *data, size_t task_count, icepin_error *error) {
    size_t next = 0;
    for (const Task *task = data->tasks; task < data->tasks + task_count; task++) {
        Digest entries = data->check->digests[coverage_row(data, task)], rows = {0};
        for (; next < data->splits.count && data->splits.items[next].task == task; next++)
            digest_unite(&rows, data->digests[next]);
        if (entries.count != rows.count && !data->check->files.shape->bundle)
            return FAIL_IN_INDEX(data->spec.io.context, error,
                                 "%s has %" PRIu64 " rows to index, but %" PRIu64
                                 " entries in the leaves",
                                 task->file->path, rows.count, entries.count);
        if (entries.sum != rows.sum)
            return FAIL_IN_INDEX(data->spec.io.context, error,
                                 "the rows of %s differ from their entries in the leaves",
                                 task->file->path);
    }
    return ICEPIN_OK;
}

static icepin_status check_all(DataCheck *data, size_t task_count, Arena *arena,
                               icepin_error *error) {
    Pool *pool = &data->spec.io.context->pool;
    Columns *columns = &data->spec.columns;
    Splits groups;
    TRY(columns_join(data->check->files.shape->row_keys, data->check->included, arena, columns,
                     error));
    TRY(columns_join(*columns, (Columns){&position_column, 1}, arena, columns, error));
    if (data->check->files.shape->is_multivalued && task_count > 0)
        TRY(entry_recipe_make(data->check->files.shape, data->check->part, data->check->model,
                              *columns, arena, &data->recipe, error));
    TRY(pool_for_each(pool, task_count, check_file, data, error));
    TRY(splits_plan(&data->spec, data->tasks, task_count, arena, &groups, &(PruneTally){0}, error));
    TRY(splits_resize(groups, pool->width, UINT32_MAX, arena, &data->splits, error));
    if (data->check->files.shape->bundle)
        TRY(splits_align(data->splits, BUNDLE_ALIGNMENT, arena, error));
    TRY(ARENA_NEW(arena, data->digests, data->splits.count, error));
    TRY(pool_for_each(pool, data->splits.count, digest_split, data, error));
    return compare(data, task_count, error);
}

icepin_status verify_data(const PartCheck *check, const ScanSpec *spec, const Task *tasks,
                          size_t task_count, bool is_exact, Arena *arena, icepin_error *error) {
    DataCheck data = {.check = check,
                      .coverage = check->files.coverage,
                      .spec = *spec,
                      .tasks = tasks,
                      .is_exact = is_exact};
    size_t width = spec->io.context->pool.width;
    TRY(ARENA_NEW(arena, data.workers, width, error));
    for (DataReader *worker = data.workers; worker < data.workers + width; worker++) {
        worker->data = &data;
        worker->arena.allocator = arena->allocator;
        worker->left_out = worker->rows = worker->scratch = (Buffer){.allocator = arena->allocator};
    }
    icepin_status status = check_all(&data, task_count, arena, error);
    for (DataReader *worker = data.workers; worker < data.workers + width; worker++) {
        split_reader_free(&worker->reader);
        cursor_free(&worker->cursor);
        extractor_free(&worker->extractor);
        buffer_free(&worker->left_out);
        buffer_free(&worker->rows);
        buffer_free(&worker->scratch);
        arena_free(&worker->arena);
    }
    return status;
}
