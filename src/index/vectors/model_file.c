/* A model as Parquet: a row for each array of numbers, with its name. */
#include <math.h>

#include "index/tracking.h"
#include "index/vectors/model.h"
#include "scan/source.h"

enum { ROW_FACTS, ROW_REACHES, ROW_MEAN, ROW_SIGNS, ROW_FIRST_CENTROID };

static const char *const row_names[] = {"facts", "reaches", "mean", "signs", "centroid"};

static Field element = {"element", 3, true, {TYPE_FLOAT}};
static Field fields[] = {{"name", 1, true, {TYPE_STRING}},
                         {"numbers", 2, true, {TYPE_LIST}, &element, 1}};
static const Field schema = {"", FIELD_ID_NONE, true, {TYPE_STRUCT}, fields, COUNT_OF(fields)};

typedef struct Numbers {
    void *items;
    size_t count;
} Numbers;

static Numbers numbers_of(Model *model, size_t row) {
    switch (row) {
    case ROW_FACTS:
        return (Numbers){&model->facts, sizeof model->facts / sizeof(float)};
    case ROW_REACHES:
        return (Numbers){model->reaches, RECALL_LEVELS};
    case ROW_MEAN:
        return (Numbers){model->mean, model->dimensions};
    case ROW_SIGNS:
        return (Numbers){model->signs, ROTATION_ROUNDS * model_window(model)};
    default:
        return (Numbers){model->centroids + (row - ROW_FIRST_CENTROID) * model->width,
                         model->width};
    }
}

static icepin_status write_row(ParquetWriter *writer, Model *model, size_t row, Vector *batch,
                               icepin_error *error) {
    Vector *names = &batch->children[0], *lists = &batch->children[1];
    Numbers numbers = numbers_of(model, row);
    vector_clear(batch);
    TRY(vector_append_value(
        names, (Value){.bytes = slice_of(row_names[MIN(row, ROW_FIRST_CENTROID)])}, 1, error));
    TRY(buffer_append(&lists->children->values, numbers.items, numbers.count * sizeof(float),
                      error));
    TRY(vector_commit(lists->children, NULL, numbers.count, error));
    TRY(vector_commit_list(lists, error));
    TRY(vector_commit_one(batch, error));
    return parquet_writer_write(writer, batch, error);
}

icepin_status model_write(const Model *model, const IndexFolder *folder, Arena *arena,
                          WrittenFile *out, icepin_error *error) {
    SCOPED(vector_free) Vector batch = {0};
    SCOPED(index_file_free) IndexFile file = {0};
    WriterColumn columns[] = {
        {.no_page_bounds = true},
        {.encoding = WRITER_ENCODING_PLAIN, .uncompressed = true, .no_page_bounds = true}};
    Model own = *model;
    TRY(vector_bind(&batch, &schema, arena->allocator, error));
    TRY(index_file_start(&file, folder, "model", &schema, &(WriterOptions){.columns = columns},
                         arena, error));
    for (size_t row = 0; row < ROW_FIRST_CENTROID + model->list_count; row++)
        TRY(write_row(file.writer, &own, row, &batch, error));
    return index_file_finish(&file, NULL, 0, out, error);
}

typedef struct ModelReader {
    ModelFile file;
    Metric metric;
    uint64_t size;
    Arena *arena;
    Model *model;
} ModelReader;

static icepin_status damaged(icepin_error *error) {
    return FAIL(error, ICEPIN_CORRUPT, "it is not the model file of a vector index");
}

static icepin_status make_room(const ModelReader *reader, size_t dimensions, icepin_error *error) {
    Model *model = reader->model;
    model->dimensions = dimensions;
    model->width = round_up(dimensions, WIDTH_STEP);
    if (dimensions == 0 || dimensions > MOST_DIMENSIONS ||
        model->list_count * model->width > reader->size)
        return damaged(error);
    TRY(ARENA_NEW(reader->arena, model->mean, dimensions, error));
    TRY(ARENA_NEW(reader->arena, model->signs, ROTATION_ROUNDS * model_window(model), error));
    return ARENA_NEW(reader->arena, model->centroids, model->list_count * model->width, error);
}

static icepin_status read_rows(void *state, const Vector *batch, uint64_t first_row,
                               icepin_error *error) {
    const ModelReader *reader = state;
    const Vector *lists = &batch->children[1];
    for (size_t i = 0; i < batch->length; i++) {
        const float *stored =
            BUFFER_ITEMS(&lists->children->values, float) + vector_offsets(lists)[i];
        if (first_row + i == ROW_MEAN)
            TRY(make_room(reader, embedding_length(lists, i), error));
        Numbers numbers = numbers_of(reader->model, first_row + i);
        if (numbers.count != embedding_length(lists, i) ||
            !isfinite(kernels()->square(stored, numbers.count)))
            return damaged(error);
        memcpy(numbers.items, stored, numbers.count * sizeof(float));
    }
    return ICEPIN_OK;
}

static icepin_status read_source(ModelReader *reader, Source *source, icepin_error *error) {
    Columns columns;
    uint64_t rows;
    TRY(source->format->count_rows(source, &rows, error));
    if (rows <= ROW_FIRST_CENTROID || rows > ROW_FIRST_CENTROID + MOST_LISTS)
        return damaged(error);
    TRY(ARENA_NEW(reader->arena, reader->model, 1, error));
    *reader->model = (Model){reader->metric, .list_count = rows - ROW_FIRST_CENTROID};
    reader->size = source_input(source)->size;
    TRY(columns_named(&schema, NULL, 0, reader->arena, &columns, error));
    TRY(source_read_all(source, columns, read_rows, reader, error));
    return model_index(reader->model, reader->arena, error);
}

static icepin_status load(void *state, Arena *arena, void **value, icepin_error *error) {
    ModelReader *reader = state;
    SCOPED(source_close) Source source = {0};
    Io io = {reader->file.io.context, reader->file.io.counters, true, .is_sealed = true,
             .tail_bytes = INDEX_TAIL_BYTES};
    reader->arena = arena;
    TRY(source_open(&source, io, reader->file.location, CONTENT_PARQUET, error));
    TRY(error_in(read_source(reader, &source, error), reader->file.location, error));
    *value = reader->model;
    return ICEPIN_OK;
}

icepin_status model_read(ModelFile file, Metric metric, Arena *arena, const Model **out,
                         icepin_error *error) {
    void *model;
    TRY(load(&(ModelReader){file, metric}, arena, &model, error));
    *out = model;
    return ICEPIN_OK;
}

icepin_status model_pin(ModelFile file, Metric metric, CacheEntry **pin, const Model **out,
                        icepin_error *error) {
    TRY(cache_pin(&file.io.context->cache, (CacheKey){load, file.location, .part = metric},
                  &(ModelReader){file, metric}, pin, error));
    *out = cache_value(*pin);
    return ICEPIN_OK;
}
