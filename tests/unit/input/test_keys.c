/* Memory and lifetimes. tests/python/input/test_key_files.py has the forms of file. */
#include "support/testbed.h"

#include "column/arrow_export.h"
#include "column/arrow_stream.h"
#include "icepin.h"
#include "support/sample_batch.h"

typedef struct Trial {
    const char *table;
    icepin_keys_options options;
    int64_t count;
    int64_t last_id;
} Trial;

static icepin_status give_once(void *state, struct ArrowArray *out, icepin_error *error) {
    (void)error;
    *out = *(struct ArrowArray *)state;
    ((struct ArrowArray *)state)->release = NULL;
    return ICEPIN_OK;
}

static void close_nothing(void *state) {
    (void)state;
}

/* A Parquet file of the sample rows, which serves as a table and as keys. */
static const char *write_sample(Testbed *testbed, const char *name, size_t count) {
    icepin_error error;
    icepin_context *context = testbed->io.context;
    Vector batch = {0};
    Recycler *recycler;
    struct ArrowArray array;
    struct ArrowArrayStream rows;
    icepin_output_options options = {sizeof options, ICEPIN_OUTPUT_PARQUET,
                                     testbed_path(testbed, name)};
    assert_ok(vector_bind(&batch, &sample_schema, &context->allocator, &error));
    assert_ok(sample_append(&batch, 0, count, &error));
    assert_ok(recycler_open(context, 0, &recycler, &error));
    assert_ok(arrow_export_vector(recycler, &batch, &array, &error));
    BatchSource source = {&sample_schema, &array, give_once, close_nothing};
    assert_ok(arrow_stream_open(context, source, &rows, &error));
    assert_ok(icepin_output_write(context, &rows, &options, &error));
    rows.release(&rows);
    recycler_close(recycler);
    vector_free(&batch);
    return options.path;
}

static icepin_status drain(struct ArrowArrayStream *keys, Trial *trial, icepin_error *error) {
    struct ArrowSchema schema;
    struct ArrowArray batch;
    TRY(icepin_stream_error(keys, keys->get_schema(keys, &schema), error));
    assert_string_equal(schema.children[0]->name, "id");
    assert_true(schema.children[0]->flags & ARROW_FLAG_NULLABLE);
    schema.release(&schema);
    for (trial->count = 0;; batch.release(&batch)) {
        TRY(icepin_stream_error(keys, keys->get_next(keys, &batch), error));
        if (!batch.release)
            return ICEPIN_OK;
        trial->count += batch.length;
        trial->last_id = ((const int64_t *)batch.children[0]->buffers[1])[batch.length - 1];
    }
}

/* The stream is read only after its table and its context are closed. */
static icepin_status run_trial(const Allocator *allocator, void *state, icepin_error *error) {
    Trial *trial = state;
    Testbed testbed;
    icepin_table *table = NULL;
    struct ArrowArrayStream keys = {0};
    icepin_status status;
    trial->options.struct_size = sizeof trial->options;
    TRY_OR_DONE(testbed_open(&testbed, allocator, error));
    TRY_OR_DONE(icepin_table_open(testbed.io.context, trial->table, NULL, &table, error));
    status = icepin_keys_read(table, &trial->options, &keys, error);
done:
    icepin_table_close(table);
    testbed_close(&testbed);
    if (!keys.release)
        return status;
    status = drain(&keys, trial, error);
    keys.release(&keys);
    return status;
}

static void sweep(const char *table, icepin_keys_options options, int64_t count, int64_t last_id) {
    Trial trial = {table, options};
    sweep_allocations(run_trial, &trial);
    assert_int_equal(trial.count, count);
    assert_int_equal(trial.last_id, last_id);
}

static void survives_any_failed_allocation(void **state) {
    Testbed *testbed = *state;
    static const char *const key[] = {"id", "name", "point.x"};
    const char *table = write_sample(testbed, "table.parquet", 9);
    const char *csv = testbed_write(testbed, "keys.csv",
                                    slice_of("sep=;\nTitle\nID;Name\n1;café\n7;\"a \"\"b\"\"\"\n"));
    Slice parquet = testbed_read(testbed, table);
    sweep(table, (icepin_keys_options){.path = csv}, 2, 7);
    sweep(table, (icepin_keys_options){0, NULL, "4\0|\0a\0\n\0", 8, key, 2, .encoding = "utf-16le"},
          1, 4);
    static const char json[] = "{\"id\":1,\"a\":{\"b\":2}}\n{\"id\":\"5\"}\n", *const mapped[] = {
                                                                                   "No"};
    sweep(table, (icepin_keys_options){0, NULL, json, sizeof json - 1}, 2, 5);
    sweep(table, (icepin_keys_options){0, NULL, "\"N\"\"\",No\n1,6", 12, key, 1, mapped}, 1, 6);
    sweep(table, (icepin_keys_options){0, table, NULL, 0, key, 3}, 9, 8);
    sweep(table, (icepin_keys_options){0, "-", parquet.data, parquet.size, key, 3}, 9, 8);
}

static void allocates_by_the_batch(void **state) {
    enum { COUNT = 200000 };
    icepin_error error;
    Buffer text = {.allocator = &system_allocator};
    CountingAllocator counter;
    counting_allocator_init(&counter);
    buffer_put_text(&text, "id,name\n");
    for (int i = 0; i < COUNT; i++)
        buffer_put_format(&text, "%d,\"row \"\"%d\"\"\"\n", i, i);
    Trial trial = {write_sample(*state, "table.parquet", 1), {0, NULL, text.data, text.size}};
    assert_ok(run_trial(&counter.allocator, &trial, &error));
    assert_int_equal(trial.count, COUNT);
    assert_int_equal(trial.last_id, COUNT - 1);
    assert_in_range(counter.calls, 1, 300);
    buffer_free(&text);
}

/* The data has the name of a file whose footer is in the cache. */
static void keeps_data_apart_from_files(void **state) {
    Testbed *testbed = *state;
    static const char *const key[] = {"id"};
    icepin_error error;
    const char *table = write_sample(testbed, "table.parquet", 9);
    Slice other = testbed_read(testbed, write_sample(testbed, "other.parquet", 5));
    Trial trial = {table, {0, table, other.data, other.size, key, 1}};
    assert_ok(run_trial(&system_allocator, &trial, &error));
    assert_int_equal(trial.count, 5);

    trial.options = (icepin_keys_options){0, NULL, "id\nx\n", 5};
    assert_int_equal(run_trial(&system_allocator, &trial, NULL), ICEPIN_INVALID_ARGUMENT);
    trial.options = (icepin_keys_options){0};
    assert_fails(run_trial(&system_allocator, &trial, &error), ICEPIN_INVALID_ARGUMENT, "a path");
}

int main(void) {
    const struct CMUnitTest tests[] = {TESTBED_TEST(survives_any_failed_allocation),
                                       TESTBED_TEST(allocates_by_the_batch),
                                       TESTBED_TEST(keeps_data_apart_from_files)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
