#include "support/testbed.h"

#include "avro/reader.h"

#define SYNC "0123456789abcdef"
#define BYTES(literal) ((Slice){(const uint8_t *)(literal), sizeof(literal) - 1})

static const char fields[] =
    "{'name': 'n', 'type': 'int'}, {'name': 'tags', 'type': ['null', {'type': 'map', 'values':"
    " {'type': 'enum', 'name': 'e', 'symbols': ['no', 'yes']}}]}";

/* 1, and {"a": yes, "b": no} in two blocks, of which the first states its size. Then 2 and null. */
#define TWO_ROWS "\2\2\1\6\2a\2\2\2b\0\0\4\0"

static void put_sized(Buffer *out, Slice bytes) {
    buffer_put_varint(out, 2 * bytes.size);
    buffer_put(out, bytes.data, bytes.size);
}

/* A file of two equal blocks. */
static const char *write_file(Testbed *testbed, const char *members, Slice block,
                              uint8_t row_count) {
    Buffer file = {.allocator = &system_allocator};
    buffer_put_text(&file, "Obj\1\2");
    put_sized(&file, slice_of("avro.schema"));
    put_sized(&file,
              testbed_json(testbed, "{'type': 'record', 'name': 'r', 'fields': [%s]}", members));
    buffer_put_byte(&file, 0);
    buffer_put_text(&file, SYNC);
    for (int i = 0; i < 2; i++) {
        buffer_put_varint(&file, zigzag_encode(row_count));
        put_sized(&file, block);
        buffer_put_text(&file, SYNC);
    }
    const char *path = testbed_write(testbed, "a.avro", buffer_slice(&file));
    buffer_free(&file);
    return path;
}

typedef struct Reading {
    const char *path;
    uint64_t skip;
    void (*check)(const Vector *batch);
    size_t rows;
} Reading;

static icepin_status read_file(const Allocator *allocator, void *state, icepin_error *error) {
    Reading *reading = state;
    Testbed testbed;
    Input input = {0};
    AvroReader *reader = NULL;
    Vector batch = {0};
    uint64_t skipped;
    icepin_status status;
    TRY_OR_DONE(testbed_open(&testbed, allocator, error));
    TRY_OR_DONE(input_open(testbed.io, reading->path, &input, error));
    TRY_OR_DONE(avro_reader_open(&input, &reader, error));
    TRY_OR_DONE(vector_bind(&batch, avro_reader_schema(reader), allocator, error));
    TRY_OR_DONE(avro_reader_skip(reader, reading->skip, &skipped, error));
    TRY_OR_DONE(avro_reader_read(reader, 100, &batch, &reading->rows, error));
    if (reading->check)
        reading->check(&batch);
done:
    vector_free(&batch);
    avro_reader_close(reader);
    input_close(&input);
    testbed_close(&testbed);
    return status;
}

static void check_last_three(const Vector *batch) {
    const Vector *tags = &batch->children[1], *parts = tags->children->children;
    assert_int_equal(batch->length, 3);
    assert_memory_equal(batch->children[0].values.data, ((int32_t[]){2, 1, 2}), 12);
    assert_memory_equal(vector_offsets(tags), ((int32_t[]){0, 0, 2, 2}), 16);
    assert_int_equal(tags->null_count, 2);
    assert_true(slice_equal(buffer_slice(&parts[0].values), slice_of("ab")));
    assert_true(slice_equal(buffer_slice(&parts[1].values), slice_of("yesno")));
}

static void sized_blocks_are_read_and_skipped_whatever_allocation_fails(void **state) {
    const char *path = write_file(*state, fields, BYTES(TWO_ROWS), 2);
    sweep_allocations(read_file, &(Reading){path, 1, check_last_three, 0});
}

static void whole_blocks_are_skipped_unread(void **state) {
    icepin_error error;
    Reading reading = {.path = write_file(*state, fields, BYTES("\xFF\xFF"), 2), .skip = 4};
    assert_ok(read_file(&system_allocator, &reading, &error));
    assert_int_equal(reading.rows, 0);
}

static void a_cut_is_an_error_except_between_blocks(void **state) {
    icepin_error error;
    Slice whole = testbed_read(*state, write_file(*state, fields, BYTES(TWO_ROWS), 2));
    for (size_t size = 0, blocks = 0; size <= whole.size; size++) {
        Reading reading = {.path = testbed_write(*state, "cut.avro", (Slice){whole.data, size})};
        icepin_status status = read_file(&system_allocator, &reading, &error);
        if (size < 16 || memcmp(whole.data + size - 16, SYNC, 16) != 0) {
            assert_fails(status, ICEPIN_CORRUPT, "cut.avro");
            continue;
        }
        assert_ok(status);
        assert_int_equal(reading.rows, 2 * blocks++);
    }
}

static void malformed_values_are_refused(void **state) {
    icepin_error error;
    const struct {
        const char *type;
        Slice value;
    } cases[] = {
        {"'int'", BYTES("\x80\x80\x80\x80\x10")},
        {"'long'", BYTES("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\1")},
        {"'long'", BYTES("\2\2")},
        {"'double'", BYTES("1234567")},
        {"'string'", BYTES("\1")},
        {"'string'", BYTES("\4a")},
        {"['null', 'int']", BYTES("\4")},
        {"{'type': 'enum', 'name': 'e', 'symbols': ['a']}", BYTES("\2")},
        {"{'type': 'array', 'items': 'null'}", BYTES("\xFE\xFF\xFF\xFF\x7F\0")},
        {"{'type': 'string', 'logicalType': 'uuid'}", BYTES("\2a")},
        {"{'type': 'bytes', 'logicalType': 'decimal', 'precision': 9}",
         BYTES("\x22ghijklmnopqrstuvw")},
        {"{'type': 'fixed', 'name': 'f', 'size': -1}", BYTES("")},
        {"'undefined'", BYTES("")},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Slice field = testbed_json(*state, "{'name': 'a', 'type': %s}", cases[i].type);
        Reading reading = {.path = write_file(*state, (const char *)field.data, cases[i].value, 1)};
        assert_fails(read_file(&system_allocator, &reading, &error), ICEPIN_CORRUPT, "a.avro");
    }
}

static void references_cannot_multiply_a_schema_without_bound(void **state) {
    icepin_error error;
    Slice type = testbed_json(*state, "{'type': 'fixed', 'name': 't0', 'size': 1}");
    for (int i = 1; i < 40; i++)
        type =
            testbed_json(*state,
                         "{'type': 'record', 'name': 't%d', 'fields': [{'name': 'a', 'type': %s},"
                         " {'name': 'b', 'type': 't%d'}]}",
                         i, type.data, i - 1);
    Slice field = testbed_json(*state, "{'name': 'a', 'type': %s}", type.data);
    Reading reading = {.path = write_file(*state, (const char *)field.data, BYTES(""), 0)};
    assert_fails(read_file(&system_allocator, &reading, &error), ICEPIN_UNSUPPORTED,
                 "icepin.max-columns");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(sized_blocks_are_read_and_skipped_whatever_allocation_fails),
        TESTBED_TEST(whole_blocks_are_skipped_unread),
        TESTBED_TEST(a_cut_is_an_error_except_between_blocks),
        TESTBED_TEST(malformed_values_are_refused),
        TESTBED_TEST(references_cannot_multiply_a_schema_without_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
