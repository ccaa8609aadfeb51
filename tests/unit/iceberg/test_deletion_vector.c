#include "support/testbed.h"

#include "iceberg/deletion_vector.h"
#include "iceberg/roaring.h"

typedef icepin_status (*Decode)(Slice bytes, uint64_t most, Buffer *out, icepin_error *error);

static const char *sample_path(Testbed *testbed, const char *name) {
    return shared_path(&testbed->arena,
                       (const char *)testbed_json(testbed, "data/puffin/%s", name).data);
}

/* The expected values are those that pyroaring reads. */
static void public_bitmaps_are_decoded_whole_and_refused_when_cut(void **state) {
    static const struct {
        const char *name;
        Decode decode;
        size_t count;
        uint64_t sum;
    } samples[] = {
        {"64mapempty.bin", roaring_decode, 0, 0},
        {"64map32bitvals.bin", roaring_decode, 10, 45},
        {"64mapspreadvals.bin", roaring_decode, 100, 1932735283650},
        {"empty-position-index.bin", deletion_vector_decode, 0, 0},
        {"small-alternating-values-position-index.bin", deletion_vector_decode, 5, 25},
        {"small-and-large-values-position-index.bin", deletion_vector_decode, 4, 4294967696},
        {"all-container-types-position-index.bin", deletion_vector_decode, 132561, 283601083008633},
        {"deletion-vector-v1-payload.bin", deletion_vector_decode, 5, 25},
    };
    icepin_error error;
    Buffer out = {.allocator = &system_allocator};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        Slice bytes = testbed_read(*state, sample_path(*state, samples[i].name));
        uint64_t sum = 0;
        assert_ok(samples[i].decode(bytes, samples[i].count, &out, &error));
        assert_int_equal(BUFFER_COUNT(&out, uint64_t), samples[i].count);
        for (size_t j = 0; j < samples[i].count; j++)
            sum += BUFFER_ITEMS(&out, uint64_t)[j];
        assert_int_equal(sum, samples[i].sum);
        if (samples[i].count > 0)
            assert_fails(samples[i].decode(bytes, samples[i].count - 1, &out, &error),
                         ICEPIN_CORRUPT, "more than");
        while (bytes.size-- > 0)
            assert_fails(samples[i].decode(bytes, UINT64_MAX, &out, &error), ICEPIN_CORRUPT, "");
    }
    Slice negative = testbed_read(*state, sample_path(*state, "64maphighvals.bin"));
    assert_fails(roaring_decode(negative, UINT64_MAX, &out, &error), ICEPIN_CORRUPT, "damaged");
    buffer_free(&out);
}

static void damage_never_passes_unnoticed_or_out_of_order(void **state) {
    Testbed *testbed = *state;
    icepin_error error;
    Buffer out = {.allocator = &system_allocator};
    Slice blob =
        testbed_read(testbed, sample_path(testbed, "all-container-types-position-index.bin"));
    uint8_t *bytes = arena_copy(&testbed->arena, blob.data, blob.size);
    for (size_t i = 0; i < 2 * blob.size; i++) {
        bytes[i / 2] ^= i % 2 ? 0x01 : 0x80;
        assert_fails(deletion_vector_decode((Slice){bytes, blob.size}, UINT64_MAX, &out, &error),
                     ICEPIN_CORRUPT, "deletion vector");
        bool passed =
            roaring_decode((Slice){bytes + 8, blob.size - 12}, UINT64_MAX, &out, NULL) == ICEPIN_OK;
        for (size_t j = 1; passed && j < BUFFER_COUNT(&out, uint64_t); j++)
            assert_true(BUFFER_ITEMS(&out, uint64_t)[j - 1] < BUFFER_ITEMS(&out, uint64_t)[j]);
        bytes[i / 2] = blob.data[i / 2];
    }
    buffer_free(&out);
}

static void a_container_of_bits_must_hold_its_count(void **state) {
    (void)state;
    icepin_error error;
    Buffer out = {.allocator = &system_allocator};
    /* One bitmap under the key 2, with one container under the key 1, of 2^15 members. */
    uint32_t words[7 + 2048] = {1, 0, 2, 12346, 1, 0x7FFF0001, 16};
    Slice bytes = {(const uint8_t *)words, sizeof words};
    memset(words + 7, 0xAA, 8192);
    assert_ok(roaring_decode(bytes, 1 << 15, &out, &error));
    for (uint64_t i = 0; i < 1 << 15; i++)
        assert_int_equal(BUFFER_ITEMS(&out, uint64_t)[i], 0x200010000 + 2 * i + 1);
    words[7] = 0xAAAAAAAB;
    assert_fails(roaring_decode(bytes, UINT64_MAX, &out, &error), ICEPIN_CORRUPT, "damaged");
    words[7] = 0xAAAAAAA8;
    assert_fails(roaring_decode(bytes, UINT64_MAX, &out, &error), ICEPIN_CORRUPT, "damaged");
    buffer_free(&out);
}

static icepin_status read_second_blob(const Allocator *allocator, void *file, icepin_error *error) {
    Testbed testbed;
    Buffer out = {.allocator = allocator};
    icepin_status status;
    TRY_OR_DONE(testbed_open(&testbed, allocator, error));
    TRY_OR_DONE(deletion_vector_read(testbed.io, file, 1000, &out, error));
    assert_memory_equal(out.data, ((uint64_t[]){50, 150}), 16);
done:
    buffer_free(&out);
    testbed_close(&testbed);
    return status;
}

static void a_blob_is_read_from_its_place(void **state) {
    icepin_error error;
    ContentFile file = {.location = sample_path(*state, "multi-blob-dv.puffin"),
                        .content_offset = 50,
                        .content_size = 44,
                        .record_count = 2};
    sweep_allocations(read_second_blob, &file);
    file.record_count = 3;
    assert_fails(read_second_blob(&system_allocator, &file, &error), ICEPIN_CORRUPT,
                 "multi-blob-dv.puffin: the deletion vector has 2 positions");
    file.content_size = -1;
    assert_fails(read_second_blob(&system_allocator, &file, &error), ICEPIN_CORRUPT, "truncated");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(public_bitmaps_are_decoded_whole_and_refused_when_cut),
        TESTBED_TEST(damage_never_passes_unnoticed_or_out_of_order),
        cmocka_unit_test(a_container_of_bits_must_hold_its_count),
        TESTBED_TEST(a_blob_is_read_from_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
