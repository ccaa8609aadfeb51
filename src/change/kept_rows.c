#include "change/kept_rows.h"

#include "change/lineage.h"
#include "scan/pack.h"
#include "scan/split_loop.h"

/* Each split that is read ahead takes some memory for each column, however few its rows. */
enum { BYTES_PER_COLUMN = 1024 };

typedef struct KeptWorker {
    SplitReader reader;
    Vector rows;
} KeptWorker;

/* What has been read of a split before its turn. */
typedef struct ReadAhead {
    Vector rows;
    uint64_t unread; /* The first position that has not been, or ALL_READ. */
} ReadAhead;

#define ALL_READ UINT64_MAX

typedef struct KeptReader {
    const KeptRows *request;
    Arena arena;
    ScanSpec spec;
    Task *tasks; /* For each file. They have no deletes. */
    Splits splits;
    Pool *pool;
    KeptWorker *workers;

    /* The window. */
    size_t first_split;
    ReadAhead *ahead; /* For each split. */
    atomic_size_t ahead_bytes;
} KeptReader;

typedef struct SplitVisit {
    KeptReader *reader;
    KeptWorker *worker;
    size_t split;
    ReadAhead *ahead; /* NULL if it is the split's turn. */
} SplitVisit;

static icepin_status choose_columns(KeptReader *reader, icepin_error *error) {
    const ScanSpec *table = reader->request->spec;
    const Column extra[] = {lineage_column(LINEAGE_ROW_ID), lineage_column(LINEAGE_LAST_UPDATED),
                            position_column};
    size_t count = reader->request->schema->child_count - table->schema->child_count;
    Columns *columns = &reader->spec.columns;
    reader->spec = (ScanSpec){table->io, table->metadata, table->schema,
                              .batch_bytes = MIN(reader->request->memory / 8, 4 << 20)};
    TRY(columns_named(table->schema, NULL, 0, &reader->arena, columns, error));
    return columns_join(*columns, (Columns){extra + COUNT_OF(extra) - count, count}, &reader->arena,
                        columns, error);
}

/* A change takes the manifest's word for how many rows there are, so a wrong count loses some. */
static icepin_status check_counts(const KeptReader *reader, Splits groups, icepin_error *error) {
    for (size_t file = 0, next = 0; file < reader->request->files.count; file++) {
        uint64_t count = 0;
        for (; next < groups.count && groups.items[next].task == &reader->tasks[file]; next++)
            count += row_ranges_size(groups.items[next].content.rows);
        TRY(source_check_recorded_rows(reader->tasks[file].file, count, error));
    }
    return ICEPIN_OK;
}

static icepin_status leave_out(KeptReader *reader, Split *split, RowRanges gone,
                               icepin_error *error) {
    SCOPED(buffer_free) Buffer kept = {.allocator = reader->arena.allocator};
    if (gone.count == 0)
        return ICEPIN_OK;
    row_ranges_subtract(split->content.rows, gone, &kept);
    return row_ranges_keep(&kept, &reader->arena, &split->content.rows, error);
}

static icepin_status plan_splits(KeptReader *reader, icepin_error *error) {
    const KeptRows *request = reader->request;
    size_t count = request->files.count;
    Splits groups;
    TRY(ARENA_NEW(&reader->arena, reader->tasks, count, error));
    for (size_t i = 0; i < count; i++)
        reader->tasks[i] = (Task){request->files.items[i].task.file,
                                  .indexed = request->files.items[i].task.indexed};
    reader->pool = tasks_pool(&reader->spec, reader->tasks, count);
    TRY(splits_plan(&reader->spec, reader->tasks, count, &reader->arena, &groups, &(PruneTally){0},
                    error));
    TRY(check_counts(reader, groups, error));
    size_t threads = reader->spec.io.context->pool.width;
    TRY(splits_resize(groups, threads, MAX(request->memory / threads / 4, 1), &reader->arena,
                      &reader->splits, error));
    for (Split *split = reader->splits.items; split < reader->splits.items + reader->splits.count;
         split++)
        TRY(leave_out(reader, split, request->gone[split->task - reader->tasks], error));
    return ICEPIN_OK;
}

/* A row that is only moved keeps both its ID and the time of its last change. */
static icepin_status shape_rows(const KeptReader *reader, size_t file, Vector *batch, Vector *out,
                                icepin_error *error) {
    size_t width = reader->spec.schema->child_count, last = out->field->child_count - 1;
    Vector *read = batch->children;
    uint64_t *positions = BUFFER_ITEMS(&read[last].values, uint64_t);
    vector_clear(out);
    for (size_t i = width; i < last; i++)
        for (size_t row = 0; row < batch->length; row++)
            TRY(vector_append_value(&out->children[i],
                                    lineage_inherit(reader->tasks[file].file, i - width,
                                                    vector_get(&read[i], row), positions[row]),
                                    1, error));
    for (size_t row = 0; row < batch->length; row++)
        positions[row] += reader->request->first_origins[file];
    for (size_t i = 0; i < width; i++)
        vector_swap(&read[i], &out->children[i]);
    vector_swap(&read[last], &out->children[last]);
    return vector_commit(out, NULL, batch->length, error);
}

static size_t file_of(const KeptReader *reader, size_t split) {
    return (size_t)(reader->splits.items[split].task - reader->tasks);
}

static bool is_full(KeptReader *reader) {
    return atomic_load(&reader->ahead_bytes) > reader->request->memory;
}

static icepin_status visit_batch(void *state, SplitBatch *batch, icepin_error *error) {
    SplitVisit *visit = state;
    KeptReader *reader = visit->reader;
    const KeptRows *request = reader->request;
    Vector *rows = &visit->worker->rows;
    size_t file = file_of(reader, visit->split), count = batch->rows->length;
    const Vector *positions = &batch->rows->children[rows->field->child_count - 1];
    uint64_t next = BUFFER_ITEMS(&positions->values, uint64_t)[count - 1] + 1;
    TRY(shape_rows(reader, file, batch->rows, rows, error));
    if (!visit->ahead)
        return request->take(request->state, file, rows, error);
    atomic_fetch_add(&reader->ahead_bytes, vector_bytes(rows));
    batch->is_enough = is_full(reader);
    visit->ahead->unread = batch->is_enough ? next : ALL_READ;
    return vector_append_range(&visit->ahead->rows, rows, 0, count, error);
}

static icepin_status read_split(SplitVisit visit, icepin_error *error) {
    KeptReader *reader = visit.reader;
    const Split *split = &reader->splits.items[visit.split];
    if (split->content.rows.count == 0)
        return ICEPIN_OK;
    TRY(vector_bind(&visit.worker->rows, reader->request->schema, reader->arena.allocator, error));
    return split_read(&visit.worker->reader, &reader->spec, split, visit_batch, &visit, error);
}

static icepin_status read_ahead(void *state, size_t item, size_t worker, icepin_error *error) {
    KeptReader *reader = state;
    size_t split = reader->first_split + item;
    ReadAhead *ahead = &reader->ahead[split];
    if (is_full(reader))
        return ICEPIN_OK;
    TRY(vector_bind(&ahead->rows, reader->request->schema, reader->arena.allocator, error));
    return read_split((SplitVisit){reader, &reader->workers[worker], split, ahead}, error);
}

static icepin_status take_turn(KeptReader *reader, size_t split, icepin_error *error) {
    const KeptRows *request = reader->request;
    ReadAhead *ahead = &reader->ahead[split];
    if (ahead->rows.length > 0)
        TRY(request->take(request->state, file_of(reader, split), &ahead->rows, error));
    vector_free(&ahead->rows);
    if (ahead->unread == ALL_READ)
        return ICEPIN_OK;
    TRY(leave_out(reader, &reader->splits.items[split],
                  (RowRanges){&(RowRange){0, ahead->unread}, ahead->unread > 0}, error));
    return read_split((SplitVisit){reader, reader->workers, split}, error);
}

/* Half of the memory is kept for the splits that their footers understate. */
static size_t window_length(const KeptReader *reader) {
    size_t count = 0;
    for (uint64_t bytes = 0; reader->first_split + count < reader->splits.count; count++) {
        bytes += reader->splits.items[reader->first_split + count].content.decoded_bytes +
                 reader->spec.columns.count * BYTES_PER_COLUMN;
        if (count > 0 && bytes > reader->request->memory / 2)
            break;
    }
    return count;
}

static icepin_status read_all(KeptReader *reader, icepin_error *error) {
    TRY(choose_columns(reader, error));
    TRY(plan_splits(reader, error));
    TRY(ARENA_NEW(&reader->arena, reader->workers, reader->pool->width, error));
    TRY(ARENA_NEW(&reader->arena, reader->ahead, reader->splits.count, error));
    while (reader->first_split < reader->splits.count) {
        size_t count = window_length(reader);
        reader->ahead_bytes = 0;
        if (count > 1)
            TRY(pool_for_each(reader->pool, count, read_ahead, reader, error));
        for (; count > 0; count--)
            TRY(take_turn(reader, reader->first_split++, error));
    }
    return ICEPIN_OK;
}

icepin_status kept_rows_read(const KeptRows *request, icepin_error *error) {
    KeptReader reader = {request, {&request->spec->io.context->allocator}};
    icepin_status status = read_all(&reader, error);
    for (size_t i = 0; reader.workers && i < reader.pool->width; i++) {
        split_reader_free(&reader.workers[i].reader);
        vector_free(&reader.workers[i].rows);
    }
    for (size_t i = 0; reader.ahead && i < reader.splits.count; i++)
        vector_free(&reader.ahead[i].rows);
    arena_free(&reader.arena);
    return status;
}
