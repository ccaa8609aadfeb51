/* Long bounds come back as they were given, and damaged ones keep within their room. */
#include "support/support.h"

#include <stdlib.h>

#include "parquet/long_bounds.h"

/* For each page, where NULL has none. */
static const char *const bounds[] = {"https://a/1", NULL, "https://a/25", "https://a/25",
                                     "https://",    NULL, NULL,           "x"};

static Buffer write_field(void) {
    icepin_error error;
    Buffer field = {.allocator = &system_allocator};
    LongBoundsWriter writer = {field, field};
    bool is_added = true;
    for (size_t page = 0; is_added && page < COUNT_OF(bounds); page++)
        if (bounds[page])
            assert_ok(long_bounds_add(&writer, page, slice_of(bounds[page]), &is_added, &error));
    long_bounds_put(&writer, &(ThriftWriter){.out = &field}, LONG_LOWER_BOUNDS_ID);
    buffer_free(&writer.list);
    buffer_free(&writer.last);
    return field;
}

/* Returns how many pages have the bound that they were given. */
static size_t read_field(Slice bytes) {
    Thrift thrift = thrift_over(bytes);
    ThriftField field = {0};
    size_t right = 0;
    if (!thrift_next(&thrift, &field))
        return 0;
    uint8_t *room = malloc(bytes.size);
    assert_non_null(room);
    LongBoundsReader reader = long_bounds_open(&thrift, field.type, room);
    for (size_t page = 0; page < COUNT_OF(bounds); page++) {
        Slice bound = long_bounds_next(&reader, page, slice_of("usual"));
        assert_in_range(bound.size, 0, bytes.size);
        right += slice_equal(bound, slice_of(bounds[page] ? bounds[page] : "usual"));
    }
    free(room);
    return right;
}

static void what_bounds_share_is_stored_once(void **state) {
    (void)state;
    SCOPED(buffer_free) Buffer field = write_field();
    assert_int_equal(read_field(buffer_slice(&field)), COUNT_OF(bounds));
    assert_in_range(field.size, 1, 4 * strlen("https://a/"));
}

static void any_byte_may_be_damaged(void **state) {
    (void)state;
    SCOPED(buffer_free) Buffer field = write_field();
    for (size_t at = 0; at < field.size; at++) {
        for (unsigned change = 0; change <= UINT8_MAX; change++) {
            field.data[at] ^= (uint8_t)change;
            (void)read_field(buffer_slice(&field));
            field.data[at] ^= (uint8_t)change;
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_bounds_share_is_stored_once),
                                       cmocka_unit_test(any_byte_may_be_damaged)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
