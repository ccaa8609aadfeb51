/* Writes from plain files, with any one allocation failing. */
#include "support/testbed.h"

#include <unistd.h>

#include "column/meaning.h"
#include "icepin.h"

/* The sweeps are about memory, and need not wait for the disk. */
int fsync(int fd) {
    (void)fd;
    return 0;
}

int fdatasync(int fildes) {
    return fsync(fildes);
}

typedef struct Sources {
    const char *glob;
    const char *location;
} Sources;

/* One file is imported in place and one is rewritten. Each lacks the other's columns. */
static icepin_status import_and_append(const Allocator *allocator, void *state,
                                       icepin_error *error) {
    const Sources *sources = state;
    icepin_context_options setup = {sizeof setup, .threads = 1, .allocator = allocator};
    icepin_import_options import = {sizeof import, .location = sources->location};
    icepin_write_report imported = ICEPIN_WRITE_REPORT_INIT, appended = imported;
    icepin_context *context;
    icepin_catalog *catalog = NULL;
    icepin_table *files = NULL, *table = NULL;
    icepin_scan *scan = NULL;
    struct ArrowArrayStream rows = {0};
    icepin_status status;
    TRY(icepin_context_open(&setup, &context, error));
    TRY_OR_DONE(icepin_catalog_open(context, "memory:", NULL, &catalog, error));
    TRY_OR_DONE(icepin_namespace_create(catalog, "shop", NULL, 0, error));
    TRY_OR_DONE(icepin_table_import(catalog, "shop.t", sources->glob, &import, &imported, error));
    assert_int_equal(imported.files_added, 2);
    assert_int_equal(imported.files_rewritten, 1);
    icepin_table_options by_name = {sizeof by_name, catalog};
    TRY_OR_DONE(icepin_table_open(context, "shop.t", &by_name, &table, error));
    TRY_OR_DONE(icepin_table_open(context, sources->glob, NULL, &files, error));
    TRY_OR_DONE(icepin_scan_open(files, NULL, &scan, error));
    TRY_OR_DONE(icepin_scan_stream(scan, &rows, error));
    TRY_OR_DONE(icepin_table_append(table, &rows, NULL, &appended, error));
    assert_int_equal(appended.rows_added, imported.rows_added);
done:
    if (rows.release)
        rows.release(&rows);
    icepin_scan_close(scan);
    icepin_table_close(files);
    icepin_table_close(table);
    icepin_catalog_close(catalog);
    icepin_context_close(context);
    return status;
}

static void any_allocation_of_a_write_may_fail(void **state) {
    Testbed *testbed = *state;
    Sources sources = {
        shared_path(&testbed->arena,
                    "data/parquet-testing/{float16_zeros_and_nans,single_nan}.parquet"),
        testbed_path(testbed, "table")};
    sweep_allocations(import_and_append, &sources);
}

/* The second delete checks the stamp of the first, and takes it over. */
static icepin_status import_and_delete(const Allocator *allocator, void *state,
                                       icepin_error *error) {
    static const char *const filters[] = {"value = 1", "value = 2"};
    const Sources *sources = state;
    icepin_context_options setup = {sizeof setup, .threads = 1, .allocator = allocator};
    icepin_import_options import = {sizeof import, .location = sources->location,
                                    .format_version = 3};
    icepin_context *context;
    icepin_catalog *catalog = NULL;
    icepin_table *table = NULL;
    icepin_status status;
    TRY(icepin_context_open(&setup, &context, error));
    TRY_OR_DONE(icepin_catalog_open(context, "memory:", NULL, &catalog, error));
    TRY_OR_DONE(icepin_namespace_create(catalog, "shop", NULL, 0, error));
    icepin_write_report imported = ICEPIN_WRITE_REPORT_INIT;
    TRY_OR_DONE(icepin_table_import(catalog, "shop.t", sources->glob, &import, &imported, error));
    assert_int_equal(imported.files_rewritten, 0);
    icepin_table_options by_name = {sizeof by_name, catalog};
    TRY_OR_DONE(icepin_table_open(context, "shop.t", &by_name, &table, error));
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        icepin_delete_options options = {sizeof options, .where = filters[i]};
        icepin_change_report deleted = {sizeof deleted};
        TRY_OR_DONE(icepin_table_delete(table, &options, &deleted, error));
        assert_int_equal(deleted.rows_removed, 1);
    }
done:
    icepin_table_close(table);
    icepin_catalog_close(catalog);
    icepin_context_close(context);
    return status;
}

static void any_allocation_of_a_delete_from_a_borrowed_file_may_fail(void **state) {
    Testbed *testbed = *state;
    Sources sources = {shared_path(&testbed->arena, "data/parquet-testing/int32_decimal.parquet"),
                       testbed_path(testbed, "table")};
    sweep_allocations(import_and_delete, &sources);
}

static icepin_status read_meanings(const Allocator *allocator, void *state, icepin_error *error) {
    static const char geo[] = "{\"columns\": {\"g\": {\"edges\": \"karney\", \"crs\": {\"id\": "
                              "{\"authority\": \"EPSG\", \"code\": 4269}}}}}";
    Field columns[] = {{"g", .type.kind = TYPE_BINARY}, {"p", .type.kind = TYPE_INT64}},
          schema = field_struct(columns, COUNT_OF(columns));
    Arena arena = {.allocator = allocator};
    icepin_status status;
    (void)state;
    TRY_OR_DONE(meaning_read_geoparquet(&schema, slice_of(geo), &arena, error));
    TRY_OR_DONE(meaning_read_extension(&columns[1], slice_of("pandas.period"),
                                       slice_of("{ \"freq\": \"D\" }"), &arena, error));
    assert_string_equal(meaning_name(&columns[0]).text, "geography (EPSG:4269, karney)");
    assert_string_equal(columns[1].meaning, "Arrow's pandas.period {\"freq\":\"D\"}");
done:
    arena_free(&arena);
    return status;
}

static void any_allocation_for_a_meaning_may_fail(void **state) {
    sweep_allocations(read_meanings, *state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(any_allocation_of_a_write_may_fail),
        TESTBED_TEST(any_allocation_of_a_delete_from_a_borrowed_file_may_fail),
        TESTBED_TEST(any_allocation_for_a_meaning_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
