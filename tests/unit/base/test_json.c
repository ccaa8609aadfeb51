/* Our parser is held to Jansson's own. */
#include "support/support.h"

#include "base/json.h"

static const char sample[] =
    "{\"a\": [0, -0, 12, -9223372036854775808, 9223372036854775807, 1.5, -2e-3, 0.1E+308],\n"
    " \"\\u00e9\\n\": {\"b\": [true, false, null, {}, []], \"c\": \"\\ud83d\\ude00 \\u0000 é € "
    "\\\\\"},"
    "\r\n\t\"\": \"\\\"\\/\\b\\f\\r\\t\", \"b\": 1, \"b\": 2} ";

static bool parses_alike(Slice text, size_t flags) {
    icepin_error error;
    json_t *ours,
        *theirs = json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY | flags, NULL);
    assert_int_equal(json_parse_with(text, flags, &ours, &error),
                     theirs ? ICEPIN_OK : ICEPIN_CORRUPT);
    assert_true(theirs ? json_equal(ours, theirs) : !ours);
    json_decref(ours);
    json_decref(theirs);
    return theirs != NULL;
}

static bool parses_as_jansson_does(Slice text) {
    parses_alike(text, 0);
    parses_alike(text, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES);
    parses_alike(text, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL);
    return parses_alike(text, JSON_ALLOW_NUL);
}

/* But for NUL, which Jansson passes over after a number or a word. */
static void test_every_changed_byte(void **state) {
    (void)state;
    uint8_t text[sizeof sample - 1];
    assert_true(parses_as_jansson_does(slice_of(sample)));
    for (size_t at = 0; at < sizeof text; at++) {
        memcpy(text, sample, sizeof text);
        for (text[at] = 1; text[at] != 0; text[at]++)
            parses_as_jansson_does((Slice){text, sizeof text});
    }
}

static void test_every_cut_is_told_as_one(void **state) {
    (void)state;
    icepin_error error;
    json_t *json;
    for (size_t size = 0; size < sizeof sample - 2; size++)
        assert_fails(json_parse((Slice){(const uint8_t *)sample, size}, &json, &error),
                     ICEPIN_CORRUPT, "truncated");
}

static void test_refusals_name_the_place(void **state) {
    (void)state;
    icepin_error error;
    json_t *json;
    uint8_t deep[100000];
    assert_fails(json_parse(slice_of("{\n\"é\" 1}"), &json, &error), ICEPIN_CORRUPT,
                 "line 2, column 5: ':' is expected");
    assert_fails(json_parse(slice_of("[9223372036854775808]"), &json, &error), ICEPIN_CORRUPT,
                 "column 2: too big");
    assert_fails(json_parse((Slice){memset(deep, '[', sizeof deep), sizeof deep}, &json, &error),
                 ICEPIN_CORRUPT, "nested deeper");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_every_changed_byte),
                                       cmocka_unit_test(test_every_cut_is_told_as_one),
                                       cmocka_unit_test(test_refusals_name_the_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
