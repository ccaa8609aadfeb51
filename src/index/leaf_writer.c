#include "index/leaf_writer.h"

#include <math.h>

#include "column/key.h"
#include "column/packed_row.h"
#include "index/file_numbers.h"

enum { MOST_LEAF_BYTES = 128 << 20, PREFETCH_AHEAD = 16 };

typedef struct Worker {
    ParquetWriter *writer;
    Vector rows;
    Vector paths;   /* The dictionary of file_path. */
    Buffer ids;     /* For each file number, its place in the dictionary. */
    Buffer numbers; /* The reverse, as text. */
    Arena summaries;
} Worker;

typedef struct LeafJob {
    icepin_context *context;
    const LeafSettings *settings;
    const Entries *entries;
    Field schema;
    Field rows_schema;     /* The same, but with dictionary IDs for file_path. */
    WriterColumn *columns; /* For each worker. */
    Buffer cuts;           /* Where each leaf starts, and then the end. */
    LeafSummary *summaries;
    Worker *workers;
    atomic_size_t written;
} LeafJob;

/* Leaves are of even size, but end where a key does, unless its entries overflow one. */
static icepin_status cut_leaves(LeafJob *job, icepin_error *error) {
    const Entries *entries = job->entries;
    size_t entry_bytes = entries->records.bytes / MAX(entries->count, 1) + 1;
    size_t most = MIN(job->settings->leaf_entries, MOST_LEAF_BYTES / entry_bytes + 1);
    for (size_t start = 0;;) {
        TRY(buffer_append(&job->cuts, &start, sizeof start, error));
        size_t left = entries->count - start;
        if (left == 0)
            return ICEPIN_OK;
        size_t leaves = (left + most - 1) / most, end = start + (left + leaves - 1) / leaves;
        if (end < entries->count && entries_tie(entries, start, end))
            while (end < start + MIN(most, left) && entries_tie(entries, start, end))
                end++;
        else
            while (end < entries->count && entries_tie(entries, end - 1, end))
                end--;
        start = end;
    }
}

/* Where a column of the order stands in a leaf. */
static size_t place_of(const IndexShape *shape, size_t column) {
    return column < index_shape_lead(shape) ? shape->keys.count + shape->included.count
                                            : column - index_shape_lead(shape);
}

static size_t file_path_place(const IndexShape *shape) {
    return shape->order.count + shape->included.count;
}

/* Fills the columns before file_path, and gives the rows that the entries point at. */
static icepin_status gather(const Entries *entries, size_t start, size_t count,
                            const IndexShape *shape, Vector *keys, uint64_t *rows,
                            icepin_error *error) {
    const Entry *items = entries->items + start;
    if (!entries->has_records) {
        size_t nulls = MIN(entries->null_count - MIN(start, entries->null_count), count);
        for (size_t i = 0; i < count; i++)
            rows[i] = items[i].row;
        TRY(vector_append_nulls(keys, nulls, error));
        return key_append_words(keys, &items[nulls < count ? nulls : 0].word, count - nulls,
                                WORD_STRIDE, error);
    }
    for (size_t i = 0; i < count; i++) {
        const char *ahead = (const char *)items[MIN(i + PREFETCH_AHEAD, count - 1)].record;
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + 56);
        Slice key = record_key(items[i].record);
        rows[i] = items[i].record->row;
        for (size_t column = 0; column < shape->order.count; column++)
            TRY(key_take(&key, &keys[place_of(shape, column)], error));
        TRY(packed_row_take(&key.data, keys + shape->keys.count, shape->included.count, error));
    }
    return ICEPIN_OK;
}

/* Splits rows into dictionary IDs and positions. The dictionary holds just the leaf's own files. */
static icepin_status number_files(const LeafSettings *settings, Worker *worker, uint64_t *rows,
                                  uint32_t *file_ids, size_t count, icepin_error *error) {
    TRY(buffer_resize(&worker->ids, settings->task_count * sizeof(uint32_t), error));
    uint32_t *ids = memset(worker->ids.data, 0, worker->ids.size);
    for (size_t i = 0; i < count; i++)
        ids[row_file(rows[i])] = 1;
    buffer_clear(&worker->numbers);
    for (size_t first = 0, end = 0; first < settings->task_count; first = ++end) {
        for (; end < settings->task_count && ids[end]; end++) {
            ids[end] = (uint32_t)worker->paths.length;
            TRY(vector_append_value(&worker->paths,
                                    (Value){.bytes = slice_of(settings->tasks[end].file->path)}, 1,
                                    error));
        }
        if (end > first)
            buffer_put_format(&worker->numbers, "%s%zu", worker->numbers.size ? "," : "", first);
        if (end > first + 1)
            buffer_put_format(&worker->numbers, "-%zu", end - 1);
    }
    for (size_t i = 0; i < count; i++) {
        file_ids[i] = ids[row_file(rows[i])];
        rows[i] = row_position(rows[i]);
    }
    return buffer_status(&worker->numbers, error);
}

static icepin_status fill_rows(LeafJob *job, Worker *worker, size_t start, size_t count,
                               icepin_error *error) {
    const Allocator *allocator = &job->context->allocator;
    size_t path_place = file_path_place(job->settings->shape);
    TRY(vector_bind(&worker->rows, &job->rows_schema, allocator, error));
    TRY(vector_bind(&worker->paths, &job->schema.children[path_place], allocator, error));
    Vector *files = &worker->rows.children[path_place], *positions = files + 1;
    TRY(buffer_resize(&files->values, count * sizeof(uint32_t), error));
    TRY(buffer_resize(&positions->values, count * sizeof(uint64_t), error));
    uint64_t *rows = BUFFER_ITEMS(&positions->values, uint64_t);
    TRY(gather(job->entries, start, count, job->settings->shape, worker->rows.children, rows,
               error));
    TRY(number_files(job->settings, worker, rows, BUFFER_ITEMS(&files->values, uint32_t), count,
                     error));
    TRY(vector_commit(files, NULL, count, error));
    TRY(vector_commit(positions, NULL, count, error));
    return vector_commit(&worker->rows, NULL, count, error);
}

static bool is_nan(Type type, Value value) {
    return type_class(type) == CLASS_REAL && !value.is_null && isnan(value.real);
}

/* A sorted column has its bounds at the ends of what lies between its nulls and its NaNs. */
static ColumnStats measure(const Vector *vector, bool is_sorted) {
    Type type = vector->field->type;
    ColumnStats stats = {NULL_VALUE, NULL_VALUE, (int64_t)vector->length,
                         (int64_t)vector->null_count, 0};
    for (size_t row = vector->length; row-- > 0;) {
        Value value = vector_get(vector, row);
        stats.nan_count += is_nan(type, value);
        if (value.is_null || is_nan(type, value))
            continue;
        if (stats.upper.is_null || value_compare(type, value, stats.upper) > 0)
            stats.upper = value;
        if (is_sorted) {
            stats.lower = vector_get(vector, vector->null_count);
            break;
        }
        if (stats.lower.is_null || value_compare(type, value, stats.lower) < 0)
            stats.lower = value;
    }
    return stats;
}

static icepin_status summarize(const Vector *rows, const IndexShape *shape, Arena *arena,
                               LeafSummary *out, icepin_error *error) {
    out->entry_count = rows->length;
    TRY(ARENA_NEW(arena, out->keys, shape->order.count, error));
    for (size_t i = 0; i < shape->order.count; i++) {
        const Vector *vector = &rows->children[place_of(shape, i)];
        KeySummary *key = &out->keys[i];
        *key = (KeySummary){vector_get(vector, 0), vector_get(vector, rows->length - 1),
                            measure(vector, i == 0)};
        Value *values[] = {&key->first, &key->last, &key->stats.lower, &key->stats.upper};
        for (size_t j = 0; j < COUNT_OF(values); j++)
            TRY(value_keep(vector->field->type, values[j], arena, error));
    }
    return ICEPIN_OK;
}

/* Pages are small, and only those of included columns are compressed, so that a probe reads and
 * decodes little. Sorted keys shrink more as deltas than a general codec would make them. */
static icepin_status write_leaf(void *state, size_t item, size_t worker_number,
                                icepin_error *error) {
    LeafJob *job = state;
    const LeafSettings *settings = job->settings;
    const IndexShape *shape = settings->shape;
    const size_t *cut = BUFFER_ITEMS(&job->cuts, size_t) + item, count = cut[1] - cut[0];
    Worker *worker = &job->workers[worker_number];
    TRY(context_check_cancelled(job->context, error));
    if (!worker->writer)
        TRY(parquet_writer_open(&job->context->allocator, &worker->writer, error));
    TRY(fill_rows(job, worker, cut[0], count, error));

    WriterColumn *columns = job->columns + worker_number * job->schema.child_count;
    for (size_t i = 0; i < job->schema.child_count; i++) {
        bool is_included = i >= shape->keys.count && i < shape->keys.count + shape->included.count;
        columns[i] = (WriterColumn){.encoding = WRITER_ENCODING_DELTA,
                                    .uncompressed = !is_included,
                                    .no_page_bounds = is_included || i >= file_path_place(shape)};
    }
    columns[file_path_place(shape)].dictionary = &worker->paths;
    icepin_property numbers = {FILE_NUMBERS_PROPERTY, buffer_text(&worker->numbers)};
    IndexFile file = {"leaf",
                      &job->schema,
                      &worker->rows,
                      {.page_rows = settings->page_entries,
                       .row_group_rows = count,
                       .row_group_bytes = INT32_MAX,
                       .columns = columns},
                      &numbers,
                      1};
    TRY(index_file_write(job->context, settings->folder, &file, worker->writer, &worker->summaries,
                         &job->summaries[item].file, error));
    size_t before = atomic_fetch_add(&job->written, count);
    context_progress(job->context, "writing leaves", before + count, job->entries->count);
    return summarize(&worker->rows, shape, &worker->summaries, &job->summaries[item], error);
}

static icepin_status prepare(LeafJob *job, Arena *arena, icepin_error *error) {
    size_t width = job->context->pool.width;
    TRY(cut_leaves(job, error));
    TRY(index_shape_leaf_schema(job->settings->shape, arena, &job->schema, error));
    job->rows_schema = job->schema;
    TRY(ARENA_COPY(arena, job->rows_schema.children, job->schema.children, job->schema.child_count,
                   error));
    job->rows_schema.children[file_path_place(job->settings->shape)].type.kind = TYPE_INT32;
    TRY(ARENA_NEW(arena, job->columns, width * job->schema.child_count, error));
    TRY(ARENA_NEW(arena, job->summaries, BUFFER_COUNT(&job->cuts, size_t), error));
    TRY(ARENA_NEW(arena, job->workers, width, error));
    for (Worker *worker = job->workers; worker < job->workers + width; worker++)
        worker->ids.allocator = worker->numbers.allocator = worker->summaries.allocator =
            arena->allocator;
    return ICEPIN_OK;
}

icepin_status leaves_write(icepin_context *context, const LeafSettings *settings,
                           const Entries *entries, Arena *arena, LeafSummary **out, size_t *count,
                           icepin_error *error) {
    LeafJob job = {.context = context,
                   .settings = settings,
                   .entries = entries,
                   .cuts.allocator = arena->allocator};
    icepin_status status = prepare(&job, arena, error);
    if (status == ICEPIN_OK) {
        *out = job.summaries;
        *count = BUFFER_COUNT(&job.cuts, size_t) - 1;
        status = pool_for_each(&context->pool, *count, write_leaf, &job, error);
    }
    for (size_t i = 0; job.workers && i < context->pool.width; i++) {
        Worker *worker = &job.workers[i];
        if (worker->writer)
            parquet_writer_close(worker->writer);
        vector_free(&worker->rows);
        vector_free(&worker->paths);
        buffer_free(&worker->ids);
        buffer_free(&worker->numbers);
        arena_adopt(arena, &worker->summaries);
    }
    buffer_free(&job.cuts);
    return status;
}
