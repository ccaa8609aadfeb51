#include "support/support.h"

#include "column/parse.h"
#include "expr/transform.h"

static Type type_of(const char *name) {
    Type type;
    assert_true(type_parse(name, &type));
    return type;
}

static Value value_of(Type type, const char *text, Arena *arena) {
    icepin_error error;
    Value value;
    assert_ok(value_parse(type, slice_of(text), arena, &value, &error));
    return value;
}

static void hashes_are_those_of_the_specification(void **state) {
    (void)state;
    static const struct {
        const char *type, *value;
        int32_t hash;
    } cases[] = {
        {"int", "34", 2017239379},
        {"long", "34", 2017239379},
        {"decimal(9,2)", "14.20", -500754589},
        {"date", "2017-11-16", -653330422},
        {"time", "22:31:08", -662762989},
        {"timestamp_ms", "2017-11-16T22:31:08", -2047944441},
        {"timestamp", "2017-11-16T22:31:08", -2047944441},
        {"timestamptz", "2017-11-16T14:31:08.000001-08:00", -1207196810},
        {"timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810},
        {"string", "iceberg", 1210000089},
        {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
        {"fixed[4]", "00010203", -188683207},
        {"binary", "00010203", -188683207},
    };
    Arena arena = {.allocator = &system_allocator};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Type type = type_of(cases[i].type);
        assert_int_equal(transform_hash(type, value_of(type, cases[i].value, &arena)),
                         cases[i].hash);
    }
    assert_int_equal(transform_hash(type_of("timestamp_ns"), (Value){.integer = -1}),
                     transform_hash(type_of("timestamp"), (Value){.integer = -1}));
    arena_free(&arena);
}

static void values_are_transformed(void **state) {
    (void)state;
    static const char *const cases[][5] = {
        {"identity", "double", "1.5", "double", "1.5"},
        {"bucket[16]", "int", "34", "int", "3"},
        {"Bucket[100]", "date", "2017-11-16", "int", "26"},
        {"truncate[10]", "int", "1", "int", "0"},
        {"truncate[10]", "long", "-1", "long", "-10"},
        {"truncate[10]", "int", "-2147483648", "int", "2147483646"},
        {"truncate[50]", "decimal(9,2)", "10.65", "decimal(9,2)", "10.50"},
        {"truncate[50]", "decimal(9,2)", "-0.05", "decimal(9,2)", "-0.50"},
        {"truncate[3]", "string", "äöüß", "string", "äöü"},
        {"truncate[9]", "string", "ice", "string", "ice"},
        {"truncate[3]", "binary", "8182838485", "binary", "818283"},
        {"year", "date", "2017-11-16", "int", "47"},
        {"YEAR", "date", "1969-01-01", "int", "-1"},
        {"month", "date", "2000-02-29", "int", "361"},
        {"month", "timestamp", "1969-12-31T23:59:59.999999", "int", "-1"},
        {"day", "timestamp_ns", "1969-12-31T23:59:59.999999999", "date", "1969-12-31"},
        {"day", "timestamptz", "1969-12-31T00:00:00Z", "date", "1969-12-31"},
        {"day", "date", "1900-03-01", "date", "1900-03-01"},
        {"hour", "timestamp_ns", "1970-01-02T01:59:59", "int", "25"},
        {"hour", "timestamp", "1969-12-31T22:59:59", "int", "-2"},
    };
    Arena arena = {.allocator = &system_allocator};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Transform transform = transform_parse(cases[i][0]);
        Type source = type_of(cases[i][1]), result = type_of(cases[i][3]);
        assert_true(type_equal(transform_result_type(transform, source), result));
        Value got = transform_apply(transform, source, value_of(source, cases[i][2], &arena));
        assert_int_equal(value_compare(result, got, value_of(result, cases[i][4], &arena)), 0);
        assert_true(transform_apply(transform, source, NULL_VALUE).is_null);
    }
    assert_true(transform_apply(transform_parse("void"), type_of("int"), (Value){0}).is_null);
    arena_free(&arena);
}

static void other_names_and_types_do_not_apply(void **state) {
    (void)state;
    static const char *const unknown[] = {"",           "bucket",     "bucket[0]",
                                          "bucket[-1]", "bucket[4]x", "bucket[2147483648]",
                                          "days",       "day[1]",     "zorder"};
    static const char *const misfits[][2] = {{"bucket[4]", "double"}, {"bucket[4]", "geometry"},
                                             {"truncate[4]", "date"}, {"hour", "date"},
                                             {"year", "long"},        {"identity", "variant"},
                                             {"truncate[4]", "uuid"}, {"zorder", "int"}};
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        assert_int_equal(transform_parse(unknown[i]).kind, TRANSFORM_UNKNOWN);
    for (size_t i = 0; i < COUNT_OF(misfits); i++)
        assert_false(transform_applies(transform_parse(misfits[i][0]), type_of(misfits[i][1])));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_are_those_of_the_specification),
        cmocka_unit_test(values_are_transformed),
        cmocka_unit_test(other_names_and_types_do_not_apply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
