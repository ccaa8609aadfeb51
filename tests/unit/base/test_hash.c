#include "support/support.h"

#include "base/hash.h"

enum { STRINGS = 500 };

/* They differ only in length, from the empty one on. */
static Slice string_number(size_t number) {
    static const uint8_t zeros[STRINGS + 1];
    return (Slice){zeros, number};
}

static void check_holds_all(const Interner *interner) {
    size_t number;
    assert_int_equal(interner->count, STRINGS);
    for (size_t i = 0; i < STRINGS; i++) {
        assert_true(interner_find(interner, string_number(i), &number));
        assert_int_equal(number, i);
        assert_true(slice_equal(interner_get(interner, i), string_number(i)));
    }
    assert_false(interner_find(interner, string_number(STRINGS), &number));
}

static icepin_status intern_twice(const Allocator *allocator, void *state, icepin_error *error) {
    (void)state;
    icepin_status status;
    Interner interner = interner_make(allocator), frozen;
    Arena arena = {.allocator = allocator};
    size_t number;
    for (size_t i = 0; i < 2 * STRINGS; i++) {
        TRY_OR_DONE(interner_add(&interner, string_number(i % STRINGS), &number, error));
        assert_int_equal(number, i % STRINGS);
    }
    check_holds_all(&interner);
    TRY_OR_DONE(interner_freeze(&interner, &arena, &frozen, error));
    interner_clear(&interner);
    assert_false(interner_find(&interner, string_number(0), &number));
    TRY_OR_DONE(interner_add(&interner, slice_of("new"), &number, error));
    assert_int_equal(number, 0);
    check_holds_all(&frozen);
done:
    interner_free(&interner);
    arena_free(&arena);
    return status;
}

static void strings_are_numbered_in_the_order_of_arrival(void **state) {
    sweep_allocations(intern_twice, *state);
}

static void crc32_gives_the_standard_check_value(void **state) {
    (void)state;
    assert_int_equal(hash_crc32(0, slice_of("123456789")), 0xCBF43926);
    uint32_t start = hash_crc32(hash_crc32(0, slice_of("1234")), (Slice){0});
    assert_int_equal(hash_crc32(start, slice_of("56789")), 0xCBF43926);
}

static void uuids_are_of_version_4(void **state) {
    (void)state;
    icepin_error error;
    char first[UUID_TEXT_SIZE], second[UUID_TEXT_SIZE];
    uuid_format((const uint8_t *)"\xF7\x9C\x3E\x09\x67\x7C\x4B\xBD\xA4\x79\x3F\x34\x9C\xB7\x85\xE7",
                first);
    assert_string_equal(first, "f79c3e09-677c-4bbd-a479-3f349cb785e7");
    assert_ok(uuid_generate(first, &error));
    assert_ok(uuid_generate(second, &error));
    assert_string_not_equal(first, second);
    assert_int_equal(first[14], '4');
    assert_non_null(strchr("89ab", first[19]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_are_numbered_in_the_order_of_arrival),
        cmocka_unit_test(crc32_gives_the_standard_check_value),
        cmocka_unit_test(uuids_are_of_version_4),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
