/* What the files hold is judged by other libraries, in tests/python/parquet/test_parquet_writer.py.
 */
#include "support/support.h"

#include <stdio.h>

#include "base/hash.h"
#include "parquet/writer.h"

enum { BATCH_ROWS = 1000 };

static Field element = {.name = "element", .id = 6, .type = {TYPE_DECIMAL, .precision = 20}};
static Field columns[] = {
    {.name = "key", .id = 1, .required = true, .type.kind = TYPE_INT64},
    {.name = "file", .id = 2, .required = true, .type.kind = TYPE_STRING},
    {.name = "note", .id = 3, .type.kind = TYPE_STRING},
    {.name = "tag", .id = 4, .type.kind = TYPE_STRING},
    {.name = "list", .id = 5, .type.kind = TYPE_LIST, .children = &element, .child_count = 1}};

typedef struct Fixture {
    Field schema;
    Field held_columns[COUNT_OF(columns)];
    Field held;
    Vector dictionary;
    Vector batch;
    /* The sink. */
    size_t writes;
    size_t failing_write;
    size_t size;
    uint32_t crc;
    uint32_t good_crc;
} Fixture;

static icepin_status take_bytes(void *state, const void *data, size_t size, icepin_error *error) {
    Fixture *fixture = state;
    if (++fixture->writes == fixture->failing_write)
        return FAIL(error, ICEPIN_IO_ERROR, "the disk is full");
    fixture->size += size;
    fixture->crc = hash_crc32(fixture->crc, (Slice){data, size});
    return ICEPIN_OK;
}

static icepin_status write_file(ParquetWriter *writer, Fixture *fixture, size_t batches,
                                icepin_error *error) {
    WriterColumn how[COUNT_OF(columns)] = {
        {.encoding = WRITER_ENCODING_DELTA, .uncompressed = true},
        {.dictionary = &fixture->dictionary, .uncompressed = true},
        {.encoding = WRITER_ENCODING_DELTA, .uncompressed = true}};
    WriterOptions options = {.page_rows = 512,
                             .row_group_rows = 1500 * batches / 2,
                             .columns = how,
                             .seal_key = seal_key_for("file")};
    fixture->writes = fixture->size = fixture->crc = 0;
    TRY(parquet_writer_start(writer, &fixture->schema, &options, (Sink){take_bytes, fixture},
                             error));
    for (size_t i = 0; i < batches; i++)
        TRY(parquet_writer_write(writer, &fixture->batch, error));
    uint64_t size;
    TRY(parquet_writer_finish(writer, &(icepin_property){"a", "b"}, 1, &size, error));
    assert_int_equal(size, fixture->size);
    return ICEPIN_OK;
}

static void append_row(Vector *batch, uint64_t random) {
    icepin_error error;
    char text[96]; /* Notes share so much that their pages have long bounds. */
    (void)snprintf(text, sizeof text, "%090zx", (size_t)random);
    Value note = {.bytes = slice_of(text), .is_null = random % 5 == 0};
    Value values[] = {{.integer = (int64_t)random},
                      {.integer = (int64_t)(random % 2)},
                      note,
                      {.bytes = slice_after(note.bytes, note.bytes.size - 1)}};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_ok(vector_append_value(&batch->children[i], values[i], 1, &error));
    Vector *list = &batch->children[COUNT_OF(values)];
    assert_ok(vector_append_value(list->children, (Value){.wide = random % 7}, random % 3, &error));
    assert_ok(vector_commit_list(list, &error));
    assert_ok(vector_commit(batch, NULL, 1, &error));
}

static int setup(void **state) {
    static Fixture fixture;
    icepin_error error;
    fixture.schema = field_struct(columns, COUNT_OF(columns));
    memcpy(fixture.held_columns, columns, sizeof columns);
    fixture.held_columns[1].type.kind = TYPE_INT32;
    fixture.held = field_struct(fixture.held_columns, COUNT_OF(columns));
    assert_ok(vector_bind(&fixture.dictionary, &columns[1], &system_allocator, &error));
    assert_ok(vector_append_value(&fixture.dictionary, (Value){.bytes = slice_of("a")}, 2, &error));
    assert_ok(vector_bind(&fixture.batch, &fixture.held, &system_allocator, &error));
    uint64_t seed = 1;
    for (size_t i = 0; i < BATCH_ROWS; i++)
        append_row(&fixture.batch, random_next(&seed));
    *state = &fixture;
    return 0;
}

static int teardown(void **state) {
    Fixture *fixture = *state;
    vector_free(&fixture->batch);
    vector_free(&fixture->dictionary);
    return 0;
}

/* After a failure, the writer must write the next file as if it were new. */
static icepin_status write_twice(const Allocator *allocator, void *state, icepin_error *error) {
    Fixture *fixture = state;
    ParquetWriter *writer;
    TRY(parquet_writer_open(allocator, &writer, error));
    icepin_status status = write_file(writer, fixture, 2, error);
    if (status != ICEPIN_OK)
        assert_int_equal(write_file(writer, fixture, 2, NULL), ICEPIN_OK);
    parquet_writer_close(writer);
    if (!fixture->good_crc)
        fixture->good_crc = fixture->crc;
    assert_int_equal(fixture->crc, fixture->good_crc);
    return status;
}

static void each_allocation_may_fail(void **state) {
    icepin_error error;
    assert_ok(write_twice(&system_allocator, *state, &error));
    sweep_allocations(write_twice, *state);
}

static void writes_are_large_and_each_may_fail(void **state) {
    Fixture *fixture = *state;
    icepin_error error;
    ParquetWriter *writer;
    assert_ok(parquet_writer_open(&system_allocator, &writer, &error));
    assert_ok(write_file(writer, fixture, 50, &error));
    size_t writes = fixture->writes;
    assert_in_range(writes, 3, fixture->size / (128 << 10));
    for (fixture->failing_write = writes; fixture->failing_write > 0; fixture->failing_write--) {
        assert_fails(write_file(writer, fixture, 50, &error), ICEPIN_IO_ERROR, "the disk is full");
        assert_int_equal(fixture->writes, fixture->failing_write);
    }
    parquet_writer_close(writer);
}

static void a_second_file_allocates_nothing(void **state) {
    CountingAllocator counter;
    icepin_error error;
    ParquetWriter *writer;
    counting_allocator_init(&counter);
    assert_ok(parquet_writer_open(&counter.allocator, &writer, &error));
    assert_ok(write_file(writer, *state, 5, &error));
    size_t calls = counter.calls;
    assert_ok(write_file(writer, *state, 5, &error));
    assert_int_equal(counter.calls, calls);
    parquet_writer_close(writer);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_allocation_may_fail),
                                       cmocka_unit_test(writes_are_large_and_each_may_fail),
                                       cmocka_unit_test(a_second_file_allocates_nothing)};
    return cmocka_run_group_tests(tests, setup, teardown);
}
