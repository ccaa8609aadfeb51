/* Damaged copies of the small public files, which between them have every encoding, codec and kind
 * of nesting. A read may end in any status, but must stay in its memory and give sound vectors. */
#include "support/testbed.h"

#include <stdlib.h>

#include "fuzz/statistics.h"
#include "parquet/reader.h"

enum { LARGEST_FILE = 16 << 10, LARGEST_BLOCK = 64 << 20, ROUNDS = 250, BATCH_ROWS = 300 };
enum { GROWTH = 4, MOST_DAMAGES = 3 };

typedef struct Reading {
    ParquetFile file;
    ParquetReader reader;
    Vector batch;
    Buffer bytes;
} Reading;

static void *reallocate_modestly(void *state, void *block, size_t size) {
    (void)state;
    assert_in_range(size, 1, LARGEST_BLOCK);
    return realloc(block, size);
}

static void *allocate_modestly(void *state, size_t size) {
    return reallocate_modestly(state, NULL, size);
}

static void check_vector(const Vector *vector) {
    Type type = vector->field->type;
    size_t inner = vector->length;
    if (vector->null_count > 0)
        assert_true(vector->validity.size >= bitmap_bytes(vector->length));
    if (type_is_variable(type) || type_is_repeated(type)) {
        const int32_t *offsets = vector_offsets(vector);
        assert_int_equal(BUFFER_COUNT(&vector->offsets, int32_t), vector->length + 1);
        assert_int_equal(offsets[0], 0);
        for (size_t i = 0; i < vector->length; i++)
            assert_true(offsets[i] <= offsets[i + 1]);
        inner = (size_t)offsets[vector->length];
    }
    assert_int_equal(vector->values.size, inner * (type_is_variable(type) ? 1 : type_width(type)));
    for (size_t i = 0; i < vector->field->child_count; i++) {
        assert_int_equal(vector->children[i].length, inner);
        check_vector(&vector->children[i]);
    }
}

/* A stream takes the first batches whole. A fetch takes single rows, from the last one back. */
static icepin_status read_rows(Reading *reading, Access access, icepin_error *error) {
    const ParquetFooter *footer = reading->file.footer;
    TRY(vector_bind(&reading->batch, &footer->schema.root, reading->bytes.allocator, error));
    TRY(parquet_reader_bind(&reading->reader, &reading->file, &footer->schema.root, access, error));
    for (uint64_t step = 0, count = footer->row_count; step < 4 && count > 0; step++) {
        uint64_t row = (count - 1) / (step + 1);
        RowRange range = {row, row + 1};
        if (access == ACCESS_STREAM)
            range = (RowRange){MIN(step * BATCH_ROWS, count), MIN((step + 1) * BATCH_ROWS, count)};
        TRY(parquet_reader_read(&reading->reader, (RowRanges){&range, 1}, &reading->batch, error));
        check_vector(&reading->batch);
    }
    return ICEPIN_OK;
}

static icepin_status fetch_by_encoded_maps(Reading *reading, icepin_error *error) {
    buffer_clear(&reading->bytes);
    TRY(page_maps_encode(&reading->file, &reading->bytes, error));
    if (reading->bytes.size > 0)
        TRY(page_maps_adopt(&reading->file, buffer_slice(&reading->bytes), error));
    return read_rows(reading, ACCESS_FETCH, error);
}

/* Goes on after a failure, as far as it can, and returns the last one. */
static icepin_status read_in_every_way(Reading *reading, icepin_error *error) {
    const ParquetFooter *footer = reading->file.footer;
    size_t columns = footer->schema.column_count;
    icepin_status last = ICEPIN_OK;
    for (size_t way = 0; way < 3 + footer->row_group_count * columns; way++) {
        icepin_status status;
        if (way < 2)
            status = read_rows(reading, way == 0 ? ACCESS_STREAM : ACCESS_FETCH, error);
        else if (way == 2)
            status = fetch_by_encoded_maps(reading, error);
        else
            status = read_statistics(&reading->file, &reading->bytes, (way - 3) / columns,
                                     (way - 3) % columns, error);
        last = status == ICEPIN_OK ? last : status;
    }
    return last;
}

static icepin_status read_file(const Allocator *allocator, void *path, icepin_error *error) {
    Testbed testbed;
    Reading reading = {.bytes.allocator = allocator};
    icepin_status status;
    TRY_OR_DONE(testbed_open(&testbed, allocator, error));
    TRY_OR_DONE(parquet_file_open(testbed.io, path, &reading.file, error));
    status = read_in_every_way(&reading, error);
done:
    parquet_reader_free(&reading.reader);
    parquet_file_close(&reading.file);
    vector_free(&reading.batch);
    buffer_free(&reading.bytes);
    testbed_close(&testbed);
    return status;
}

/* Flips a bit, sets a byte, makes a byte a large number, or cuts bytes out from before the footer.
 * It favours the first page's header. Returns the new size, which is at most GROWTH more. */
static size_t damage(uint8_t *bytes, size_t size, uint64_t *seed) {
    size_t footer = load_u32(bytes + size - 8), end = size - 8 - MIN(footer, size - 9);
    size_t reaches[] = {MIN(end, 32), end, size - 8, size - 8};
    size_t reach = reaches[random_next(seed) % COUNT_OF(reaches)], at = random_next(seed) % reach;
    switch (random_next(seed) % 8) {
    case 0:
        at = MIN(at, end);
        memmove(bytes + at, bytes + end, size - end);
        return size - (end - at);
    case 1:
    case 2:
        memmove(bytes + at + GROWTH, bytes + at, size - at);
        memcpy(bytes + at, (uint8_t[GROWTH + 1]){0xFE, 0xFF, 0xFF, 0xFF, 0x07}, GROWTH + 1);
        store_u32(bytes + size + GROWTH - 8, (uint32_t)(at < end ? footer : footer + GROWTH));
        return size + GROWTH;
    case 3:
        bytes[at] = (uint8_t)random_next(seed);
        return size;
    default:
        bytes[at] ^= (uint8_t)(1 << random_next(seed) % 8);
        return size;
    }
}

static void read_damaged_copies(Testbed *testbed, Slice content, uint64_t *seed) {
    icepin_error error;
    Allocator modest = system_allocator;
    modest.allocate = allocate_modestly;
    modest.reallocate = reallocate_modestly;
    assert_ok(read_file(&modest, (void *)testbed_write(testbed, "copy.parquet", content), &error));
    uint8_t bytes[LARGEST_FILE + MOST_DAMAGES * GROWTH];
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t size = content.size;
        memcpy(bytes, content.data, size);
        for (size_t i = 0; i <= round % MOST_DAMAGES; i++)
            size = damage(bytes, size, seed);
        if (round % 50 == 0)
            size = random_next(seed) % size;
        const char *path = testbed_write(testbed, "copy.parquet", (Slice){bytes, size});
        assert_int_not_equal(read_file(&modest, (void *)path, &error), ICEPIN_OUT_OF_MEMORY);
    }
}

static const char *public_file(Testbed *testbed, const char *name) {
    icepin_error error;
    const char *relative = NULL;
    assert_ok(arena_format(&testbed->arena, &relative, &error, "data/parquet-testing/%s", name));
    return shared_path(&testbed->arena, relative);
}

static void no_damage_does_harm(void **state) {
    Testbed *testbed = *state;
    icepin_error error;
    Listing listing;
    uint64_t seed = 1;
    size_t tried = 0;
    assert_ok(
        storage_list(testbed->io, public_file(testbed, ""), &testbed->arena, &listing, &error));
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i].name;
        Slice content = testbed_read(testbed, public_file(testbed, name));
        if (text_ends_with(name, ".parquet") && content.size <= LARGEST_FILE) {
            read_damaged_copies(testbed, content, &seed);
            tried++;
        }
    }
    assert_true(tried >= 50);
}

static void any_allocation_may_fail(void **state) {
    static const char *const names[] = {"nested_maps.snappy.parquet", "datapage_v2.snappy.parquet",
                                        "data_index_bloom_encoding_stats.parquet",
                                        "byte_array_decimal.parquet"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        sweep_allocations(read_file, (void *)public_file(*state, names[i]));
}

int main(void) {
    const struct CMUnitTest tests[] = {TESTBED_TEST(no_damage_does_harm),
                                       TESTBED_TEST(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
