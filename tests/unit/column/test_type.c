#include "support/support.h"

#include "column/type.h"

static Type parsed(const char *name) {
    Type type;
    assert_true(type_parse(name, &type));
    return type;
}

static void names_read_back_with_their_widths_and_classes(void **state) {
    (void)state;
    static const struct {
        const char *name;
        size_t width;
        ValueClass class;
    } cases[] = {{"unknown", 0, CLASS_NONE},     {"boolean", 1, CLASS_INTEGER},
                 {"int", 4, CLASS_INTEGER},      {"long", 8, CLASS_INTEGER},
                 {"uint64", 8, CLASS_WIDE},      {"float16", 2, CLASS_REAL},
                 {"double", 8, CLASS_REAL},      {"decimal(9,2)", 16, CLASS_WIDE},
                 {"date", 4, CLASS_INTEGER},     {"timestamptz_ns", 8, CLASS_INTEGER},
                 {"time", 8, CLASS_INTEGER},     {"timestamp", 8, CLASS_INTEGER},
                 {"string", 0, CLASS_BYTES},     {"uuid", 16, CLASS_BYTES},
                 {"fixed[16]", 16, CLASS_BYTES}, {"geometry", 0, CLASS_BYTES},
                 {"variant", 0, CLASS_NONE},     {"map", 0, CLASS_NONE}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Type type = parsed(cases[i].name);
        assert_string_equal(type_name(type).text, cases[i].name);
        assert_int_equal(type_width(type), cases[i].width);
        assert_int_equal(type_class(type), cases[i].class);
        for (size_t j = 0; j < COUNT_OF(cases); j++)
            assert_int_equal(type_equal(type, parsed(cases[j].name)), i == j);
    }
}

static void parameters_may_have_spaces_but_must_be_in_range(void **state) {
    (void)state;
    assert_string_equal(type_name(parsed("decimal( 38 , 10 )")).text, "decimal(38,10)");
    assert_string_equal(type_name(parsed("geography(srid:4269, karney)")).text, "geography");
    const char *bad[] = {"",           "integer",       "int(4)",        "decimal",
                         "decimal(9)", "decimal(0,0)",  "decimal(39,0)", "decimal(265,0)",
                         "fixed[0]",   "decimal(9,-1)", "decimal(9,2)x", "fixed[4294967297]",
                         "fixed[3"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(type_parse(bad[i], &(Type){0}));
}

static void check_range(const char *name, Int128 expected_least, Int128 expected_greatest) {
    Int128 least, greatest;
    type_range(parsed(name), &least, &greatest);
    assert_true(least == expected_least && greatest == expected_greatest);
}

static void ranges_are_those_of_c(void **state) {
    (void)state;
    check_range("boolean", 0, 1);
    check_range("int8", INT8_MIN, INT8_MAX);
    check_range("date", INT32_MIN, INT32_MAX);
    check_range("long", INT64_MIN, INT64_MAX);
    check_range("uint16", 0, UINT16_MAX);
    check_range("uint64", 0, UINT64_MAX);
    check_range("decimal(5,2)", -99999, 99999);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_read_back_with_their_widths_and_classes),
        cmocka_unit_test(parameters_may_have_spaces_but_must_be_in_range),
        cmocka_unit_test(ranges_are_those_of_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
