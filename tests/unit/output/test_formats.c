/* The exact text of each format, and what happens on failure. Other readers judge the values of all
 * types in tests/python/output/test_output.py. */
#include "support/support.h"

#include <stdio.h>

#include "base/escape.h"
#include "column/arrow_export.h"
#include "column/arrow_stream.h"
#include "icepin/output.h"
#include "storage/storage.h"
#include "support/sample_batch.h"

/* One call of icepin_output_write, on one batch of sample rows. */
typedef struct Trial {
    icepin_output_options options;
    size_t rows;
    icepin_status ending; /* Of the stream, after its batch. */
    bool cancel_after_write;
    const CountingAllocator *counter;

    Buffer written;
    size_t allocations; /* From the batch on. */
    Recycler *recycler;
    Vector batch;
} Trial;

static icepin_status next_batch(void *state, struct ArrowArray *out, icepin_error *error) {
    Trial *trial = state;
    if (trial->batch.length == 0)
        return trial->ending == ICEPIN_OK ? ICEPIN_OK : FAIL(error, trial->ending, "a bad page");
    TRY(arrow_export_vector(trial->recycler, &trial->batch, out, error));
    trial->allocations = trial->counter ? trial->counter->calls : 0;
    return ICEPIN_OK;
}

static void close_nothing(void *state) {
    (void)state;
}

static icepin_status collect(void *state, const void *data, size_t size, icepin_error *error) {
    return buffer_append(state, data, size, error);
}

static bool is_cancelled(void *state) {
    const Trial *trial = state;
    return trial->cancel_after_write && trial->written.size > 0;
}

static icepin_status run_trial(const Allocator *allocator, void *state, icepin_error *error) {
    Trial *trial = state;
    icepin_context_options options = {.struct_size = sizeof options,
                                      .allocator = allocator,
                                      .callback_state = trial,
                                      .is_cancelled = is_cancelled};
    icepin_context *context;
    struct ArrowArrayStream stream;
    icepin_status status;
    trial->written.allocator = &system_allocator;
    buffer_clear(&trial->written);
    trial->recycler = NULL;
    trial->options.struct_size = sizeof trial->options;
    trial->options.write = trial->options.path ? NULL : collect;
    trial->options.write_state = &trial->written;
    TRY(icepin_context_open(&options, &context, error));
    TRY_OR_DONE(recycler_open(context, 0, &trial->recycler, error));
    TRY_OR_DONE(vector_bind(&trial->batch, &sample_schema, &context->allocator, error));
    TRY_OR_DONE(sample_append(&trial->batch, 0, trial->rows, error));
    BatchSource source = {&sample_schema, trial, next_batch, close_nothing};
    TRY_OR_DONE(arrow_stream_open(context, source, &stream, error));
    status = icepin_output_write(context, &stream, &trial->options, error);
    trial->allocations = trial->counter ? trial->counter->calls - trial->allocations : 0;
    stream.release(&stream);
done:
    vector_free(&trial->batch);
    recycler_close(trial->recycler);
    icepin_context_close(context);
    return status;
}

static void check_text(icepin_output_format format, size_t rows, const char *expected) {
    icepin_error error;
    Trial trial = {.options.format = format, .rows = rows};
    assert_ok(run_trial(&system_allocator, &trial, &error));
    assert_string_equal(buffer_text(&trial.written), expected);
    buffer_free(&trial.written);
}

static void json_lines_hold_an_object_for_each_row(void **state) {
    (void)state;
    check_text(ICEPIN_OUTPUT_JSONL, 0, "");
    check_text(
        ICEPIN_OUTPUT_JSONL, 3,
        "{\"id\":0,\"name\":\"row 0\",\"flag\":true,\"point\":{\"x\":0},\"tags\":[]}\n"
        "{\"id\":1,\"name\":null,\"flag\":false,\"point\":null,\"tags\":[0]}\n"
        "{\"id\":2,\"name\":\"row 2\",\"flag\":false,\"point\":{\"x\":-2},\"tags\":[0,1]}\n");
}

static void csv_quotes_text_and_nested_values(void **state) {
    (void)state;
    check_text(ICEPIN_OUTPUT_CSV, 0, "\"id\",\"name\",\"flag\",\"point\",\"tags\"\r\n");
    check_text(ICEPIN_OUTPUT_CSV, 2,
               "\"id\",\"name\",\"flag\",\"point\",\"tags\"\r\n"
               "0,\"row 0\",true,\"{\"\"x\"\":0}\",\"[]\"\r\n"
               "1,,false,,\"[0]\"\r\n");
}

static void a_table_is_aligned_and_counted(void **state) {
    (void)state;
    check_text(ICEPIN_OUTPUT_TABLE, 0,
               "id | name | flag | point | tags\n"
               "---+------+------+-------+-----\n"
               "(0 rows)\n");
    check_text(ICEPIN_OUTPUT_TABLE, 3,
               "id | name  | flag  | point    | tags\n"
               "---+-------+-------+----------+------\n"
               " 0 | row 0 | true  | {\"x\":0}  | []\n"
               " 1 | NULL  | false | NULL     | [0]\n"
               " 2 | row 2 | false | {\"x\":-2} | [0,1]\n"
               "(3 rows)\n");
}

static void check_escapes(const char *text, const char *json, const char *visible) {
    Buffer out = {.allocator = &system_allocator};
    assert_int_equal(escape_put_json(slice_of(text), &out), !strstr(json, "\\ufffd"));
    assert_string_equal(buffer_text(&out), json);
    buffer_clear(&out);
    escape_put_visible(slice_of(text), &out);
    assert_string_equal(buffer_text(&out), visible);
    buffer_free(&out);
}

static void control_characters_and_bad_bytes_are_escaped(void **state) {
    (void)state;
    check_escapes("a\"b\\c\t\r\n", "\"a\\\"b\\\\c\\t\\r\\n\"", "a\"b\\c\\t\\r\\n");
    check_escapes("\x1b\x7f\xc2\x9b", "\"\\u001b\\u007f\\u009b\"", "\\u001b\\u007f\\u009b");
    check_escapes("é😀", "\"é😀\"", "é😀");
    check_escapes("\xc0\x80.\xe2\x80", "\"\\ufffd\\ufffd.\\ufffd\\ufffd\"",
                  "\\xc0\\x80.\\xe2\\x80");
    check_escapes("\xed\xa0\x80", "\"\\ufffd\\ufffd\\ufffd\"", "\\xed\\xa0\\x80");
}

static void every_byte_is_seen_at_every_place_in_a_word(void **state) {
    (void)state;
    Buffer out = {.allocator = &system_allocator};
    for (unsigned byte = 0; byte < 256; byte++) {
        for (size_t place = 0; place < 16; place++) {
            uint8_t text[] = "~ !#[]abcdefghij";
            text[place] = (uint8_t)byte;
            buffer_clear(&out);
            escape_put_json((Slice){text, 16}, &out);
            assert_int_equal(out.size == 18,
                             byte >= 32 && byte < 127 && !strchr("\"\\", (int)byte));
        }
    }
    buffer_free(&out);
}

static void nothing_is_allocated_for_each_row(void **state) {
    (void)state;
    icepin_error error;
    for (icepin_output_format format = 0; format < ICEPIN_OUTPUT_PARQUET; format++) {
        CountingAllocator counter;
        counting_allocator_init(&counter);
        Trial trial = {.options.format = format, .rows = 30000, .counter = &counter};
        assert_ok(run_trial(&counter.allocator, &trial, &error));
        assert_in_range(trial.allocations, 1, 200);
        buffer_free(&trial.written);
    }
}

static void cancelling_stops_within_a_batch(void **state) {
    (void)state;
    icepin_error error;
    Trial trial = {.rows = 20000, .cancel_after_write = true};
    assert_fails(run_trial(&system_allocator, &trial, &error), ICEPIN_CANCELLED, "cancelled");
    assert_null(strstr(buffer_text(&trial.written), "\"id\":10000"));
    buffer_free(&trial.written);
}

static size_t count_files(const char *folder) {
    icepin_error error;
    icepin_context *context;
    Arena arena = {.allocator = &system_allocator};
    Listing listing;
    assert_ok(icepin_context_open(NULL, &context, &error));
    assert_ok(storage_list((Io){context, NULL}, folder, &arena, &listing, &error));
    arena_free(&arena);
    icepin_context_close(context);
    return listing.count;
}

static void a_failure_leaves_no_file(void **state) {
    icepin_error error;
    char path[256];
    (void)snprintf(path, sizeof path, "%s/rows", (const char *)*state);
    Trial trial = {.options.path = path, .rows = 10, .ending = ICEPIN_CORRUPT};
    for (; trial.options.format <= ICEPIN_OUTPUT_PARQUET; trial.options.format++)
        assert_fails(run_trial(&system_allocator, &trial, &error), ICEPIN_CORRUPT, "a bad page");
    assert_fails(run_trial(&system_allocator, &trial, &error), ICEPIN_UNSUPPORTED, "number 4");
    assert_int_equal(count_files(*state), 0);
    trial = (Trial){.options.path = path, .rows = 10};
    assert_ok(run_trial(&system_allocator, &trial, &error));
    assert_int_equal(count_files(*state), 1);
}

typedef struct Sweep {
    Trial trial;
    Buffer expected;
} Sweep;

static icepin_status fail_or_write_it_all(const Allocator *allocator, void *state,
                                          icepin_error *error) {
    Sweep *sweep = state;
    TRY(run_trial(allocator, &sweep->trial, error));
    assert_true(slice_equal(buffer_slice(&sweep->trial.written), buffer_slice(&sweep->expected)));
    return ICEPIN_OK;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    icepin_error error;
    for (icepin_output_format format = 0; format <= ICEPIN_OUTPUT_PARQUET; format++) {
        Sweep sweep = {
            .trial = {.options = {.format = format, .escape_controls = true}, .rows = 9}};
        assert_ok(run_trial(&system_allocator, &sweep.trial, &error));
        buffer_swap(&sweep.expected, &sweep.trial.written);
        sweep_allocations(fail_or_write_it_all, &sweep);
        buffer_free(&sweep.expected);
        buffer_free(&sweep.trial.written);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_lines_hold_an_object_for_each_row),
        cmocka_unit_test(csv_quotes_text_and_nested_values),
        cmocka_unit_test(a_table_is_aligned_and_counted),
        cmocka_unit_test(control_characters_and_bad_bytes_are_escaped),
        cmocka_unit_test(every_byte_is_seen_at_every_place_in_a_word),
        cmocka_unit_test(nothing_is_allocated_for_each_row),
        cmocka_unit_test(cancelling_stops_within_a_batch),
        cmocka_unit_test_setup_teardown(a_failure_leaves_no_file, scratch_setup, scratch_teardown),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
