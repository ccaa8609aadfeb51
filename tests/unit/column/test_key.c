#include "support/support.h"

#include <math.h>

#include "column/key.h"

enum { ROWS = 150, LONGEST = 16 };

static const Type types[] = {{TYPE_BOOLEAN},
                             {TYPE_INT8},
                             {TYPE_UINT16},
                             {TYPE_INT32},
                             {TYPE_UINT32},
                             {TYPE_INT64},
                             {TYPE_UINT64},
                             {TYPE_FLOAT16},
                             {TYPE_FLOAT},
                             {TYPE_DOUBLE},
                             {TYPE_DECIMAL, .precision = 38},
                             {TYPE_DATE},
                             {TYPE_TIMESTAMP},
                             {TYPE_STRING},
                             {TYPE_BINARY},
                             {TYPE_FIXED, .length = 3},
                             {TYPE_UUID}};

/* Bytes of so few kinds make ties, shared prefixes, extremes, both zeros and NaNs of any sign. */
static Value draw(Type type, uint8_t bytes[LONGEST], uint64_t *seed) {
    static const uint8_t kinds[] = {0, 0, 0, 1, 0x7F, 0x80, 0xFF, 0xFF};
    uint64_t shape = random_next(seed) % 8;
    memset(bytes, kinds[random_next(seed) % COUNT_OF(kinds)], LONGEST);
    for (size_t i = 0; i < shape; i++)
        bytes[i % 2 ? random_next(seed) % LONGEST : MAX(type_width(type), 1) - 1] =
            kinds[random_next(seed) % COUNT_OF(kinds)];
    if (random_next(seed) % 10 == 0)
        return NULL_VALUE;
    if (type_is_variable(type))
        return (Value){.bytes = {bytes, random_next(seed) % 6}};
    return type.kind == TYPE_BOOLEAN ? (Value){.integer = bytes[0] & 1} : value_load(type, bytes);
}

static void fill(Vector *vector, const Field *field, uint64_t seed) {
    icepin_error error;
    uint8_t bytes[LONGEST];
    assert_ok(vector_bind(vector, field, &system_allocator, &error));
    for (size_t row = 0; row < ROWS; row++)
        assert_ok(vector_append_value(vector, draw(field->type, bytes, &seed), 1, &error));
}

static int compare_rows(const Vector *a, size_t row_of_a, const Vector *b, size_t row_of_b) {
    return COMPARE(value_compare(a->field->type, vector_get(a, row_of_a), vector_get(b, row_of_b)),
                   0);
}

static void check_order(const Vector columns[2]) {
    Buffer a = {.allocator = &system_allocator}, b = a;
    for (size_t i = 0; i < ROWS; i++) {
        buffer_clear(&a);
        key_put_row(&a, columns, 2, i);
        for (size_t j = 0; j < ROWS; j++) {
            buffer_clear(&b);
            key_put_row(&b, columns, 2, j);
            int first = compare_rows(columns, i, columns, j);
            int order = first ? first : compare_rows(columns + 1, i, columns + 1, j);
            assert_int_equal(COMPARE(slice_compare(buffer_slice(&a), buffer_slice(&b)), 0), order);
            assert_int_equal(slice_starts_with(buffer_slice(&a), buffer_slice(&b)), order == 0);
        }
    }
    buffer_free(&a);
    buffer_free(&b);
}

static void check_round_trip(const Vector columns[2]) {
    icepin_error error;
    Buffer keys = {.allocator = &system_allocator};
    Vector taken[2] = {0};
    for (size_t i = 0; i < 2; i++)
        assert_ok(vector_bind(&taken[i], columns[i].field, &system_allocator, &error));
    for (size_t row = 0; row < ROWS; row++)
        key_put_row(&keys, columns, 2, row);
    Slice rest = buffer_slice(&keys);
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t i = 0; i < 2; i++) {
            assert_ok(key_take(&rest, &taken[i], &error));
            assert_int_equal(compare_rows(&taken[i], row, &columns[i], row), 0);
        }
    }
    assert_int_equal(rest.size, 0);
    vector_free(&taken[0]);
    vector_free(&taken[1]);
    buffer_free(&keys);
}

static void keys_have_the_order_of_their_values_and_give_them_back(void **state) {
    (void)state;
    Vector columns[2] = {0};
    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        const Field fields[] = {{"first", .type = types[i / 2]},
                                {"second", .type = {i % 2 ? TYPE_BINARY : TYPE_INT8}}};
        fill(&columns[0], &fields[0], i);
        fill(&columns[1], &fields[1], ~i);
        check_order(columns);
        check_round_trip(columns);
    }
    vector_free(&columns[0]);
    vector_free(&columns[1]);
}

static void words_are_the_keys_of_numbers(void **state) {
    (void)state;
    enum { START = 3, STRIDE = 2 };
    icepin_error error;
    Vector given = {0}, taken = {0};
    Buffer key = {.allocator = &system_allocator};
    uint64_t words[ROWS * STRIDE];
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (!key_is_word(types[i]))
            continue;
        const Field field = {"number", .type = types[i]};
        fill(&given, &field, i);
        key_words(&given, START, ROWS - START, words, STRIDE);
        assert_ok(vector_bind(&taken, &field, &system_allocator, &error));
        assert_ok(key_append_words(&taken, words, ROWS - START, STRIDE, &error));
        for (size_t row = START; row < ROWS; row++) {
            if (vector_is_null(&given, row))
                continue;
            buffer_clear(&key);
            key_put_row(&key, &given, 1, row);
            assert_int_equal(key_word_at(buffer_slice(&key), 1), words[(row - START) * STRIDE]);
            assert_int_equal(compare_rows(&taken, row - START, &given, row), 0);
        }
    }
    vector_free(&given);
    vector_free(&taken);
    buffer_free(&key);
}

static void reals_ascend_to_one_nan(void **state) {
    (void)state;
    const Type type = {TYPE_DOUBLE};
    const double reals[] = {-INFINITY, -1, -0x1p-1074, -0.0, 0.0, 0x1p-1074, INFINITY, -NAN};
    for (size_t i = 1; i < COUNT_OF(reals); i++)
        assert_true(key_word(type, (Value){.real = reals[i - 1]}) <
                    key_word(type, (Value){.real = reals[i]}));
    assert_int_equal(key_word(type, (Value){.real = NAN}), key_word(type, (Value){.real = -NAN}));
}

static void a_word_past_the_end_is_padded_with_zeros(void **state) {
    (void)state;
    Slice key = slice_of("\1\2\3\4\5\6\7\10\11");
    assert_int_equal(key_word_at(key, 1), 0x0203040506070809);
    assert_int_equal(key_word_at(key, 7), 0x0809000000000000);
    assert_int_equal(key_word_at(key, 20), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_have_the_order_of_their_values_and_give_them_back),
        cmocka_unit_test(words_are_the_keys_of_numbers),
        cmocka_unit_test(reals_ascend_to_one_nan),
        cmocka_unit_test(a_word_past_the_end_is_padded_with_zeros),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
