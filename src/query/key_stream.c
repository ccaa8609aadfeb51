#include "query/key_stream.h"

#include <inttypes.h>
#include <math.h>

#include "base/context.h"
#include "column/arrow_import.h"
#include "column/arrow_stream.h"
#include "column/convert.h"
#include "column/key.h"
#include "column/meaning.h"
#include "expr/operand.h"

typedef struct KeyReader {
    const KeyStream *source;
    Arena *kept;
    Arena arena;
    Field schema;
    ArrowLayout layout;
    Columns columns;
    Columns key_columns; /* The same, with the types of their keys. */
    Vector batch;
    Buffer values;
    size_t key_count;
} KeyReader;

static icepin_status find_columns(KeyReader *reader, icepin_error *error) {
    const char **names;
    TRY(arrow_import_stream_schema(reader->source->stream, &reader->arena, &reader->schema,
                                   &reader->layout, error));
    size_t count = reader->schema.type.kind == TYPE_STRUCT ? reader->schema.child_count : 0;
    if (count == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the stream has no columns");
    TRY(ARENA_NEW(&reader->arena, names, count, error));
    for (size_t i = 0; i < count; i++)
        names[i] = reader->schema.children[i].name;
    TRY(key_columns_named(reader->source->schema, names, count, reader->kept, &reader->columns,
                          error));
    TRY(columns_as_keys(reader->columns, &reader->arena, &reader->key_columns, error));
    for (size_t i = 0; i < count; i++) {
        TRY(meaning_check_key(&reader->schema.children[i], &reader->key_columns.items[i].field,
                              error));
        if (type_is_nested(reader->schema.children[i].type))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "column '%s' is nested; give one value in each row", names[i]);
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

static icepin_status take_batch(KeyReader *reader, icepin_error *error) {
    for (size_t row = 0; row < reader->batch.length; row++) {
        for (size_t i = 0; i < reader->columns.count; i++) {
            const Field *column = &reader->key_columns.items[i].field;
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
    TRY(vector_bind(&reader->batch, &reader->schema, reader->arena.allocator, error));
    do {
        TRY(context_check_cancelled(reader->source->context, error));
        TRY(arrow_import_next(reader->source->stream, &reader->layout, &reader->batch, error));
        TRY(take_batch(reader, error));
    } while (reader->batch.length > 0);
    return ICEPIN_OK;
}

static icepin_status make_set(KeyReader *reader, KeySet *out, icepin_error *error) {
    Columns columns = reader->columns;
    Value *values = BUFFER_ITEMS(&reader->values, Value);
    size_t count = BUFFER_COUNT(&reader->values, Value);
    if (reader->source->ignores_case)
        TRY(operands_ignore_case(&columns, reader->kept, error));
    TRY(key_set_make(columns, values, reader->key_count, reader->kept, out, error));
    if (!columns_have_lower(columns))
        return ICEPIN_OK;
    arena_adopt(reader->kept, &reader->arena); /* It has the bytes of the values. */
    out->spelled_columns = reader->columns;
    return ARENA_COPY(reader->kept, out->spelled, values, count, error);
}

icepin_status key_stream_read(const KeyStream *source, Arena *arena, KeySet *out,
                              icepin_error *error) {
    KeyReader reader = {source, arena, {arena->allocator}, .values.allocator = arena->allocator};
    icepin_status status = read_keys(&reader, error);
    if (status == ICEPIN_OK)
        status = make_set(&reader, out, error);
    vector_free(&reader.batch);
    buffer_free(&reader.values);
    arena_free(&reader.arena);
    return error_in(status, "the keys", error);
}

/* Fills `out` with the distinct keys, each as it was first given. */
static icepin_status list_keys(const KeySet *keys, bool only_unmatched, Arena *arena, Vector *out,
                               icepin_error *error) {
    Columns columns = keys->spelled ? keys->spelled_columns : keys->columns;
    Field *schema;
    TRY(ARENA_NEW(arena, schema, 1, error));
    TRY(columns_as_keys(columns, arena, &columns, error));
    TRY(columns_schema(columns, arena, schema, error));
    for (size_t i = 0; i < columns.count; i++)
        schema->children[i].required = false;
    TRY(vector_bind(out, schema, arena->allocator, error));
    for (size_t i = 0; i < keys->distinct.count; i++) {
        if (only_unmatched && keys->found[i])
            continue;
        Slice key = interner_get(&keys->distinct, i);
        for (size_t j = 0; j < columns.count; j++)
            TRY(keys->spelled ? vector_append_value(
                                    &out->children[j],
                                    keys->spelled[keys->first[i] * columns.count + j], 1, error)
                              : key_take(&key, &out->children[j], error));
        TRY(vector_commit(out, NULL, 1, error));
    }
    return ICEPIN_OK;
}

icepin_status key_set_ignore_case(const KeySet *keys, Arena *arena, KeySet *out,
                                  icepin_error *error) {
    SCOPED(arena_free) Arena scratch = {.allocator = arena->allocator};
    SCOPED(vector_free) Vector rows = {0};
    Columns columns = keys->columns;
    Value *values;
    TRY(list_keys(keys, false, &scratch, &rows, error));
    TRY(ARENA_NEW(&scratch, values, rows.length * columns.count, error));
    for (size_t i = 0; i < rows.length * columns.count; i++)
        values[i] = vector_get(&rows.children[i % columns.count], i / columns.count);
    TRY(operands_ignore_case(&columns, arena, error));
    return key_set_make(columns, values, rows.length, arena, out, error);
}

icepin_status key_stream_of_unmatched(icepin_context *context, const KeySet *keys,
                                      struct ArrowArrayStream *out, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &context->allocator};
    SCOPED(vector_free) Vector rows = {0};
    TRY(list_keys(keys, true, &arena, &rows, error));
    return arrow_stream_of_vector(context, &rows, out, error);
}
