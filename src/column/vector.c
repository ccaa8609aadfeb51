#include "column/vector.h"

#include "base/bitmap.h"
#include "base/cpu.h"

static bool has_offsets(Type type) {
    return type_is_variable(type) || type_is_repeated(type);
}

static void clear_own(Vector *vector) {
    vector->length = 0;
    vector->null_count = 0;
    vector->has_views = false;
    buffer_clear(&vector->validity);
    buffer_clear(&vector->values);
    buffer_clear(&vector->offsets);
    if (has_offsets(vector->field->type))
        buffer_put(&vector->offsets, &(int32_t){0}, sizeof(int32_t));
}

icepin_status vector_bind(Vector *vector, const Field *field, const Allocator *allocator,
                          icepin_error *error) {
    vector->field = field;
    vector->validity.allocator = vector->offsets.allocator = vector->values.allocator = allocator;
    clear_own(vector);
    TRY(buffer_status(&vector->offsets, error));
    if (field->child_count > vector->child_capacity) {
        Vector *children;
        TRY(MEMORY_NEW(allocator, children, field->child_count, error));
        if (vector->children)
            memcpy(children, vector->children, vector->child_capacity * sizeof *children);
        memory_release(allocator, vector->children);
        vector->children = children;
        vector->child_capacity = field->child_count;
    }
    for (size_t i = 0; i < field->child_count; i++)
        TRY(vector_bind(&vector->children[i], &field->children[i], allocator, error));
    return ICEPIN_OK;
}

void vector_clear(Vector *vector) {
    clear_own(vector);
    for (size_t i = 0; i < vector->field->child_count; i++)
        vector_clear(&vector->children[i]);
}

void vector_free(Vector *vector) {
    for (size_t i = 0; i < vector->child_capacity; i++)
        vector_free(&vector->children[i]);
    memory_release(vector->values.allocator, vector->children);
    buffer_free(&vector->validity);
    buffer_free(&vector->offsets);
    buffer_free(&vector->values);
    *vector = (Vector){0};
}

void vector_swap_buffers(Vector *a, Vector *b) {
    size_t length = a->length, null_count = a->null_count;
    bool has_views = a->has_views;
    a->has_views = b->has_views;
    b->has_views = has_views;
    a->length = b->length;
    a->null_count = b->null_count;
    b->length = length;
    b->null_count = null_count;
    buffer_swap(&a->validity, &b->validity);
    buffer_swap(&a->offsets, &b->offsets);
    buffer_swap(&a->values, &b->values);
}

void vector_swap(Vector *a, Vector *b) {
    vector_swap_buffers(a, b);
    for (size_t i = 0; i < a->field->child_count; i++)
        vector_swap(&a->children[i], &b->children[i]);
}

icepin_status vector_freeze(const Vector *vector, Arena *arena, Vector *out, icepin_error *error) {
    *out = (Vector){.length = vector->length, .null_count = vector->null_count};
    const Buffer *from[] = {&vector->validity, &vector->offsets, &vector->values};
    Buffer *to[] = {&out->validity, &out->offsets, &out->values};
    for (size_t i = 0; i < COUNT_OF(from); i++) {
        to[i]->size = from[i]->size;
        if (from[i]->data)
            TRY(ARENA_COPY(arena, to[i]->data, from[i]->data, from[i]->size + BUFFER_SLACK, error));
    }
    TRY(ARENA_NEW(arena, out->children, vector->field->child_count, error));
    for (size_t i = 0; i < vector->field->child_count; i++)
        TRY(vector_freeze(&vector->children[i], arena, &out->children[i], error));
    return ICEPIN_OK;
}

void vector_presize(Vector *vector, size_t done, size_t total) {
    buffer_presize(&vector->validity, done, total);
    buffer_presize(&vector->offsets, done, total);
    buffer_presize(&vector->values, done, total);
    for (size_t i = 0; i < vector->field->child_count; i++)
        vector_presize(&vector->children[i], done, total);
}

void vector_truncate(Vector *vector, size_t length) {
    Type type = vector->field->type;
    size_t inner = has_offsets(type) ? (size_t)vector_offsets(vector)[length] : length;
    vector->length = length;
    if (vector->null_count > 0)
        vector->null_count = length - bitmap_count(vector->validity.data, length);
    vector->validity.size = vector->null_count > 0 ? bitmap_bytes(length) : 0;
    vector->offsets.size = has_offsets(type) ? (length + 1) * sizeof(int32_t) : 0;
    vector->values.size = type_is_variable(type) ? inner : length * type_width(type);
    for (size_t i = 0; i < vector->field->child_count; i++)
        vector_truncate(&vector->children[i], inner);
}

size_t vector_bytes(const Vector *vector) {
    size_t bytes = vector->validity.size + vector->offsets.size + vector->values.size;
    for (size_t i = 0; i < vector->field->child_count; i++)
        bytes += vector_bytes(&vector->children[i]);
    return bytes;
}

icepin_status vector_check_offset(const Vector *vector, size_t end, icepin_error *error) {
    if (end > INT32_MAX)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "column '%s' has over 2 GiB, or 2^31 elements, in one batch of rows",
                    vector->field->name);
    return ICEPIN_OK;
}

/* Makes room for `count` more bits, and starts keeping the bitmap if it was not kept. */
static icepin_status extend_validity(Vector *vector, size_t count, icepin_error *error) {
    TRY(buffer_resize(&vector->validity, bitmap_bytes(vector->length + count), error));
    if (vector->null_count == 0)
        bitmap_fill(vector->validity.data, 0, vector->length, true);
    return ICEPIN_OK;
}

icepin_status vector_commit(Vector *vector, const uint8_t *present, size_t count,
                            icepin_error *error) {
    size_t nulls = 0;
    if (present)
        for (size_t i = 0; i < count; i++)
            nulls += !present[i];
    if (nulls > 0 || vector->null_count > 0) {
        TRY(extend_validity(vector, count, error));
        if (nulls > 0)
            bitmap_from_bytes(vector->validity.data, vector->length, present, count);
        else
            bitmap_fill(vector->validity.data, vector->length, count, true);
    }
    vector->null_count += nulls;
    vector->length += count;
    return ICEPIN_OK;
}

/* Adds `count` offsets that step by `step` from `start`. */
static icepin_status append_offsets(Vector *vector, size_t start, size_t step, size_t count,
                                    icepin_error *error) {
    TRY(vector_check_offset(vector, start + step * count, error));
    TRY(buffer_resize(&vector->offsets, (vector->length + count + 1) * sizeof(int32_t), error));
    int32_t *offsets = BUFFER_ITEMS(&vector->offsets, int32_t) + vector->length;
    for (size_t i = 1; i <= count; i++)
        offsets[i] = (int32_t)(start + i * step);
    return ICEPIN_OK;
}

icepin_status vector_commit_list(Vector *vector, icepin_error *error) {
    TRY(append_offsets(vector, vector->children[0].length, 0, 1, error));
    return vector_commit(vector, NULL, 1, error);
}

icepin_status vector_append_nulls(Vector *vector, size_t count, icepin_error *error) {
    Type type = vector->field->type;
    if (has_offsets(type)) {
        TRY(append_offsets(vector, (size_t)vector_offsets(vector)[vector->length], 0, count,
                           error));
    } else if (type.kind == TYPE_STRUCT) {
        for (size_t i = 0; i < vector->field->child_count; i++)
            TRY(vector_append_nulls(&vector->children[i], count, error));
    } else {
        size_t size = count * type_width(type);
        if (type.kind == TYPE_FIXED)
            TRY(vector_check_offset(vector, vector->values.size + size, error));
        TRY(buffer_reserve(&vector->values, size, error));
        memset(buffer_end(&vector->values), 0, size);
        vector->values.size += size;
    }
    TRY(extend_validity(vector, count, error));
    bitmap_fill(vector->validity.data, vector->length, count, false);
    vector->null_count += count;
    vector->length += count;
    return ICEPIN_OK;
}

icepin_status vector_append_value(Vector *vector, Value value, size_t count, icepin_error *error) {
    if (value.is_null)
        return vector_append_nulls(vector, count, error);
    Type type = vector->field->type;
    size_t width = type_is_variable(type) ? value.bytes.size : type_width(type),
           size = width * count;
    if (type_is_variable(type))
        TRY(append_offsets(vector, vector->values.size, width, count, error));
    TRY(buffer_reserve(&vector->values, size, error));
    uint8_t *first = buffer_end(&vector->values);
    if (size > 0 && type_is_variable(type))
        memcpy(first, value.bytes.data, width);
    else if (size > 0)
        value_store(type, value, first);
    for (size_t done = width; done < size; done *= 2)
        memcpy(first + done, first, MIN(done, size - done));
    vector->values.size += size;
    return vector_commit(vector, NULL, count, error);
}

/* Commits the rows of `source` that `rows` names, or if it is NULL those from `start`. */
static icepin_status commit_like(Vector *vector, const Vector *source, const uint32_t *rows,
                                 size_t start, size_t count, icepin_error *error) {
    if (source->null_count == 0)
        return vector_commit(vector, NULL, count, error);
    uint8_t present[512];
    for (size_t done = 0; done < count; done += sizeof present) {
        size_t step = MIN(count - done, sizeof present);
        for (size_t i = 0; i < step; i++)
            present[i] = bit_get(source->validity.data, rows ? rows[done + i] : start + done + i);
        TRY(vector_commit(vector, present, step, error));
    }
    return ICEPIN_OK;
}

icepin_status vector_append_shape(Vector *vector, const Vector *source, size_t start, size_t count,
                                  icepin_error *error) {
    if (has_offsets(vector->field->type)) {
        const int32_t *from = vector_offsets(source) + start;
        int32_t base = vector_offsets(vector)[vector->length];
        TRY(vector_check_offset(vector, (size_t)base + (size_t)(from[count] - from[0]), error));
        TRY(buffer_resize(&vector->offsets, (vector->length + count + 1) * sizeof(int32_t), error));
        int32_t *to = BUFFER_ITEMS(&vector->offsets, int32_t) + vector->length;
        for (size_t i = 1; i <= count; i++)
            to[i] = base + (from[i] - from[0]);
    }
    return commit_like(vector, source, NULL, start, count, error);
}

icepin_status vector_append_range(Vector *vector, const Vector *source, size_t start, size_t count,
                                  icepin_error *error) {
    Type type = vector->field->type;
    if (count == 0)
        return ICEPIN_OK;
    /* What the rows take: of the children's rows if they are nested, and otherwise of the bytes. */
    size_t width = type.kind == TYPE_STRUCT ? 1 : type_width(type), first = start * width,
           size = count * width;
    if (has_offsets(type)) {
        first = (size_t)vector_offsets(source)[start];
        size = (size_t)vector_offsets(source)[start + count] - first;
    }
    for (size_t i = 0; i < vector->field->child_count; i++)
        TRY(vector_append_range(&vector->children[i], &source->children[i], first, size, error));
    if (!type_is_nested(type) && size > 0)
        TRY(buffer_append(&vector->values, source->values.data + first, size, error));
    return vector_append_shape(vector, source, start, count, error);
}

ALWAYS_INLINE void gather(uint8_t *to, const uint8_t *from, const uint32_t *rows, size_t count,
                          size_t width) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, from + rows[i] * width, width);
}

static icepin_status gather_fixed(Vector *vector, const Vector *source, const uint32_t *rows,
                                  size_t count, icepin_error *error) {
    size_t width = type_width(vector->field->type);
    TRY(buffer_reserve(&vector->values, count * width, error));
    uint8_t *to = buffer_end(&vector->values);
    vector->values.size += count * width;
    switch (width) {
    case 0:
        break;
    case 1:
        gather(to, source->values.data, rows, count, 1);
        break;
    case 4:
        gather(to, source->values.data, rows, count, 4);
        break;
    case 8:
        gather(to, source->values.data, rows, count, 8);
        break;
    case 16:
        gather(to, source->values.data, rows, count, 16);
        break;
    default:
        gather(to, source->values.data, rows, count, width);
    }
    return ICEPIN_OK;
}

static icepin_status gather_variable(Vector *vector, const Vector *source, const uint32_t *rows,
                                     size_t count, icepin_error *error) {
    const int32_t *from = vector_offsets(source);
    size_t end = vector->values.size;
    TRY(buffer_resize(&vector->offsets, (vector->length + count + 1) * sizeof(int32_t), error));
    int32_t *to = BUFFER_ITEMS(&vector->offsets, int32_t) + vector->length;
    for (size_t i = 0; i < count; i++) {
        end += (size_t)(from[rows[i] + 1] - from[rows[i]]);
        to[i + 1] = (int32_t)end;
    }
    TRY(vector_check_offset(vector, end, error));
    TRY(buffer_resize(&vector->values, end, error));
    uint8_t *bytes = vector->values.data;
    for (size_t i = 0; source->values.data && i < count; i++)
        buffer_copy_short(bytes + to[i], source->values.data + from[rows[i]],
                          (size_t)(to[i + 1] - to[i]));
    return ICEPIN_OK;
}

icepin_status vector_append_rows(Vector *vector, const Vector *source, const uint32_t *rows,
                                 size_t count, icepin_error *error) {
    Type type = vector->field->type;
    if (type_is_repeated(type)) {
        for (size_t start = 0, end = 1; start < count; start = end++) {
            while (end < count && rows[end] == rows[end - 1] + 1)
                end++;
            TRY(vector_append_range(vector, source, rows[start], end - start, error));
        }
        return ICEPIN_OK;
    }
    for (size_t i = 0; i < vector->field->child_count; i++)
        TRY(vector_append_rows(&vector->children[i], &source->children[i], rows, count, error));
    TRY((type_is_variable(type) ? gather_variable : gather_fixed)(vector, source, rows, count,
                                                                  error));
    return commit_like(vector, source, rows, 0, count, error);
}
