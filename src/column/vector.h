/* A column of values in Arrow's layout, in buffers that grow and are reused. A batch of rows is a
 * vector of a struct.
 *
 * Unlike in Arrow, a boolean takes a byte until it is exported. Where a struct is null its children
 * are null too, even required ones, so a child can be read without its parents. The bytes of a
 * null value are zero or empty. */
#ifndef ICEPIN_COLUMN_VECTOR_H
#define ICEPIN_COLUMN_VECTOR_H

#include "column/field.h"

typedef struct Vector {
    const Field *field;
    size_t length;
    size_t null_count;
    Buffer validity; /* A bit per value, kept only while null_count is not 0. */
    Buffer offsets;  /* length + 1 of int32_t from 0, for strings, binaries, lists and maps. */
    Buffer values;
    bool has_views;          /* Only on the way to Arrow: see string_view.h. */
    struct Vector *children; /* One for each child of the field. */
    size_t child_capacity;
} Vector;

/* Makes a zeroed or used vector an empty one of `field`, keeping the memory that it has. The field
 * must last while the vector is used, but need not for vector_free or another vector_bind. */
MUST_CHECK icepin_status vector_bind(Vector *vector, const Field *field, const Allocator *allocator,
                                     icepin_error *error);
void vector_clear(Vector *vector);
void vector_free(Vector *vector);

/* Exchanges the content of two vectors, without their fields and their children. */
void vector_swap_buffers(Vector *a, Vector *b);

/* The same with their children, for two vectors of one shape. */
void vector_swap(Vector *a, Vector *b);

/* Makes a copy that lasts as long as `arena`. It has no field, and serves only as a `source`. */
MUST_CHECK icepin_status vector_freeze(const Vector *vector, Arena *arena, Vector *out,
                                       icepin_error *error);

/* buffer_presize for all its buffers. */
void vector_presize(Vector *vector, size_t done, size_t total);

/* Drops the rows from `length` on. */
void vector_truncate(Vector *vector, size_t length);

/* The memory that the content takes. */
size_t vector_bytes(const Vector *vector);

static inline const int32_t *vector_offsets(const Vector *vector) {
    return BUFFER_ITEMS(&vector->offsets, const int32_t);
}

static inline bool vector_is_null(const Vector *vector, size_t row) {
    return vector->null_count > 0 && !bit_get(vector->validity.data, row);
}

/* Of a string or a binary. */
static inline Slice vector_slice(const Vector *vector, size_t row) {
    const int32_t *offsets = vector_offsets(vector);
    return (Slice){vector->values.data + offsets[row], (size_t)(offsets[row + 1] - offsets[row])};
}

/* Of a primitive type. Bytes are on loan until the vector changes. */
static inline Value vector_get(const Vector *vector, size_t row) {
    Type type = vector->field->type;
    if (vector_is_null(vector, row))
        return NULL_VALUE;
    if (type_is_variable(type))
        return (Value){.bytes = vector_slice(vector, row)};
    return value_load(type, vector->values.data + row * type_width(type));
}

/* After a failure of any function that appends, the vector must be cleared or bound again. */

MUST_CHECK icepin_status vector_append_nulls(Vector *vector, size_t count, icepin_error *error);

/* Appends a primitive value, or a null of any type, `count` times. */
MUST_CHECK icepin_status vector_append_value(Vector *vector, Value value, size_t count,
                                             icepin_error *error);

/* `source` is another vector of the same shape. */
MUST_CHECK icepin_status vector_append_range(Vector *vector, const Vector *source, size_t start,
                                             size_t count, icepin_error *error);
MUST_CHECK icepin_status vector_append_rows(Vector *vector, const Vector *source,
                                            const uint32_t *rows, size_t count,
                                            icepin_error *error);

/* Adds the rows of a nested vector, whose children have had theirs appended already. */
MUST_CHECK icepin_status vector_append_shape(Vector *vector, const Vector *source, size_t start,
                                             size_t count, icepin_error *error);

/* For those who fill the buffers or the children themselves: adds `count` rows to the length. They
 * are null where `present` has a zero byte, and none is if `present` is NULL. */
MUST_CHECK icepin_status vector_commit(Vector *vector, const uint8_t *present, size_t count,
                                       icepin_error *error);

/* The same for one row that is not null. */
static inline MUST_CHECK icepin_status vector_commit_one(Vector *vector, icepin_error *error) {
    if (vector->null_count > 0) {
        TRY(buffer_resize(&vector->validity, bitmap_bytes(vector->length + 1), error));
        bit_put(vector->validity.data, vector->length, true);
    }
    vector->length++;
    return ICEPIN_OK;
}

/* Ends one list or map, whose elements have been appended to its child. */
MUST_CHECK icepin_status vector_commit_list(Vector *vector, icepin_error *error);

/* Fails if `end` is more than an offset can hold. */
MUST_CHECK icepin_status vector_check_offset(const Vector *vector, size_t end, icepin_error *error);

#endif
