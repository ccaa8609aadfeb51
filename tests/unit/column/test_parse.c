#include "support/support.h"

#include <math.h>

#include "base/text.h"
#include "column/format.h"
#include "column/parse.h"

/* `wanted` is the value's text, or after a ! the words of the error. */
static void check(const char *type_text, icepin_value given, const char *wanted) {
    Arena arena = {.allocator = &system_allocator};
    Buffer text = {.allocator = &system_allocator};
    icepin_error error;
    Type type;
    Value value;
    assert_true(type_parse(type_text, &type));
    icepin_status status = value_from_caller(type, &given, &arena, &value, &error);
    if (wanted[0] == '!') {
        assert_fails(status, ICEPIN_INVALID_ARGUMENT, wanted + 1);
    } else {
        assert_ok(status);
        if (!value.is_null)
            value_format(type, value, &text);
        assert_string_equal(value.is_null ? "null" : buffer_text(&text), wanted);
    }
    buffer_free(&text);
    arena_free(&arena);
}

static void text_is_read_or_refused(void **state) {
    static const char *const cases[][3] = {
        {"boolean", " True", "true"},
        {"boolean", "0", "false"},
        {"boolean", "yes", "!'yes' does not fit type boolean: write true or false"},
        {"int8", " -128\t", "-128"},
        {"int8", "128", "!out of range"},
        {"int", "+0042.00", "42"},
        {"int", "1e3", "1000"},
        {"int", "", "!'' does not fit type int: it is not a number"},
        {"int", "1 2", "!not a number"},
        {"int", "1e", "!not a number"},
        {"int", "-.", "!not a number"},
        {"long", "1.5", "!not a whole number"},
        {"long", "1.23457E+11", "!spreadsheet"},
        {"uint64", "18446744073709551615", "18446744073709551615"},
        {"uint64", "-1", "!out of range"},
        {"decimal(4,2)", "-.5", "-0.50"},
        {"decimal(4,2)", "0e99", "0.00"},
        {"decimal(4,2)", "100", "!out of range"},
        {"decimal(4,2)", "1.005", "!too many digits after the point"},
        {"double", "-inf", "-Infinity"},
        {"double", "nan", "NaN"},
        {"double", "-0", "-0.0"},
        {"double", "1,5", "!not a number"},
        {"double", "0x10", "!not a number"},
        {"double", "1e309", "!out of range"},
        {"float", "1e-46", "!too close to zero"},
        {"float", "1.00000005960464477539062500001", "1.0000001"},
        {"date", "+10000-1-2", "+10000-01-02"},
        {"date", "-0001-12-31 00:00", "-0001-12-31"},
        {"date", "+5881580-07-11", "+5881580-07-11"},
        {"date", "+5881580-07-12", "!out of range"},
        {"date", "1900-02-29", "!no such day"},
        {"date", "2026-13-01", "!no such day"},
        {"date", "03/04/2026", "!write it like 2026-01-31"},
        {"date", "2026-01-31T00:00:01", "!it has a time of day"},
        {"time", "24:00", "24:00:00.000000"},
        {"time", "24:00:01", "!no such time"},
        {"time", "23:59:60", "!no such time"},
        {"time", "12:00Z", "!it has a time zone"},
        {"time_ns", "1:02:03.1234567890", "01:02:03.123456789"},
        {"timestamp", "2026-01-31", "2026-01-31T00:00:00.000000"},
        {"timestamp", "-290308-12-21T19:59:05.224192", "-290308-12-21T19:59:05.224192"},
        {"timestamp", "2026-01-31 12:00:00+00:00", "!it has a time zone"},
        {"timestamp", "2026-01-31 12:00:00.", "!write it like"},
        {"timestamp_ms", "2026-01-31 12:00:00.0001", "!too many digits"},
        {"timestamp_ms", "1969-12-31 23:59:59.999", "1969-12-31T23:59:59.999000"},
        {"timestamp_ns", "2263-01-01", "!out of range"},
        {"timestamptz", "2026-01-31 12:00", "2026-01-31T12:00:00.000000+00:00"},
        {"timestamptz", "2026-01-31t12:00 utc", "2026-01-31T12:00:00.000000+00:00"},
        {"timestamptz", "2026-01-31 23:00 -0130", "2026-02-01T00:30:00.000000+00:00"},
        {"timestamptz", "2026-01-31 12:00 PM", "!only a zone may follow"},
        {"timestamptz", "2026-01-31 12:00+02:", "!only a zone may follow"},
        {"string", " as it is ", " as it is "},
        {"binary", "00fF", "00ff"},
        {"binary", "", ""},
        {"binary", "0g", "!two hexadecimal digits"},
        {"fixed[2]", "00", "!wrong number of bytes"},
        {"uuid", "F79C3E09677C4BBDA4793F349CB785E7", "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
        {"uuid", "f79c3e09677c-4bbd-a479-3f349cb785e7", "!write it like"},
        {"list", "1", "!not primitive"},
        {"unknown", "1", "!only null"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check(cases[i][0], icepin_text(cases[i][1]), cases[i][2]);
}

static icepin_value real(double number) {
    return (icepin_value){ICEPIN_VALUE_REAL, .as.real = number};
}

static void typed_values_take_the_type_of_their_column(void **state) {
    (void)state;
    icepin_value bytes = {ICEPIN_VALUE_BYTES, .as.bytes = {"ab", 2}};
    check("long", (icepin_value){.kind = ICEPIN_VALUE_NULL}, "null");
    check("long", icepin_integer(INT64_MIN), "-9223372036854775808");
    check("int8", icepin_integer(-128), "-128");
    check("int8", icepin_integer(128), "!128 does not fit type int8: it is out of range");
    check("uint32", icepin_integer(UINT32_MAX), "4294967295");
    check("uint32", icepin_integer(-1), "!out of range");
    check("uint64", icepin_integer(7), "7");
    check("date", icepin_integer(-1), "1969-12-31");
    check("time", icepin_integer(-1), "!out of range");
    check("decimal(9,2)", icepin_integer(14), "14.00");
    check("float", icepin_integer(16777217), "16777216.0");
    check("string", icepin_integer(42), "!give it as text");
    check("long", real(0x1p60), "1152921504606846976");
    check("long", real(-0.5), "!-0.5 does not fit type long: it is not a whole number");
    check("long", real(INFINITY), "!out of range");
    check("long", real(NAN), "!not a number");
    check("decimal(9,2)", real(14.2), "14.20");
    check("float", real(0.1), "0.1");
    check("float", real(1e300), "!out of range");
    check("date", real(1), "!give it as text");
    check("boolean", (icepin_value){ICEPIN_VALUE_BOOLEAN, .as.boolean = true}, "true");
    check("string", bytes, "ab");
    check("fixed[2]", bytes, "6162");
    check("uuid", bytes, "!wrong number of bytes");
    check("int", bytes, "!not bytes");
    check("int", (icepin_value){.kind = (icepin_value_kind)9}, "!icepin_value_kind");
}

static void only_well_formed_text_is_utf8(void **state) {
    (void)state;
    const char *wrong[] = {"a\x80",        "\xC3",         "\xC3\xA9\xA9",     "\xC1\xBF",
                           "\xE0\x9F\xBF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xFF"};
    assert_true(text_is_utf8(slice_of("aé€𝄞\xF4\x8F\xBF\xBF")));
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(text_is_utf8(slice_of(wrong[i])));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_read_or_refused),
        cmocka_unit_test(typed_values_take_the_type_of_their_column),
        cmocka_unit_test(only_well_formed_text_is_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
