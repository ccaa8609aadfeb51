/* A value is a byte that tells whether it is there, its size if that varies, and its content. */
#include "column/packed_row.h"

static void put_value(Buffer *bytes, const Vector *vector, size_t row) {
    Type type = vector->field->type;
    buffer_put_byte(bytes, !vector_is_null(vector, row));
    if (vector_is_null(vector, row))
        return;
    if (!type_is_variable(type) && !type_is_repeated(type)) {
        if (type.kind == TYPE_STRUCT)
            packed_row_put(bytes, vector->children, vector->field->child_count, row);
        else
            buffer_put(bytes, vector->values.data + row * type_width(type), type_width(type));
        return;
    }
    const int32_t *offset = vector_offsets(vector) + row;
    uint32_t size = (uint32_t)(offset[1] - offset[0]);
    buffer_put(bytes, &size, sizeof size);
    if (type_is_variable(type) && size > 0)
        buffer_put(bytes, vector_slice(vector, row).data, size);
    for (size_t i = 0; type_is_repeated(type) && i < size; i++)
        put_value(bytes, vector->children, (size_t)offset[0] + i);
}

void packed_row_put(Buffer *bytes, const Vector *columns, size_t column_count, size_t row) {
    for (size_t i = 0; i < column_count; i++)
        put_value(bytes, &columns[i], row);
}

static icepin_status take_value(const uint8_t **at, Vector *vector, icepin_error *error) {
    Type type = vector->field->type;
    if (!*(*at)++)
        return vector_append_nulls(vector, 1, error);
    if (!type_is_variable(type) && !type_is_repeated(type)) {
        TRY(buffer_append(&vector->values, *at, type_width(type), error));
        *at += type_width(type);
        TRY(packed_row_take(at, vector->children, vector->field->child_count, error));
        return vector_commit(vector, NULL, 1, error);
    }
    uint32_t size = load_u32(*at);
    *at += sizeof size;
    if (type_is_variable(type)) {
        *at += size;
        return vector_append_value(vector, (Value){.bytes = {*at - size, size}}, 1, error);
    }
    for (size_t i = 0; i < size; i++)
        TRY(take_value(at, vector->children, error));
    return vector_commit_list(vector, error);
}

icepin_status packed_row_take(const uint8_t **at, Vector *columns, size_t column_count,
                              icepin_error *error) {
    for (size_t i = 0; i < column_count; i++)
        TRY(take_value(at, &columns[i], error));
    return ICEPIN_OK;
}
