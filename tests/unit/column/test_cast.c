#include "support/support.h"

#include "column/cast.h"

static Type type_of(const char *name) {
    Type type;
    assert_true(type_parse(name, &type));
    return type;
}

static void a_table_allows_more_than_lossless_casts(void **state) {
    (void)state;
    static const struct {
        const char *from, *to;
        Cast lossless, for_table;
    } cases[] = {{"string", "string", CAST_NONE, CAST_NONE},
                 {"unknown", "date", CAST_FROM_UNKNOWN, CAST_FROM_UNKNOWN},
                 {"int", "long", CAST_WIDEN_INTEGER, CAST_WIDEN_INTEGER},
                 {"uint32", "long", CAST_WIDEN_INTEGER, CAST_WIDEN_INTEGER},
                 {"uint32", "int", CAST_IMPOSSIBLE, CAST_NARROW_INTEGER},
                 {"int8", "uint64", CAST_IMPOSSIBLE, CAST_NARROW_INTEGER},
                 {"int", "double", CAST_INTEGER_TO_DOUBLE, CAST_INTEGER_TO_DOUBLE},
                 {"long", "double", CAST_IMPOSSIBLE, CAST_IMPOSSIBLE},
                 {"float", "double", CAST_WIDEN_REAL, CAST_WIDEN_REAL},
                 {"double", "float", CAST_IMPOSSIBLE, CAST_IMPOSSIBLE},
                 {"decimal(9,2)", "decimal(20,2)", CAST_NONE, CAST_NONE},
                 {"decimal(9,2)", "decimal(10,3)", CAST_RESCALE_DECIMAL, CAST_RESCALE_DECIMAL},
                 {"decimal(9,2)", "decimal(9,3)", CAST_IMPOSSIBLE, CAST_IMPOSSIBLE},
                 {"timestamp_ms", "timestamp", CAST_REFINE_TIME, CAST_REFINE_TIME},
                 {"timestamp_ns", "timestamptz", CAST_IMPOSSIBLE, CAST_COARSEN_TIME},
                 {"timestamp", "timestamptz", CAST_IMPOSSIBLE, CAST_NONE},
                 {"date", "timestamp_ns", CAST_IMPOSSIBLE, CAST_DATE_TO_TIMESTAMP},
                 {"time", "timestamp", CAST_IMPOSSIBLE, CAST_IMPOSSIBLE},
                 {"long", "timestamptz", CAST_IMPOSSIBLE, CAST_NONE},
                 {"int", "timestamp", CAST_IMPOSSIBLE, CAST_IMPOSSIBLE},
                 {"binary", "string", CAST_IMPOSSIBLE, CAST_NONE},
                 {"fixed[16]", "uuid", CAST_IMPOSSIBLE, CAST_NONE},
                 {"fixed[4]", "uuid", CAST_IMPOSSIBLE, CAST_IMPOSSIBLE},
                 {"fixed[4]", "binary", CAST_IMPOSSIBLE, CAST_FIXED_TO_BINARY},
                 {"string", "int", CAST_IMPOSSIBLE, CAST_IMPOSSIBLE}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Type from = type_of(cases[i].from), to = type_of(cases[i].to);
        if (cast_between(from, to) != cases[i].lossless ||
            cast_for_table(from, to) != cases[i].for_table)
            fail_msg("from %s to %s", cases[i].from, cases[i].to);
    }
}

/* Casts a vector of a null and `given`, twice onto one target. A null `expected` means a refusal.
 */
static void check_cast(const char *from_name, const char *to_name, Value given, Value expected) {
    icepin_error error;
    Field from = {.name = "c", .type = type_of(from_name)};
    Field to = {.name = "c", .type = type_of(to_name)};
    Vector source = {0}, target = {0};
    assert_ok(vector_bind(&source, &from, &system_allocator, &error));
    assert_ok(vector_bind(&target, &to, &system_allocator, &error));
    assert_ok(vector_append_nulls(&source, 1, &error));
    assert_ok(vector_append_value(&source, given, 1, &error));
    Cast cast = cast_for_table(from.type, to.type);
    if (expected.is_null)
        assert_fails(cast_vector(cast, &source, &target, &error), ICEPIN_CORRUPT, "does not fit");
    for (size_t row = 0; !expected.is_null && row < 4; row += 2) {
        assert_ok(cast_vector(cast, &source, &target, &error));
        assert_int_equal(target.length, row + 2);
        assert_true(vector_is_null(&target, row));
        assert_int_equal(value_compare(to.type, vector_get(&target, row + 1), expected), 0);
    }
    vector_free(&source);
    vector_free(&target);
}

static Value integer(int64_t number) {
    return (Value){.integer = number};
}

static void values_keep_their_meaning(void **state) {
    (void)state;
    Value bytes = {.bytes = slice_of("abcd")};
    check_cast("int", "long", integer(INT32_MIN), integer(INT32_MIN));
    check_cast("uint32", "uint64", integer(UINT32_MAX), (Value){.wide = UINT32_MAX});
    check_cast("uint64", "int", (Value){.wide = INT32_MAX}, integer(INT32_MAX));
    check_cast("int16", "double", integer(-3), (Value){.real = -3});
    check_cast("float", "double", (Value){.real = 0.1F}, (Value){.real = 0.1F});
    check_cast("float16", "float", (Value){.real = -0.0}, (Value){.real = -0.0});
    check_cast("decimal(9,2)", "decimal(12,5)", (Value){.wide = -14}, (Value){.wide = -14000});
    check_cast("date", "timestamp", integer(-1), integer(-86400000000));
    check_cast("timestamp_ms", "timestamp_ns", integer(5), integer(5000000));
    check_cast("timestamp_ns", "timestamp", integer(-1), integer(-1));
    check_cast("timestamp_ns", "timestamp", integer(1999), integer(1));
    check_cast("fixed[4]", "binary", bytes, bytes);
    check_cast("binary", "string", bytes, bytes);
}

static void a_value_that_does_not_fit_is_refused(void **state) {
    (void)state;
    check_cast("long", "int", integer(INT64_C(1) << 31), NULL_VALUE);
    check_cast("uint64", "long", (Value){.wide = UINT64_MAX}, NULL_VALUE);
    check_cast("int8", "uint64", integer(-1), NULL_VALUE);
    check_cast("date", "timestamp_ns", integer(200000), NULL_VALUE);
    check_cast("timestamp", "timestamp_ns", integer(INT64_MAX / 999), NULL_VALUE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_allows_more_than_lossless_casts),
        cmocka_unit_test(values_keep_their_meaning),
        cmocka_unit_test(a_value_that_does_not_fit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
