/* The input comes from each library's own compressor. */
#include "support/support.h"

#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>

#include "base/codec.h"

enum { ZSTD_BLOCK = 128 << 10, SIZE = 4 * ZSTD_BLOCK, ROOM = 2 * SIZE };

static uint8_t plain[SIZE], packed[ROOM], output[SIZE + 1];

static int setup(void **state) {
    static Codecs codecs;
    uint64_t seed = 1;
    for (size_t i = 0; i < SIZE; i++)
        plain[i] = (uint8_t)(i % 64 ? i / 1000 : random_next(&seed));
    *state = &codecs;
    return 0;
}

static int teardown(void **state) {
    codecs_free(*state);
    return 0;
}

typedef size_t (*Deflate)(struct libdeflate_compressor *, const void *, size_t, void *, size_t);

/* Compresses `plain` in equal parts, one after the other. */
static Slice pack_deflate(Deflate deflate, size_t parts) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);
    size_t size = 0;
    for (size_t done = 0; done < SIZE; done += SIZE / parts)
        size += deflate(compressor, plain + done, SIZE / parts, packed + size, ROOM - size);
    libdeflate_free_compressor(compressor);
    return (Slice){packed, size};
}

static size_t pack_lz4(size_t start, size_t size, size_t to) {
    return (size_t)LZ4_compress_default((const char *)plain + start, (char *)packed + to, (int)size,
                                        (int)(ROOM - to));
}

/* Two frames of two blocks each. */
static Slice pack_hadoop(void) {
    size_t size = 0;
    for (size_t block = 0; block < 4; block++) {
        if (block % 2 == 0) {
            store_u32(packed + size, __builtin_bswap32(SIZE / 2));
            size += 4;
        }
        size_t block_size = pack_lz4(block * SIZE / 4, SIZE / 4, size + 4);
        store_u32(packed + size, __builtin_bswap32((uint32_t)block_size));
        size += 4 + block_size;
    }
    return (Slice){packed, size};
}

static Slice pack_zstd(Codecs *codecs) {
    icepin_error error;
    Buffer buffer = {.allocator = &system_allocator};
    assert_ok(codec_compress(codecs, CODEC_ZSTD, (Slice){plain, SIZE}, &buffer, &error));
    Slice copy = {memcpy(packed, buffer.data, buffer.size), buffer.size};
    buffer_free(&buffer);
    return copy;
}

static icepin_status inflate_all(Codecs *codecs, Codec codec, Slice input, size_t size,
                                 icepin_error *error) {
    Inflation inflation = {.codec = codec, .input = input, .output = output, .size = size};
    memset(output, 0, sizeof output);
    return codec_inflate(codecs, &inflation, SIZE_MAX, error);
}

static void check_known_size(Codecs *codecs, Codec codec, Slice input, Slice expected) {
    icepin_error error;
    size_t size = expected.size;
    Slice cut = {input.data, input.size - 5};
    assert_fails(inflate_all(codecs, codec, cut, size, &error), ICEPIN_CORRUPT, "truncated");
    assert_fails(inflate_all(codecs, codec, input, size - 1, &error), ICEPIN_CORRUPT, "damaged");
    assert_fails(inflate_all(codecs, codec, input, size + 1, &error), ICEPIN_CORRUPT, "damaged");
    assert_ok(inflate_all(codecs, codec, input, size, &error));
    assert_memory_equal(output, expected.data, size);
}

static void check_any_size(Codecs *codecs, Codec codec, Slice input) {
    icepin_error error;
    check_known_size(codecs, codec, input, (Slice){plain, SIZE});
    Buffer out = {.allocator = &system_allocator};
    Limits limits = {{[LIMIT_METADATA_BYTES] = SIZE, [LIMIT_AVRO_BLOCK_BYTES] = SIZE - 1}};
    assert_ok(codec_decompress(codecs, codec, input, &limits, LIMIT_METADATA_BYTES, &out, &error));
    assert_true(slice_equal(buffer_slice(&out), (Slice){plain, SIZE}));
    assert_fails(
        codec_decompress(codecs, codec, input, &limits, LIMIT_AVRO_BLOCK_BYTES, &out, &error),
        ICEPIN_UNSUPPORTED, "icepin.max-avro-block-bytes");
    buffer_free(&out);
}

static void each_codec_gives_exactly_the_expected_size(void **state) {
    size_t size = ROOM;
    assert_int_equal(snappy_compress((const char *)plain, SIZE, (char *)packed, &size), SNAPPY_OK);
    check_any_size(*state, CODEC_SNAPPY, (Slice){packed, size});
    check_any_size(*state, CODEC_GZIP, pack_deflate(libdeflate_gzip_compress, 1));
    check_any_size(*state, CODEC_GZIP, pack_deflate(libdeflate_gzip_compress, 4));
    check_any_size(*state, CODEC_GZIP, pack_deflate(libdeflate_zlib_compress, 1));
    check_any_size(*state, CODEC_DEFLATE, pack_deflate(libdeflate_deflate_compress, 1));
    check_any_size(*state, CODEC_ZSTD, pack_zstd(*state));

    Slice whole = {plain, SIZE}, block = {packed, pack_lz4(0, SIZE, 0)};
    check_known_size(*state, CODEC_NONE, whole, whole);
    check_known_size(*state, CODEC_LZ4_RAW, block, whole);
    check_known_size(*state, CODEC_LZ4_HADOOP, block, whole);
    check_known_size(*state, CODEC_LZ4_HADOOP, pack_hadoop(), whole);
}

static void brotli_reads_what_pyarrow_wrote(void **state) {
    static const uint8_t input[] = {0x1B, 0x63, 0x00, 0x00, 0xA4, 0xC2,
                                    0xC4, 0x02, 0xB2, 0x30, 0xB8};
    uint8_t expected[100];
    for (size_t i = 0; i < sizeof expected; i++)
        expected[i] = i % 2 ? 'b' : 'a';
    check_known_size(*state, CODEC_BROTLI, (Slice){input, sizeof input},
                     (Slice){expected, sizeof expected});
}

static void zstd_stops_after_the_block_that_is_wanted_and_goes_on(void **state) {
    icepin_error error;
    Inflation inflation = {CODEC_ZSTD, pack_zstd(*state), output, SIZE, 0, 0};
    memset(output, 0, sizeof output);
    const size_t wanted[] = {1, ZSTD_BLOCK, 2 * ZSTD_BLOCK + 1, SIZE_MAX};
    const size_t blocks[] = {1, 1, 3, 4};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        assert_ok(codec_inflate(*state, &inflation, wanted[i], &error));
        assert_int_equal(inflation.done, blocks[i] * ZSTD_BLOCK);
        assert_memory_equal(output, plain, inflation.done);
    }
}

static void zstd_starts_afresh_after_stopping_early_or_failing(void **state) {
    icepin_error error;
    Slice input = pack_zstd(*state);
    Inflation cut = {CODEC_ZSTD, {input.data, input.size * 2 / 3}, output, SIZE, 0, 0};
    assert_ok(codec_inflate(*state, &cut, 1, &error));
    assert_fails(codec_inflate(*state, &cut, SIZE, &error), ICEPIN_CORRUPT, "zstd");
    for (int again = 0; again < 2; again++) {
        Inflation inflation = {CODEC_ZSTD, input, output + again, SIZE, 0, 0};
        assert_ok(codec_inflate(*state, &inflation, ZSTD_BLOCK + 1, &error));
        assert_memory_equal(inflation.output, plain, inflation.done);
    }
    check_known_size(*state, CODEC_ZSTD, input, (Slice){plain, SIZE});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_codec_gives_exactly_the_expected_size),
        cmocka_unit_test(brotli_reads_what_pyarrow_wrote),
        cmocka_unit_test(zstd_stops_after_the_block_that_is_wanted_and_goes_on),
        cmocka_unit_test(zstd_starts_afresh_after_stopping_early_or_failing),
    };
    return cmocka_run_group_tests(tests, setup, teardown);
}
