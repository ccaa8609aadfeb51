#include "support/support.h"

#include <math.h>

#include "column/value.h"

static void check_ascending(TypeKind kind, const Value *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            assert_int_equal(COMPARE(value_compare((Type){.kind = kind}, values[i], values[j]), 0),
                             COMPARE(i, j));
}

static void values_have_the_order_of_an_index(void **state) {
    (void)state;
    const Value reals[] = {NULL_VALUE,    {.real = -INFINITY}, {.real = -0.0},
                           {.real = 0.0}, {.real = INFINITY},  {.real = -NAN}};
    const Value integers[] = {NULL_VALUE, {.integer = INT64_MIN}, {.integer = INT64_MAX}};
    const Value decimals[] = {{.wide = -((Int128)1 << 64)}, {.wide = 1}, {.wide = (Int128)1 << 64}};
    const Value strings[] = {NULL_VALUE,
                             {.bytes = {NULL, 0}},
                             {.bytes = slice_of("a")},
                             {.bytes = {(const uint8_t *)"a", 2}},
                             {.bytes = slice_of("\x80")}};
    check_ascending(TYPE_DOUBLE, reals, COUNT_OF(reals));
    check_ascending(TYPE_INT64, integers, COUNT_OF(integers));
    check_ascending(TYPE_DECIMAL, decimals, COUNT_OF(decimals));
    check_ascending(TYPE_STRING, strings, COUNT_OF(strings));
}

static void values_are_stored_as_c_stores_them(void **state) {
    (void)state;
    const struct {
        TypeKind kind;
        Value value;
        const void *bytes;
    } cases[] = {{TYPE_INT8, {.integer = -128}, &(int8_t){-128}},
                 {TYPE_UINT8, {.integer = 200}, &(uint8_t){200}},
                 {TYPE_INT16, {.integer = -2}, &(int16_t){-2}},
                 {TYPE_DATE, {.integer = -3}, &(int32_t){-3}},
                 {TYPE_UINT32, {.integer = UINT32_MAX}, &(uint32_t){UINT32_MAX}},
                 {TYPE_TIMESTAMP, {.integer = INT64_MIN}, &(int64_t){INT64_MIN}},
                 {TYPE_UINT64, {.wide = UINT64_MAX}, &(uint64_t){UINT64_MAX}},
                 {TYPE_DECIMAL, {.wide = -5}, &(Int128){-5}},
                 {TYPE_FLOAT16, {.real = -2}, &(uint16_t){0xC000}},
                 {TYPE_FLOAT, {.real = 0.1F}, &(float){0.1F}},
                 {TYPE_DOUBLE, {.real = -0.0}, &(double){-0.0}},
                 {TYPE_UUID, {.bytes = slice_of("0123456789abcdef")}, "0123456789abcdef"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Type type = {.kind = cases[i].kind};
        uint8_t bytes[17] = {0};
        value_store(type, cases[i].value, bytes);
        assert_memory_equal(bytes, cases[i].bytes, type_width(type));
        assert_int_equal(bytes[type_width(type)], 0);
        assert_int_equal(value_compare(type, value_load(type, bytes), cases[i].value), 0);
    }
}

static void decimals_take_the_fewest_bytes(void **state) {
    (void)state;
    static const struct {
        int64_t unscaled;
        size_t size;
        uint8_t bytes[2];
    } cases[] = {{0, 1, {0}},       {127, 1, {0x7F}},        {128, 2, {0x00, 0x80}},
                 {-128, 1, {0x80}}, {-129, 2, {0xFF, 0x7F}}, {1420, 2, {0x05, 0x8C}}};
    Int128 read;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Slice expected = {cases[i].bytes, cases[i].size};
        assert_true(slice_equal(decimal_to_bytes(cases[i].unscaled, (uint8_t[16]){0}), expected));
        assert_true(decimal_from_bytes(expected, &read) && read == cases[i].unscaled);
    }
    uint8_t padded[20] = {[19] = 7};
    assert_true(decimal_from_bytes((Slice){padded, sizeof padded}, &read) && read == 7);
    padded[4] = 0x80;
    assert_false(decimal_from_bytes((Slice){padded, sizeof padded}, &read));
}

static void every_float16_reads_back_and_ties_go_to_even(void **state) {
    (void)state;
    for (uint16_t bits = 0; bits < 0x7BFF; bits++) {
        double real = float16_to_double(bits), next = float16_to_double((uint16_t)(bits + 1));
        assert_int_equal(float16_from_double(real), bits);
        assert_int_equal(float16_from_double(-real), bits | 0x8000);
        assert_int_equal(float16_from_double((real + next) / 2), bits + bits % 2);
    }
    assert_true(float16_to_double(0x0001) == 0x1p-24 && float16_to_double(0x7BFF) == 65504);
    assert_int_equal(float16_from_double(65520), 0x7C00);
    assert_true(isinf(float16_to_double(0x7C00)));
    assert_true(isnan(float16_to_double(float16_from_double(NAN))));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_have_the_order_of_an_index),
        cmocka_unit_test(values_are_stored_as_c_stores_them),
        cmocka_unit_test(decimals_take_the_fewest_bytes),
        cmocka_unit_test(every_float16_reads_back_and_ties_go_to_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
