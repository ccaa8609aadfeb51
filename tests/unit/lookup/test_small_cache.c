/* Probes of an index that the cache cannot hold: what they read, and the memory that they take. */
#include "support/id_table.h"
#include "support/scan_rig.h"

enum {
    ROWS = 400000,
    CROWD = 100000, /* So many of them, the last, have the ID 0. The others count from 1. */
    CACHE_BYTES = 400 << 10,
    PROBES = 2000
};

static const char *const id_column = "id";

typedef struct Prepared {
    Rig rig;
    icepin_lookup *lookup;
    size_t idle_bytes; /* Those that were live when the measuring started. */
} Prepared;

static void start_measuring(Prepared *prepared) {
    prepared->idle_bytes = prepared->rig.live_bytes;
    prepared->rig.peak_bytes = prepared->idle_bytes;
}

static void prepare(Testbed *testbed, Prepared *out) {
    icepin_error error;
    Value *ids;
    assert_ok(ARENA_NEW(&testbed->arena, ids, ROWS, &error));
    for (size_t i = 0; i < ROWS - CROWD; i++)
        ids[i].integer = (int64_t)i + 1;
    icepin_catalog *catalog = id_table_create(testbed);
    id_table_append(testbed, catalog, ids, ROWS);
    icepin_catalog_close(catalog);

    icepin_index_create_options index = {
        sizeof index, &id_column, 1,
        .properties = &(icepin_property){"icepin.leaf-entries", "100000"}, .property_count = 1};
    icepin_lookup_options lookup = {sizeof lookup, &id_column, 1, (const char *[]){"_pos"}, 1,
                                    "it"};
    *out = (Prepared){.rig = {.threads = 1, .cache_bytes = CACHE_BYTES}};
    assert_ok(rig_open(&out->rig, testbed_path(testbed, "table"), &error));
    assert_ok(icepin_index_create(out->rig.table, "it", &index, &error));
    assert_ok(icepin_lookup_prepare(out->rig.table, &lookup, &out->lookup, &error));
    start_measuring(out);
}

static void close_prepared(Prepared *prepared) {
    icepin_lookup_close(prepared->lookup);
    rig_close(&prepared->rig);
}

/* Returns the bytes that it has read. */
static uint64_t probe(const Prepared *prepared, uint64_t position) {
    icepin_error error;
    icepin_stats before = ICEPIN_STATS_INIT, after = ICEPIN_STATS_INIT;
    icepin_value key = icepin_integer((int64_t)position + 1);
    const struct ArrowArray *rows;
    icepin_lookup_stats(prepared->lookup, &before);
    assert_ok(icepin_lookup_run(prepared->lookup, &key, 1, &rows, &error));
    assert_int_equal(rows->length, 1);
    assert_int_equal(*(const int64_t *)rows->children[0]->buffers[1], position);
    icepin_lookup_stats(prepared->lookup, &after);
    return after.bytes_read - before.bytes_read;
}

static void a_probe_reads_one_block_and_keeps_to_the_limit(void **state) {
    enum { WARM_UP = 100, BLOCK_BYTES = 1000, WORKING_BYTES = 100 << 10 };
    Prepared prepared;
    prepare(*state, &prepared);
    for (uint64_t i = 0, seed = 1; i < PROBES; i++) {
        uint64_t bytes = probe(&prepared, random_next(&seed) % (ROWS - CROWD));
        assert_true(i < WARM_UP || bytes < BLOCK_BYTES);
        assert_false(cache_is_over_limit(&prepared.rig.context->cache));
    }
    assert_in_range(prepared.rig.peak_bytes, 0, prepared.idle_bytes + CACHE_BYTES + WORKING_BYTES);
    close_prepared(&prepared);
}

static void a_block_in_demand_stays_while_others_come_and_go(void **state) {
    Prepared prepared;
    prepare(*state, &prepared);
    assert_true(probe(&prepared, 7) > 0);
    for (uint64_t i = 0, seed = 1; i < PROBES; i++) {
        probe(&prepared, random_next(&seed) % (ROWS - CROWD));
        assert_true(probe(&prepared, 7) == 0 || i < 100);
    }
    close_prepared(&prepared);
}

/* The first run leaves the lookup with the buffers of its result, so the second adds only blocks.
 */
static void a_key_with_more_entries_than_fit_does_not_pin_them_all(void **state) {
    enum { ENTRY_BYTES = 16 };
    icepin_error error;
    Prepared prepared;
    icepin_value key = icepin_integer(0);
    prepare(*state, &prepared);
    for (int run = 0; run < 2; run++) {
        const struct ArrowArray *rows;
        start_measuring(&prepared);
        assert_ok(icepin_lookup_run(prepared.lookup, &key, 1, &rows, &error));
        assert_int_equal(rows->length, CROWD);
        for (size_t i = 0; i < CROWD; i++)
            assert_int_equal(((const int64_t *)rows->children[0]->buffers[1])[i], ROWS - CROWD + i);
    }
    assert_in_range(prepared.rig.peak_bytes - prepared.idle_bytes, 0, CROWD * ENTRY_BYTES / 2);
    close_prepared(&prepared);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(a_probe_reads_one_block_and_keeps_to_the_limit),
        TESTBED_TEST(a_block_in_demand_stays_while_others_come_and_go),
        TESTBED_TEST(a_key_with_more_entries_than_fit_does_not_pin_them_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
