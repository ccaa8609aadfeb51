#include "search/queries.h"

#include <math.h>

#include "column/arrow_import.h"
#include "index/vectors/model.h"

static icepin_status refuse_query(const Near *near, size_t number, Flaw flaw, icepin_error *error) {
    return near->is_batch ? FAIL(error, ICEPIN_INVALID_ARGUMENT, "the query in row %zu %s",
                                 number + 1, flaw_text(flaw))
                          : FAIL(error, ICEPIN_INVALID_ARGUMENT, "the query %s", flaw_text(flaw));
}

static icepin_status check_size(const Near *near, icepin_error *error) {
    if (near->dimensions == 0 || near->dimensions > MOST_DIMENSIONS)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a query has from 1 to %d numbers, and not %zu",
                    MOST_DIMENSIONS, near->dimensions);
    return near->count <= MOST_SEARCH_LIMIT
               ? ICEPIN_OK
               : FAIL(error, ICEPIN_INVALID_ARGUMENT, "a batch has at most %d queries",
                      MOST_SEARCH_LIMIT);
}

typedef struct QueryReader {
    struct ArrowArrayStream *stream;
    Near *near;
    Arena arena;
    Field schema;
    ArrowLayout layout;
    size_t place; /* Of the column. */
    Vector batch;
    Buffer numbers;
} QueryReader;

static void query_reader_free(QueryReader *reader) {
    vector_free(&reader->batch);
    buffer_free(&reader->numbers);
    arena_free(&reader->arena);
}

static bool is_list_of_numbers(const Field *field) {
    return field->type.kind == TYPE_LIST &&
           (field_holds_embeddings(field) || type_is_integer(field->children->type));
}

static icepin_status find_column(QueryReader *reader, const char *name, icepin_error *error) {
    TRY(arrow_import_stream_schema(reader->stream, &reader->arena, &reader->schema, &reader->layout,
                                   error));
    size_t lists = 0;
    for (size_t i = 0; reader->schema.type.kind == TYPE_STRUCT && i < reader->schema.child_count;
         i++) {
        if (!is_list_of_numbers(&reader->schema.children[i]))
            continue;
        reader->place = i;
        lists++;
        if (strcmp(reader->schema.children[i].name, name) == 0)
            return ICEPIN_OK;
    }
    if (lists == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the queries have no column that is a list of numbers");
    return lists == 1 ? ICEPIN_OK
                      : FAIL(error, ICEPIN_INVALID_ARGUMENT,
                             "the queries have %zu columns that are lists of numbers; rename the "
                             "one to use to '%s'",
                             lists, name);
}

static icepin_status take_query(QueryReader *reader, const Vector *lists, size_t row,
                                icepin_error *error) {
    Near *near = reader->near;
    size_t number = near->count++, length = embedding_length(lists, row);
    if (vector_is_null(lists, row))
        return refuse_query(near, number, FLAW_NULL, error);
    near->dimensions = number == 0 ? length : near->dimensions;
    if (length != near->dimensions)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the query in row %zu has %zu numbers, and the first has %zu", number + 1,
                    length, near->dimensions);
    TRY(check_size(near, error));
    TRY(buffer_resize(&reader->numbers, near->count * length * sizeof(float), error));
    Flaw flaw = embedding_read(METRIC_L2, lists, row, length,
                               BUFFER_ITEMS(&reader->numbers, float) + number * length);
    return flaw == FLAW_NOT_FINITE ? refuse_query(near, number, flaw, error) : ICEPIN_OK;
}

static icepin_status read_stream(icepin_context *context, struct ArrowArrayStream *stream,
                                 Arena *arena, Search *out, icepin_error *error) {
    SCOPED(query_reader_free)
    QueryReader reader = {
        stream, &out->near, {arena->allocator}, .numbers.allocator = arena->allocator};
    out->near.is_batch = true;
    TRY(find_column(&reader, out->column.field.name, error));
    TRY(vector_bind(&reader.batch, &reader.schema, arena->allocator, error));
    do {
        TRY(context_check_cancelled(context, error));
        TRY(arrow_import_next(stream, &reader.layout, &reader.batch, error));
        for (size_t row = 0; row < reader.batch.length; row++)
            TRY(take_query(&reader, &reader.batch.children[reader.place], row, error));
    } while (reader.batch.length > 0);
    size_t count;
    return BUFFER_KEEP(&reader.numbers, arena, out->near.numbers, count, error);
}

icepin_status queries_bind(icepin_context *context, const icepin_search *given, Arena *arena,
                           Search *out, icepin_error *error) {
    Near *near = &out->near;
    TRY(embeddings_check_column(&out->column, error));
    if (given->language)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a language is only for a search for words");
    if (!(given->recall >= 0 && given->recall <= 1))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a recall lies between 0 and 1, and %g does not", given->recall);
    unsigned percent =
        given->recall == 0 ? USUAL_RECALL : (unsigned)MAX(ceil(given->recall * 100 - 1e-6), 1);
    near->recall = given->exact || percent > MOST_RECALL ? 0 : percent;
    near->has_metric = given->metric != NULL;
    if (given->metric)
        TRY(metric_find(slice_of(given->metric), &near->metric, error));
    if (given->near_from)
        return read_stream(context, given->near_from, arena, out, error);
    near->dimensions = given->dimensions;
    near->count = MAX(given->query_count, 1);
    near->is_batch = given->query_count > 0;
    TRY(check_size(near, error));
    return ARENA_COPY(arena, near->numbers, given->near, near->count * near->dimensions, error);
}

icepin_status queries_prepare(const Near *given, Metric metric, Arena *arena, Near *out,
                              icepin_error *error) {
    size_t dimensions = given->dimensions;
    float *numbers;
    TRY(ARENA_NEW(arena, numbers, given->count * dimensions, error));
    for (size_t i = 0; i < given->count; i++) {
        Flaw flaw = embedding_prepare(metric, given->numbers + i * dimensions, dimensions,
                                      numbers + i * dimensions);
        if (flaw != FLAW_NONE)
            return refuse_query(given, i, flaw, error);
    }
    *out = *given;
    out->numbers = numbers;
    out->metric = metric;
    return ICEPIN_OK;
}
