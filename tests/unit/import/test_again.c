/* The checks of a second import, with any one allocation failing. */
#include "support/testbed.h"

#include <stdio.h>
#include <utime.h>

#include "icepin.h"

typedef struct Places {
    const char *uri;
    const char *location;
    const char *source;
} Places;

static icepin_status import(const Allocator *allocator, const Places *places, bool is_first,
                            icepin_error *error) {
    icepin_context_options setup = {sizeof setup, .threads = 1, .allocator = allocator};
    icepin_import_options options = {sizeof options, .location = places->location};
    icepin_context *context;
    icepin_catalog *catalog = NULL;
    icepin_status status;
    TRY(icepin_context_open(&setup, &context, error));
    TRY_OR_DONE(icepin_catalog_open(context, places->uri, NULL, &catalog, error));
    if (is_first)
        TRY_OR_DONE(icepin_namespace_create(catalog, "shop", NULL, 0, error));
    status = icepin_table_import(catalog, "shop.t", places->source, &options, NULL, error);
done:
    icepin_catalog_close(catalog);
    icepin_context_close(context);
    return status;
}

static icepin_status be_refused(const Allocator *allocator, void *state, icepin_error *error) {
    icepin_status status = import(allocator, state, false, error);
    assert_int_not_equal(status, ICEPIN_OK);
    return status == ICEPIN_CONFLICT && strstr(error->message, "was imported before") ? ICEPIN_OK
                                                                                      : status;
}

/* The file in place is touched and the one that was copied is renamed, so all checks run. */
static void any_allocation_of_a_second_import_may_fail(void **state) {
    Testbed *testbed = *state;
    icepin_error error;
    Slice fit = testbed_read(
              testbed, shared_path(&testbed->arena, "data/parquet-testing/single_nan.parquet")),
          misfit = testbed_read(
              testbed,
              shared_path(&testbed->arena, "data/parquet-testing/float16_zeros_and_nans.parquet"));
    const char *in_place = testbed_write(testbed, "in/a.parquet", fit),
               *copied = testbed_write(testbed, "in/b.parquet", misfit);
    Places places = {NULL, testbed_path(testbed, "table"), testbed_path(testbed, "in")};
    assert_ok(arena_format(&testbed->arena, &places.uri, &error, "sqlite:///%s",
                           testbed_path(testbed, "c.db")));
    assert_ok(import(NULL, &places, true, &error));
    assert_int_equal(utime(in_place, &(struct utimbuf){INT32_MAX, INT32_MAX}), 0);
    assert_int_equal(rename(copied, testbed_path(testbed, "in/c.parquet")), 0);
    sweep_allocations(be_refused, &places);
}

int main(void) {
    const struct CMUnitTest tests[] = {TESTBED_TEST(any_allocation_of_a_second_import_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
