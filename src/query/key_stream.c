#include "query/key_stream.h"

#include <inttypes.h>
#include <math.h>

#include "base/context.h"
#include "column/arrow_import.h"
#include "column/arrow_stream.h"
#include "column/convert.h"
#include "column/key.h"
#include "column/meaning.h"

typedef struct KeyReader {
    const KeyStream *source;
    Arena *kept;
    Arena arena;
    Field schema;
    ArrowLayout layout;
    Columns columns;
    Vector batch;
    Buffer values;
    size_t key_count;
} KeyReader;

static icepin_status find_columns(KeyReader *reader, icepin_error *error) {
    struct ArrowSchema schema;
    const char **names;
    int code = reader->source->stream->get_schema(reader->source->stream, &schema);
    if (code != 0)
        return icepin_stream_error(reader->source->stream, code, error);
    icepin_status status =
        arrow_import_schema(&schema, &reader->arena, &reader->schema, &reader->layout, error);
    schema.release(&schema);
    TRY(status);
    size_t count = reader->schema.type.kind == TYPE_STRUCT ? reader->schema.child_count : 0;
    if (count == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the stream has no columns");
    TRY(ARENA_NEW(&reader->arena, names, count, error));
    for (size_t i = 0; i < count; i++)
        names[i] = reader->schema.children[i].name;
    TRY(columns_named(reader->source->schema, names, count, reader->kept, &reader->columns, error));
    for (size_t i = 0; i < count; i++) {
        TRY(column_check_key(&reader->columns.items[i], error));
        TRY(meaning_check_key(&reader->schema.children[i], &reader->columns.items[i].field, error));
        if (type_is_nested(reader->schema.children[i].type))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "column '%s' is nested", names[i]);
    }
    return ICEPIN_OK;
}

icepin_status key_check_value(const Field *column, Value value, uint64_t row, icepin_error *error) {
    if (!value.is_null && (type_class(column->type) != CLASS_REAL || !isnan(value.real)))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "row %" PRIu64 ": the key '%s' is %s, which matches no row", row + 1, column->name,
                value.is_null ? "null" : "NaN");
}

static icepin_status take_batch(KeyReader *reader, const struct ArrowArray *array,
                                icepin_error *error) {
    TRY(vector_bind(&reader->batch, &reader->schema, reader->arena.allocator, error));
    TRY(arrow_import_rows(&reader->layout, array, 0, (size_t)array->length, &reader->batch, error));
    for (size_t row = 0; row < reader->batch.length; row++) {
        for (size_t i = 0; i < reader->columns.count; i++) {
            const Field *column = &reader->columns.items[i].field;
            Value value = vector_get(&reader->batch.children[i], row);
            TRY(error_in(value_convert(reader->schema.children[i].type, column->type,
                                       &reader->arena, &value, error),
                         column->name, error));
            if (reader->source->refuses_nulls)
                TRY(key_check_value(column, value, reader->key_count + row, error));
            TRY(value_keep(column->type, &value, &reader->arena, error));
            buffer_put(&reader->values, &value, sizeof value);
        }
    }
    reader->key_count += reader->batch.length;
    return buffer_status(&reader->values, error);
}

static icepin_status read_keys(KeyReader *reader, icepin_error *error) {
    TRY(find_columns(reader, error));
    for (struct ArrowArray array;;) {
        TRY(context_check_cancelled(reader->source->context, error));
        int code = reader->source->stream->get_next(reader->source->stream, &array);
        if (code != 0)
            return icepin_stream_error(reader->source->stream, code, error);
        if (!array.release)
            break;
        icepin_status status = take_batch(reader, &array, error);
        array.release(&array);
        TRY(status);
    }
    return ICEPIN_OK;
}

icepin_status key_stream_read(const KeyStream *source, Arena *arena, KeySet *out,
                              icepin_error *error) {
    KeyReader reader = {source, arena, {arena->allocator}, .values.allocator = arena->allocator};
    icepin_status status = read_keys(&reader, error);
    if (status == ICEPIN_OK)
        status = key_set_make(reader.columns, BUFFER_ITEMS(&reader.values, Value), reader.key_count,
                              arena, out, error);
    vector_free(&reader.batch);
    buffer_free(&reader.values);
    arena_free(&reader.arena);
    return error_in(status, "the keys", error);
}

static icepin_status list_unmatched(const KeySet *keys, Vector *out, icepin_error *error) {
    for (size_t i = 0; i < keys->distinct.count; i++) {
        if (keys->found[i])
            continue;
        Slice key = interner_get(&keys->distinct, i);
        for (size_t j = 0; j < keys->columns.count; j++)
            TRY(key_take(&key, &out->children[j], error));
        TRY(vector_commit(out, NULL, 1, error));
    }
    return ICEPIN_OK;
}

icepin_status key_stream_of_unmatched(icepin_context *context, const KeySet *keys,
                                      struct ArrowArrayStream *out, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &context->allocator};
    Field schema;
    SCOPED(vector_free) Vector rows = {0};
    TRY(columns_schema(keys->columns, &arena, &schema, error));
    for (size_t i = 0; i < schema.child_count; i++)
        schema.children[i].required = false;
    TRY(vector_bind(&rows, &schema, arena.allocator, error));
    TRY(list_unmatched(keys, &rows, error));
    return arrow_stream_of_vector(context, &rows, out, error);
}
