/* One scan used by many threads, and every way of running it with any one call failing. */
#include "support/scan_rig.h"

enum { PARTITIONS = 7 };

typedef struct Share {
    icepin_context *context;
    icepin_scan *scan;
    size_t number;
    Tally tally;
    icepin_status status;
    icepin_error error;
} Share;

/* Odd partitions go by way of their JSON. */
static icepin_status read_partition(icepin_context *context, icepin_scan *scan, size_t number,
                                    Tally *tally, icepin_error *error) {
    if (number % 2 == 0) {
        TRY(icepin_scan_partition_stream(scan, number, &tally->stream, error));
        return tally_rest(tally, error);
    }
    const char *json;
    TRY(icepin_scan_partition_json(scan, number, &json, error));
    TRY(icepin_scan_from_json(context, json, &scan, error));
    icepin_status status = icepin_scan_stream(scan, &tally->stream, error);
    icepin_scan_close(scan);
    return status == ICEPIN_OK ? tally_rest(tally, error) : status;
}

static void *read_share(void *state) {
    Share *share = state;
    share->status =
        read_partition(share->context, share->scan, share->number, &share->tally, &share->error);
    return NULL;
}

static void partitions_run_on_threads_of_their_own(void **state) {
    icepin_error error;
    Rig rig = {.threads = 3};
    icepin_scan *scan;
    icepin_scan_options options = {
        .struct_size = sizeof options, .where = "id >= 1000", .partitions = PARTITIONS};
    assert_ok(rig_open(&rig, numbered_file(*state, 640000, 10), &error));
    assert_ok(icepin_scan_open(rig.table, &options, &scan, &error));
    Share shares[PARTITIONS];
    pthread_t threads[PARTITIONS];
    for (size_t i = 0; i < PARTITIONS; i++) {
        shares[i] = (Share){rig.context, scan, i};
        assert_int_equal(pthread_create(&threads[i], NULL, read_share, &shares[i]), 0);
    }
    Tally whole = {0};
    assert_ok(icepin_scan_stream(scan, &whole.stream, &error));
    assert_ok(tally_rest(&whole, &error));
    tally_check(&whole, 1000, 640000, true);

    uint64_t next = 1000;
    for (size_t i = 0; i < PARTITIONS; next += shares[i++].tally.rows) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
        assert_int_equal(shares[i].status, ICEPIN_OK);
        assert_true(shares[i].tally.rows > 640000 / PARTITIONS / 2);
        tally_check(&shares[i].tally, next, next + shares[i].tally.rows, true);
    }
    assert_int_equal(next, 640000);
    icepin_scan_close(scan);
    rig_close(&rig);
}

typedef struct Case {
    const char *source;
    const char *where;
    uint64_t rows;
    icepin_schema_resolution resolution;
    size_t threads;
} Case;

/* Whatever succeeds must be whole. */
static icepin_status run_every_way(Rig *rig, const Case *test, icepin_scan **scan,
                                   icepin_error *error) {
    icepin_scan_options options = {.struct_size = sizeof options,
                                   .columns = (const char *[]){"_pos", "_file"},
                                   .column_count = 2,
                                   .where = test->where,
                                   .partitions = 2};
    Tally whole = {0}, parts = {0};
    uint64_t count;
    const char *plan;
    TRY(rig_open(rig, test->source, error));
    icepin_summary *summary;
    TRY(icepin_summary_open(rig->table, &summary, error));
    assert_true(icepin_summary_describe(summary)->rows >= test->rows);
    icepin_summary_close(summary);
    TRY(icepin_scan_open(rig->table, &options, scan, error));
    TRY(icepin_scan_stream(*scan, &whole.stream, error));
    TRY(tally_rest(&whole, error));
    assert_int_equal(whole.rows, test->rows);
    TRY(icepin_scan_count(*scan, &count, error));
    assert_int_equal(count, test->rows);
    TRY(icepin_scan_explain(*scan, &plan, error));
    assert_non_null(strstr(plan, "\npartition 1: "));
    for (size_t i = 0; i < 2; i++, parts.ended = false)
        TRY(read_partition(rig->context, *scan, i, &parts, error));
    assert_int_equal(parts.sum, whole.sum);
    return ICEPIN_OK;
}

static icepin_status run_case(Rig *rig, const Case *test, icepin_error *error) {
    icepin_scan *scan = NULL;
    rig->threads = test->threads;
    rig->resolution = test->resolution;
    icepin_status status = run_every_way(rig, test, &scan, error);
    icepin_scan_close(scan);
    rig_close(rig);
    return status;
}

static icepin_status run_with_allocator(const Allocator *allocator, void *state,
                                        icepin_error *error) {
    return run_case(&(Rig){.allocator = allocator}, state, error);
}

static void sweep_storage(const Case *test) {
    for (size_t call = 1;; call++) {
        icepin_error error;
        Rig rig = {.failing_storage_call = call};
        icepin_status status = run_case(&rig, test, &error);
        if (rig.storage_calls < call) {
            assert_ok(status);
            return;
        }
        assert_fails(status, ICEPIN_IO_ERROR, RIG_FAILURE);
    }
}

static void sweep(Case test) {
    for (test.threads = 1; test.threads <= 3; test.threads += 2) {
        sweep_allocations(run_with_allocator, &test);
        sweep_storage(&test);
    }
}

static void any_call_may_fail_on_a_plain_file(void **state) {
    const char *where = "(id BETWEEN 150 AND 1649 OR id IN (7, 5000)) AND text NOT LIKE '%y'";
    sweep((Case){numbered_file(*state, 6400, 10), where, 1502});
}

static void any_call_may_fail_on_files_of_several_schemas(void **state) {
    Arena *arena = &((Testbed *)*state)->arena;
    const char *files =
        "data/parquet-testing/{list_columns,nulls.snappy,int32_decimal,int64_decimal}.parquet";
    sweep((Case){shared_path(arena, files), "value IS NULL OR value > 22", 3 + 8 + 2 * 2,
                 ICEPIN_SCHEMA_UNION_BY_NAME});
    sweep((Case){
        shared_path(arena, "data/iceberg/duckdb-iceberg/partition_integer/data/**/*.parquet"),
        "partition_col = 42", 1});
}

static void any_call_may_fail_on_tables_with_deletes(void **state) {
    Arena *arena = &((Testbed *)*state)->arena;
    sweep((Case){shared_path(arena, "data/iceberg/iceberg-cxx/granular_deletes"), NULL, 10});
    sweep((Case){shared_path(arena, "data/iceberg/iceberg-cxx/deletion_vectors"), NULL, 8});
    sweep((Case){shared_path(arena, "data/iceberg/duckdb-iceberg/equality_deletes_partitioned"),
                 NULL, 3});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(partitions_run_on_threads_of_their_own),
        TESTBED_TEST(any_call_may_fail_on_a_plain_file),
        TESTBED_TEST(any_call_may_fail_on_files_of_several_schemas),
        TESTBED_TEST(any_call_may_fail_on_tables_with_deletes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
