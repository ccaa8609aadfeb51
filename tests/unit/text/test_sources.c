#include "support/testbed.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/codec.h"
#include "column/number.h"
#include "icepin.h"
#include "query/scan.h"
#include "text/find.h"
#include "text/notation.h"
#include "write/row_stream.h"

typedef struct Trial {
    const char *source;
    icepin_text_options text;
    const TextTarget *target;
    uint64_t rows;
    void (*check)(const Vector *batch);
} Trial;

static icepin_status read_as_a_write(struct ArrowArrayStream *stream, const Allocator *allocator,
                                     Trial *trial, icepin_error *error) {
    SCOPED(row_stream_close) RowStream rows = {0};
    TRY(row_stream_open(&rows, stream, trial->target, allocator, error));
    do {
        TRY(row_stream_next(&rows, error));
        if (trial->check && rows.batch.length > 0)
            trial->check(&rows.batch);
    } while (rows.batch.length > 0);
    trial->rows = rows.rows_read;
    return ICEPIN_OK;
}

/* The rows are read only after their table is closed. */
static icepin_status run_trial(const Allocator *allocator, void *state, icepin_error *error) {
    Trial *trial = state;
    Testbed testbed;
    icepin_table_options options = {sizeof options, .text = &trial->text};
    icepin_table *table = NULL;
    icepin_scan *scan = NULL;
    struct ArrowArrayStream stream = {0};
    icepin_status status;
    trial->text.struct_size = sizeof trial->text;
    TRY_OR_DONE(testbed_open(&testbed, allocator, error));
    TRY_OR_DONE(icepin_table_open(testbed.io.context, trial->source, &options, &table, error));
    TRY_OR_DONE(icepin_scan_open(table, NULL, &scan, error));
    status = icepin_scan_stream(scan, &stream, error);
done:
    icepin_scan_close(scan);
    icepin_table_close(table);
    if (stream.release) {
        status = read_as_a_write(&stream, allocator, trial, error);
        stream.release(&stream);
    }
    testbed_close(&testbed);
    return status;
}

static void sweep(const char *source, icepin_text_options text, uint64_t rows) {
    Trial trial = {source, text};
    sweep_allocations(run_trial, &trial);
    assert_int_equal(trial.rows, rows);
}

static const char *write_compressed(Testbed *testbed, const char *name, Codec codec, Slice text) {
    SCOPED(codecs_free) Codecs codecs = {0};
    SCOPED(buffer_free) Buffer stored = {.allocator = &system_allocator};
    icepin_error error;
    assert_ok(codec_compress(&codecs, codec, text, &stored, &error));
    return testbed_write(testbed, name, buffer_slice(&stored));
}

static void survives_any_failed_allocation(void **state) {
    Testbed *testbed = *state;
    Slice csv = slice_of("Title\nid;name;price\n1;\"caf\xE9 \"\"b\"\"\";1.234,5\n2;;0,5\n");
    Slice json = testbed_json(testbed, "{'id':1,'a':{'b':['x\\n',null]}}\n{'c':1e3,'id':null}\n");
    sweep(write_compressed(testbed, "a.csv.gz", CODEC_GZIP, csv),
          (icepin_text_options){.encoding = "windows-1252", .schema = "price decimal(9,2)"}, 2);
    testbed_write(testbed, "both/day=1/a.jsonl", json);
    write_compressed(testbed, "both/day=2/b.jsonl.zst", CODEC_ZSTD, json);
    sweep(testbed_path(testbed, "both"), (icepin_text_options){0}, 4);
}

static void allocates_by_the_block(void **state) {
    enum { COUNT = 200000 };
    SCOPED(buffer_free) Buffer text = {.allocator = &system_allocator};
    icepin_error error;
    CountingAllocator counter;
    counting_allocator_init(&counter);
    for (int i = 0; i < COUNT; i++)
        buffer_put_format(&text, "{\"id\":%d,\"names\":[\"row \\\"%d\\\"\"]}\n", i, i);
    Trial trial = {testbed_write(*state, "a.jsonl", buffer_slice(&text))};
    assert_ok(run_trial(&counter.allocator, &trial, &error));
    assert_int_equal(trial.rows, COUNT);
    assert_in_range(counter.calls, 1, COUNT / 100);
}

static void check_marks(const Vector *batch) {
    const Vector *raw = &batch->children[0], *marks = &batch->children[2];
    assert_true(slice_equal(vector_slice(raw, 0), slice_of("{\"b\": [1]}")));
    assert_true(vector_is_null(raw, 1) && vector_is_null(raw, 2));
    assert_string_equal(marks->field->name, TEXT_GIVEN_COLUMN);
    for (size_t row = 0; row < batch->length; row++)
        assert_int_equal(vector_is_null(&marks->children[0], row), row == 2);
}

static void tells_a_write_which_members_are_missing(void **state) {
    Field column = {"a", .type.kind = TYPE_STRING}, schema = field_struct(&column, 1);
    Slice json = testbed_json(*state, "{'a':{'b': [1]},'id':1}\n{'a':null,'id':2}\n{'id':3}\n");
    Trial trial = {testbed_write(*state, "a.jsonl", json),
                   .target = &(TextTarget){&schema, .marks_given = true}, .check = check_marks};
    icepin_error error;
    assert_ok(run_trial(&system_allocator, &trial, &error));
    assert_int_equal(trial.rows, 3);
}

static Slice random_text(uint64_t *seed, Slice letters, uint8_t room[64]) {
    size_t size = random_next(seed) % 64;
    for (size_t i = 0; i < size; i++)
        room[i] = letters.data[random_next(seed) % letters.size];
    return (Slice){room, size};
}

static void finds_what_a_plain_loop_finds(void **state) {
    (void)state;
    uint8_t room[64];
    for (uint64_t seed = 1, round = 0; round < 20000; round++) {
        Slice text =
            random_text(&seed, slice_of("abcdefghijklmnopqrstuvwxyz é ,\r\n\"\\\x1F"), room);
        const uint8_t *end = text.data + text.size, *in_line = room, *in_string = room;
        while (in_line < end && !strchr(",\r\n", *in_line))
            in_line++;
        while (in_string < end && !strchr("\r\n\"\\\x1F", *in_string))
            in_string++;
        assert_ptr_equal(find_in_line(room, end, ','), in_line);
        assert_ptr_equal(find_in_json_string(room, end), in_string);
    }
}

/* Wherever a text is cut, a block ends at the last whole record, and lines are counted alike. */
static void cuts_blocks_between_records(void **state) {
    (void)state;
    SCOPED(buffer_free) Buffer cells = {.allocator = &system_allocator};
    icepin_error error;
    uint8_t room[64];
    for (uint64_t seed = 1, round = 0; round < 20000; round++) {
        Slice text = random_text(&seed, slice_of("aaaa ,,,\"\"\r\n\n"), room);
        size_t cut = random_next(&seed) % (text.size + 1), expected = 0;
        TextRecord record = {0};
        for (TextRecords records = {text, 1, ','}; records.rest.size > 0 && !record.fault;) {
            assert_int_equal(records.line,
                             1 + line_ends_in((Slice){room, text.size - records.rest.size}));
            assert_ok(records_take(&records, &cells, &record, &error));
            size_t end = text.size - records.rest.size;
            bool is_ended = record.text.data + record.text.size < room + end;
            if (is_ended && (end < cut || (end == cut && room[end - 1] == '\n')))
                expected = end;
        }
        if (!record.fault && cut > 0 && room[cut - 1] != '\r')
            assert_int_equal(records_whole_size((Slice){room, cut}, ','), expected);
    }
}

static void rounds_as_the_c_library_does(void **state) {
    (void)state;
    for (uint64_t seed = 1, round = 0; round < 200000; round++) {
        char text[48];
        uint64_t digits = random_next(&seed) >> (1 + random_next(&seed) % 63);
        unsigned scale = (unsigned)(random_next(&seed) % 28);
        ShortNumber number;
        (void)snprintf(text, sizeof text, "%llu", (unsigned long long)digits);
        assert_true(short_number_read(slice_of(text), '.', &number) && number.digits == digits);
        (void)snprintf(text, sizeof text, "%llue-%u", (unsigned long long)digits, scale);
        assert_true(real_of_digits(digits, scale, TYPE_DOUBLE) == strtod(text, NULL));
        assert_true(real_of_digits(digits, scale, TYPE_FLOAT) == strtof(text, NULL));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TESTBED_TEST(survives_any_failed_allocation),
                                       TESTBED_TEST(allocates_by_the_block),
                                       TESTBED_TEST(tells_a_write_which_members_are_missing),
                                       cmocka_unit_test(finds_what_a_plain_loop_finds),
                                       cmocka_unit_test(cuts_blocks_between_records),
                                       cmocka_unit_test(rounds_as_the_c_library_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
