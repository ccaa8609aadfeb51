#include "column/key.h"

enum { ESCAPED_ZERO = 0xFF };

static bool is_int64(Type type) {
    return type_class(type) == CLASS_INTEGER && type_width(type) == 8;
}

void key_words(const Vector *vector, size_t start, size_t count, uint64_t *out, size_t stride) {
    Type type = vector->field->type;
    size_t width = type_width(type);
    const uint8_t *values = vector->values.data + start * width;
    if (is_int64(type))
        for (size_t i = 0; i < count; i++)
            out[i * stride] = load_u64(values + i * 8) ^ SIGN_BIT;
    else
        for (size_t i = 0; i < count; i++)
            out[i * stride] = key_word(type, value_load(type, values + i * width));
}

icepin_status key_append_words(Vector *vector, const uint64_t *words, size_t count, size_t stride,
                               icepin_error *error) {
    Type type = vector->field->type;
    size_t width = type_width(type);
    TRY(buffer_resize(&vector->values, (vector->length + count) * width, error));
    uint8_t *values = vector->values.data + vector->length * width;
    if (is_int64(type))
        for (size_t i = 0; i < count; i++)
            store_u64(values + i * 8, words[i * stride] ^ SIGN_BIT);
    else
        for (size_t i = 0; i < count; i++)
            value_store(type, key_word_value(type, words[i * stride]), values + i * width);
    return vector_commit(vector, NULL, count, error);
}

static void put_word(Buffer *key, uint64_t word) {
    word = __builtin_bswap64(word);
    buffer_put(key, &word, sizeof word);
}

static void put_string(Buffer *key, Slice rest) {
    for (const uint8_t *zero; rest.size > 0 && (zero = memchr(rest.data, 0, rest.size));) {
        size_t size = (size_t)(zero - rest.data) + 1;
        buffer_put(key, rest.data, size);
        buffer_put_byte(key, ESCAPED_ZERO);
        rest = slice_after(rest, size);
    }
    buffer_put(key, rest.data, rest.size);
    buffer_put(key, "\0", 2);
}

void key_put(Buffer *key, Type type, Value value) {
    buffer_put_byte(key, value.is_null ? KEY_NULL : KEY_PRESENT);
    if (value.is_null)
        return;
    if (key_is_word(type)) {
        put_word(key, key_word(type, value));
    } else if (type_class(type) == CLASS_WIDE) {
        put_word(key, (uint64_t)((Uint128)value.wide >> 64) ^ SIGN_BIT);
        put_word(key, (uint64_t)value.wide);
    } else if (type_is_variable(type)) {
        put_string(key, value.bytes);
    } else {
        buffer_put(key, value.bytes.data, value.bytes.size);
    }
}

/* A string goes straight from its vector: by way of a Value it would take twice as long. */
void key_put_row(Buffer *key, const Vector *columns, size_t column_count, size_t row) {
    for (const Vector *column = columns; column < columns + column_count; column++) {
        if (type_is_variable(column->field->type) && !vector_is_null(column, row)) {
            buffer_put_byte(key, KEY_PRESENT);
            put_string(key, vector_slice(column, row));
        } else {
            key_put(key, column->field->type, vector_get(column, row));
        }
    }
}

icepin_status key_keep_row(const Vector *columns, size_t column_count, size_t row, Buffer *scratch,
                           Arena *arena, Slice *out, icepin_error *error) {
    buffer_clear(scratch);
    key_put_row(scratch, columns, column_count, row);
    TRY(buffer_status(scratch, error));
    out->size = scratch->size;
    return ARENA_COPY(arena, out->data, scratch->data, scratch->size, error);
}

size_t key_size(Type type, Slice key) {
    if (key.data[0] == KEY_NULL)
        return 1;
    if (!type_is_variable(type))
        return 1 + (key_is_word(type) ? 8 : type_class(type) == CLASS_WIDE ? 16 : type_width(type));
    size_t size = 1;
    while (key.data[size] != 0 || key.data[size + 1] != 0)
        size++;
    return size + 2;
}

static icepin_status take_string(Slice *key, Vector *vector, icepin_error *error) {
    for (bool more = true; more;) {
        size_t size = (size_t)((const uint8_t *)memchr(key->data, 0, key->size) - key->data);
        more = key->data[size + 1] == ESCAPED_ZERO;
        buffer_put(&vector->values, key->data, size + more);
        *key = slice_after(*key, size + 2);
    }
    TRY(buffer_status(&vector->values, error));
    TRY(vector_check_offset(vector, vector->values.size, error));
    TRY(buffer_append(&vector->offsets, &(int32_t){(int32_t)vector->values.size}, sizeof(int32_t),
                      error));
    return vector_commit(vector, NULL, 1, error);
}

icepin_status key_take(Slice *key, Vector *vector, icepin_error *error) {
    Type type = vector->field->type;
    bool is_null = key->data[0] == KEY_NULL;
    *key = slice_after(*key, 1);
    if (is_null)
        return vector_append_nulls(vector, 1, error);
    if (type_is_variable(type))
        return take_string(key, vector, error);
    size_t size = key_is_word(type) ? 8 : type_width(type);
    Value value = {.bytes = {key->data, size}};
    if (key_is_word(type)) {
        value = key_word_value(type, key_word_at(*key, 0));
    } else if (type_class(type) == CLASS_WIDE) {
        value.wide =
            (Int128)((Uint128)(key_word_at(*key, 0) ^ SIGN_BIT) << 64 | key_word_at(*key, 8));
        size = sizeof value.wide;
    }
    *key = slice_after(*key, size);
    return vector_append_value(vector, value, 1, error);
}

bool key_column_ascends(const Vector *vector) {
    enum { STEP = 256 };
    Type type = vector->field->type;
    size_t first = vector->null_count;
    bool ascends = true;
    for (size_t i = 0; i < first; i++)
        ascends &= vector_get(vector, i).is_null;
    for (size_t i = first + 1; !key_is_word(type) && ascends && i < vector->length; i++)
        ascends = value_compare(type, vector_get(vector, i - 1), vector_get(vector, i)) <= 0;
    for (size_t i = first; key_is_word(type) && i < vector->length; i += STEP - 1) {
        uint64_t words[STEP];
        size_t count = MIN(STEP, vector->length - i);
        key_words(vector, i, count, words, 1);
        for (size_t j = 1; j < count; j++)
            ascends &= words[j - 1] <= words[j];
    }
    return ascends;
}
