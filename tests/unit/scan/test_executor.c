/* The executor's threads, as a caller of icepin_scan_stream meets them. */
#include "support/scan_rig.h"

/* The rows decode to 640 MB, which is several times the budget of two or three threads. */
enum { ROWS = 640000, TEXT_SIZE = 1000 };

static void start(Rig *rig, bool unordered, Tally *out) {
    icepin_error error;
    icepin_scan *scan;
    icepin_scan_options options = {.struct_size = sizeof options, .unordered = unordered};
    assert_ok(icepin_scan_open(rig->table, &options, &scan, &error));
    assert_ok(icepin_scan_stream(scan, &out->stream, &error));
    icepin_scan_close(scan);
}

static void a_slow_consumer_bounds_memory(void **state) {
    icepin_error error;
    const char *path = numbered_file(*state, ROWS, TEXT_SIZE);
    for (int unordered = 0; unordered < 2; unordered++) {
        Rig rig = {.threads = 2};
        Tally tally = {0};
        assert_ok(rig_open(&rig, path, &error));
        for (start(&rig, unordered, &tally); !tally.ended; rig_wait_for_workers(&rig))
            assert_ok(tally_batch(&tally, &error));
        assert_ok(tally_rest(&tally, &error));
        tally_check(&tally, 0, ROWS, !unordered);
        assert_in_range(rig.peak_bytes >> 20, unordered ? 32 : 96, unordered ? 192 : 255);
        rig_close(&rig);
    }
}

static void keeping_all_lets_the_workers_read_to_the_end(void **state) {
    icepin_error error;
    Rig rig = {.threads = 2};
    Tally tally = {0};
    assert_ok(rig_open(&rig, numbered_file(*state, ROWS / 2, TEXT_SIZE), &error));
    start(&rig, false, &tally);
    icepin_stream_keep_all(&tally.stream);
    assert_ok(tally_batch(&tally, &error));
    rig_wait_for_workers(&rig);
    assert_true(rig.live_bytes > (size_t)ROWS / 2 * TEXT_SIZE * 3 / 4);
    assert_ok(tally_rest(&tally, &error));
    tally_check(&tally, 0, ROWS / 2, true);
    rig_close(&rig);
}

static void a_thread_decodes_into_one_set_of_buffers(void **state) {
    enum { BATCH_MEGABYTES = 8 };
    icepin_error error;
    Rig rig = {.threads = 1};
    Tally tally = {0};
    assert_ok(rig_open(&rig, numbered_file(*state, ROWS / 4, TEXT_SIZE), &error));
    start(&rig, false, &tally);
    assert_ok(tally_rest(&tally, &error));
    tally_check(&tally, 0, ROWS / 4, true);
    assert_in_range(rig.peak_bytes >> 20, BATCH_MEGABYTES, 4 * BATCH_MEGABYTES);
    rig_close(&rig);
}

static void a_stream_keeps_to_the_schema_that_it_has_told(void **state) {
    icepin_error error;
    Rig rig = {.threads = 1};
    assert_ok(rig_open(&rig, numbered_file(*state, 640, 20), &error));
    for (int is_late = 0; is_late < 2; is_late++) {
        Tally tally = {0};
        struct ArrowSchema schema;
        struct ArrowArray batch;
        start(&rig, false, &tally);
        if (!is_late)
            assert_ok(icepin_stream_request_views(&tally.stream, NULL, &error));
        assert_int_equal(tally.stream.get_schema(&tally.stream, &schema), 0);
        assert_ok(icepin_stream_request_views(&tally.stream, NULL, &error));
        assert_int_equal(tally.stream.get_next(&tally.stream, &batch), 0);
        assert_string_equal(schema.children[1]->format, is_late ? "u" : "vu");
        assert_int_equal(batch.children[1]->n_buffers, is_late ? 3 : 4);
        batch.release(&batch);
        schema.release(&schema);
        assert_fails(icepin_stream_request_views(&tally.stream, &schema, &error),
                     ICEPIN_INVALID_ARGUMENT, "released");
        tally.stream.release(&tally.stream);
    }
    rig_close(&rig);
}

static void two_streams_of_one_context_are_read_in_turns(void **state) {
    icepin_error error;
    Rig rig = {.threads = 2};
    Tally tallies[2] = {0};
    assert_ok(rig_open(&rig, numbered_file(*state, ROWS / 2, TEXT_SIZE), &error));
    start(&rig, false, &tallies[0]);
    start(&rig, true, &tallies[1]);
    for (size_t turn = 0; !tallies[0].ended || !tallies[1].ended; turn++)
        assert_ok(tally_batch(&tallies[turn % 2], &error));
    for (size_t i = 0; i < 2; i++) {
        assert_ok(tally_rest(&tallies[i], &error));
        tally_check(&tallies[i], 0, ROWS / 2, i == 0);
    }
    rig_close(&rig);
}

static void a_failure_in_a_worker_ends_the_stream_with_its_error(void **state) {
    icepin_error error;
    const char *path = numbered_file(*state, ROWS, TEXT_SIZE);
    for (int unordered = 0; unordered < 2; unordered++) {
        Rig rig = {.threads = 3};
        Tally tally = {0};
        assert_ok(rig_open(&rig, path, &error));
        start(&rig, unordered, &tally);
        rig.workers_fail = true;
        icepin_status status;
        while ((status = tally_batch(&tally, &error)) == ICEPIN_OK && !tally.ended)
            rig_wait_for_workers(&rig);
        assert_fails(status, ICEPIN_IO_ERROR, RIG_FAILURE);
        assert_fails(tally_rest(&tally, &error), ICEPIN_IO_ERROR, RIG_FAILURE);
        rig_close(&rig);
    }
}

static void releasing_a_stream_stops_its_workers(void **state) {
    icepin_error error;
    const char *path = numbered_file(*state, ROWS, TEXT_SIZE);
    for (size_t batches = 0; batches < 6; batches++) {
        Rig rig = {.threads = 3};
        Tally tally = {0};
        assert_ok(rig_open(&rig, path, &error));
        start(&rig, batches % 2, &tally);
        for (size_t i = 0; i < batches; i++)
            assert_ok(tally_batch(&tally, &error));
        tally.stream.release(&tally.stream);
        size_t calls = rig.storage_calls;
        assert_int_equal(rig.open_files, 0);
        assert_in_range(rig.live_bytes, 1, 1 << 20);
        rig_wait_for_workers(&rig);
        assert_int_equal(rig.storage_calls, calls);
        rig_close(&rig);
    }
}

static void a_batch_outlives_its_stream_and_its_context(void **state) {
    icepin_error error;
    Rig rig = {.threads = 3};
    Tally tally = {0};
    struct ArrowArray batch;
    assert_ok(rig_open(&rig, numbered_file(*state, ROWS, 1), &error));
    start(&rig, false, &tally);
    icepin_table_close(rig.table);
    icepin_context_close(rig.context);
    assert_int_equal(tally.stream.get_next(&tally.stream, &batch), 0);
    tally.stream.release(&tally.stream);
    const int64_t *ids = batch.children[0]->buffers[1];
    assert_int_equal(ids[batch.length - 1], batch.length - 1);
    batch.release(&batch);
    assert_int_equal(rig.live_bytes, 0);
}

static void cancelling_ends_the_stream_at_any_time(void **state) {
    icepin_error error;
    const char *path = numbered_file(*state, ROWS, 1);
    for (size_t poll = 1;; poll++) {
        Rig rig = {.threads = 3};
        Tally tally = {0};
        assert_ok(rig_open(&rig, path, &error));
        rig.polls = 0;
        rig.cancelling_poll = poll;

        start(&rig, poll % 2, &tally);
        icepin_status status = tally_rest(&tally, &error);
        rig_close(&rig);
        if (rig.polls < poll) {
            assert_ok(status);
            assert_true(poll > 8);
            tally_check(&tally, 0, ROWS, poll % 2 == 0);
            return;
        }
        assert_fails(status, ICEPIN_CANCELLED, "");
        assert_in_range(rig.polls, poll, poll + rig.threads - 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(a_slow_consumer_bounds_memory),
        TESTBED_TEST(keeping_all_lets_the_workers_read_to_the_end),
        TESTBED_TEST(a_thread_decodes_into_one_set_of_buffers),
        TESTBED_TEST(a_stream_keeps_to_the_schema_that_it_has_told),
        TESTBED_TEST(two_streams_of_one_context_are_read_in_turns),
        TESTBED_TEST(a_failure_in_a_worker_ends_the_stream_with_its_error),
        TESTBED_TEST(releasing_a_stream_stops_its_workers),
        TESTBED_TEST(a_batch_outlives_its_stream_and_its_context),
        TESTBED_TEST(cancelling_ends_the_stream_at_any_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
