/* A whole job in one process, with each of its allocations failing in turn. */
#include "support/id_table.h"

#include <unistd.h>

enum { FILES = 3, FILE_ROWS = 40 };

/* Hundreds of indexes are built here, and none has to last through a power cut. */
int fsync(int fd) {
    (void)fd;
    return 0;
}

int fdatasync(int fildes) {
    return fsync(fildes);
}

static void write_table(Testbed *testbed) {
    icepin_catalog *catalog = id_table_create(testbed);
    uint64_t seed = 1;
    for (size_t file = 0; file < FILES; file++) {
        Value ids[FILE_ROWS];
        for (size_t i = 0; i < FILE_ROWS; i++)
            ids[i] = (Value){.integer = (int64_t)random_next(&seed)};
        id_table_append(testbed, catalog, ids, FILE_ROWS);
    }
    icepin_catalog_close(catalog);
}

static icepin_status run_job(icepin_context *context, icepin_job *job, icepin_error *error) {
    assert_int_equal(icepin_job_describe(job)->shares, 2);
    assert_int_equal(icepin_job_describe(job)->ranges, 2);
    return job_run_here(context, job, NULL, error);
}

/* The index is whole, or else there is none. */
static void check_and_drop(Testbed *testbed, icepin_status outcome) {
    icepin_table *table;
    icepin_error error;
    icepin_verify_report report = ICEPIN_VERIFY_REPORT_INIT;
    assert_ok(icepin_table_open(testbed->io.context, testbed_path(testbed, "table"), NULL, &table,
                                &error));
    if (outcome == ICEPIN_OK) {
        assert_ok(icepin_index_verify(table, "it", &report, &error));
        assert_int_equal(report.entries, FILES * FILE_ROWS);
        assert_ok(icepin_index_drop(table, "it", &error));
    }
    assert_fails(icepin_index_verify(table, "it", NULL, &error), ICEPIN_NO_SUCH_INDEX, "'it'");
    icepin_table_close(table);
}

static icepin_status create_by_job(const Allocator *allocator, void *state, icepin_error *error) {
    icepin_context_options options = {sizeof options, allocator, .threads = 1};
    icepin_index_create_options index = {
        sizeof index, &(const char *){"id"}, 1,
        .properties = &(icepin_property){"icepin.leaf-entries", "64"}, .property_count = 1};
    icepin_context *context = NULL;
    icepin_table *table = NULL;
    icepin_job *job = NULL;
    icepin_status status;
    TRY_OR_DONE(icepin_context_open(&options, &context, error));
    TRY_OR_DONE(icepin_table_open(context, testbed_path(state, "table"), NULL, &table, error));
    TRY_OR_DONE(icepin_job_plan_create(
        table, "it", &index, &(icepin_job_options){sizeof(icepin_job_options), 2}, &job, error));
    status = run_job(context, job, error);
done:
    icepin_job_close(job);
    icepin_table_close(table);
    icepin_context_close(context);
    check_and_drop(state, status);
    return status;
}

static void a_job_survives_each_failed_allocation(void **state) {
    write_table(*state);
    sweep_allocations(create_by_job, *state);
}

int main(void) {
    const struct CMUnitTest tests[] = {TESTBED_TEST(a_job_survives_each_failed_allocation)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
