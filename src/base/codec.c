#include "base/codec.h"

#include <assert.h>
#include <brotli/decode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#define ZSTD_STATIC_LINKING_ONLY /* For some parameters, and ZSTD_getCParams. */
#include <zstd.h>
#include <zstd_errors.h>

enum { ZSTD_LEVEL = 3, GZIP_LEVEL = 3 };

typedef enum DecodeResult { DECODED, DAMAGED, NO_ROOM, NO_MEMORY } DecodeResult;

static const char *const codec_names[] = {"stored", "snappy", "gzip", "deflate",
                                          "brotli", "LZ4",    "LZ4",  "zstd"};

void codecs_free(Codecs *codecs) {
    ZSTD_freeDCtx(codecs->zstd_reader);
    ZSTD_freeCCtx(codecs->zstd_writer);
    libdeflate_free_decompressor(codecs->inflater);
    libdeflate_free_compressor(codecs->deflater);
    *codecs = (Codecs){0};
}

/* Each decoder takes the room in `*size`, and leaves there what it wrote. */

static DecodeResult decode_deflate(Codecs *codecs, Codec codec, Slice input, uint8_t *out,
                                   size_t *size) {
    if (!codecs->inflater && !(codecs->inflater = libdeflate_alloc_decompressor()))
        return NO_MEMORY;
    size_t done = 0;
    do {
        size_t read, written;
        bool gzip = input.size > 0 && input.data[0] == 0x1F;
        enum libdeflate_result result = (codec == CODEC_DEFLATE ? libdeflate_deflate_decompress_ex
                                         : gzip                 ? libdeflate_gzip_decompress_ex
                                                                : libdeflate_zlib_decompress_ex)(
            codecs->inflater, input.data, input.size, out + done, *size - done, &read, &written);
        if (result != LIBDEFLATE_SUCCESS)
            return result == LIBDEFLATE_INSUFFICIENT_SPACE ? NO_ROOM : DAMAGED;
        input = slice_after(input, read);
        done += written;
    } while (codec == CODEC_GZIP && input.size > 0);
    *size = done;
    return DECODED;
}

static DecodeResult decode_lz4_block(Slice input, uint8_t *out, size_t *size) {
    if (input.size > INT32_MAX || *size > INT32_MAX)
        return DAMAGED;
    int written =
        LZ4_decompress_safe((const char *)input.data, (char *)out, (int)input.size, (int)*size);
    if (written < 0)
        return DAMAGED;
    *size = (size_t)written;
    return DECODED;
}

/* A frame is its decompressed size, then blocks that each have their compressed size in front. */
static bool decode_hadoop_frames(Slice input, uint8_t *out, size_t size) {
    size_t done = 0;
    while (input.size >= 4) {
        size_t frame_end = done + load_u32_big_endian(input.data);
        input = slice_after(input, 4);
        if (frame_end > size)
            return false;
        while (done < frame_end) {
            if (input.size < 4 || load_u32_big_endian(input.data) > input.size - 4)
                return false;
            Slice block = {input.data + 4, load_u32_big_endian(input.data)};
            size_t written = frame_end - done;
            if (decode_lz4_block(block, out + done, &written) != DECODED)
                return false;
            input = slice_after(input, 4 + block.size);
            done += written;
        }
    }
    return input.size == 0 && done == size;
}

static bool has_zstd_reader(Codecs *codecs) {
    if (!codecs->zstd_reader && (codecs->zstd_reader = ZSTD_createDCtx()))
        /* Decode straight into the output, rather than through a window of zstd's own. */
        (void)ZSTD_DCtx_setParameter(codecs->zstd_reader, ZSTD_d_stableOutBuffer, 1);
    return codecs->zstd_reader != NULL;
}

static DecodeResult zstd_outcome(size_t result) {
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error:
        return DECODED;
    case ZSTD_error_dstSize_tooSmall:
        return NO_ROOM;
    case ZSTD_error_memory_allocation:
        return NO_MEMORY;
    default:
        return DAMAGED;
    }
}

static DecodeResult decode(Codecs *codecs, Codec codec, Slice input, uint8_t *out, size_t *size) {
    switch (codec) {
    case CODEC_NONE:
        if (input.size > *size)
            return NO_ROOM;
        *size = input.size;
        memcpy(out, input.data, input.size);
        return DECODED;
    case CODEC_SNAPPY: {
        snappy_status status =
            snappy_uncompress((const char *)input.data, input.size, (char *)out, size);
        return status == SNAPPY_OK                 ? DECODED
               : status == SNAPPY_BUFFER_TOO_SMALL ? NO_ROOM
                                                   : DAMAGED;
    }
    case CODEC_GZIP:
    case CODEC_DEFLATE:
        return decode_deflate(codecs, codec, input, out, size);
    case CODEC_BROTLI:
        return BrotliDecoderDecompress(input.size, input.data, size, out) ==
                       BROTLI_DECODER_RESULT_SUCCESS
                   ? DECODED
                   : DAMAGED;
    case CODEC_LZ4_HADOOP:
        return decode_hadoop_frames(input, out, *size) ? DECODED
                                                       : decode_lz4_block(input, out, size);
    case CODEC_LZ4_RAW:
        return decode_lz4_block(input, out, size);
    case CODEC_ZSTD:
        if (!has_zstd_reader(codecs))
            return NO_MEMORY;
        *size = ZSTD_decompressDCtx(codecs->zstd_reader, out, *size, input.data, input.size);
        return zstd_outcome(*size);
    }
    return DAMAGED;
}

/* Feeds zstd just the input that it asks for, which is one block at a time. */
static DecodeResult decode_zstd_blocks(Codecs *codecs, Inflation *inflation, size_t wanted) {
    if (!has_zstd_reader(codecs))
        return NO_MEMORY;
    if (inflation->consumed == 0)
        (void)ZSTD_DCtx_reset(codecs->zstd_reader, ZSTD_reset_session_only);
    ZSTD_outBuffer out = {inflation->output, inflation->size, inflation->done};
    ZSTD_inBuffer in = {inflation->input.data, inflation->consumed, inflation->consumed};
    for (size_t hint = 1; out.pos < wanted;) {
        if (in.pos == inflation->input.size)
            return DAMAGED;
        in.size = MIN(in.pos + MAX(hint, 1), inflation->input.size);
        hint = ZSTD_decompressStream(codecs->zstd_reader, &out, &in);
        if (ZSTD_isError(hint))
            return zstd_outcome(hint);
    }
    inflation->done = out.pos;
    inflation->consumed = in.pos;
    return DECODED;
}

static icepin_status report(DecodeResult outcome, Codec codec, icepin_error *error) {
    if (outcome == DECODED)
        return ICEPIN_OK;
    if (outcome == NO_MEMORY)
        return OUT_OF_MEMORY(error);
    return FAIL(error, ICEPIN_CORRUPT, "the %s data is damaged or truncated", codec_names[codec]);
}

icepin_status codec_inflate(Codecs *codecs, Inflation *inflation, size_t wanted,
                            icepin_error *error) {
    wanted = MIN(wanted, inflation->size);
    if (inflation->done >= wanted)
        return ICEPIN_OK;
    bool in_steps = inflation->consumed > 0 ||
                    (wanted < inflation->size && inflation->size > ZSTD_BLOCKSIZE_MAX);
    if (inflation->codec == CODEC_ZSTD && in_steps)
        return report(decode_zstd_blocks(codecs, inflation, wanted), CODEC_ZSTD, error);
    size_t size = inflation->size;
    DecodeResult outcome =
        decode(codecs, inflation->codec, inflation->input, inflation->output, &size);
    TRY(report(outcome == DECODED && size != inflation->size ? DAMAGED : outcome, inflation->codec,
               error));
    inflation->done = size;
    return ICEPIN_OK;
}

/* Each is the longest run that the format has, over the fewest bytes that can name it, rounded up.
 */
uint64_t codec_most_output(Codec codec, uint32_t input_size) {
    static const uint32_t ratios[] = {
        [CODEC_NONE] = 1,         [CODEC_SNAPPY] = 22,
        [CODEC_GZIP] = 1032,      [CODEC_DEFLATE] = 1032,
        [CODEC_BROTLI] = 1 << 24, [CODEC_LZ4_HADOOP] = 255,
        [CODEC_LZ4_RAW] = 255,    [CODEC_ZSTD] = ZSTD_BLOCKSIZE_MAX / 4};
    return (uint64_t)ratios[codec] * input_size;
}

icepin_status codec_decompress(Codecs *codecs, Codec codec, Slice input, const Limits *limits,
                               Limit limit, Buffer *out, icepin_error *error) {
    size_t most = limits->most[limit];
    buffer_clear(out);
    for (size_t room = MAX(out->capacity, 8 * input.size + 256);; room *= 4) {
        size_t size = MIN(room, most);
        TRY(buffer_reserve(out, size, error));
        DecodeResult outcome = decode(codecs, codec, input, out->data, &size);
        if (outcome == DECODED)
            out->size = size;
        if (outcome != NO_ROOM)
            return report(outcome, codec, error);
        if (room >= most)
            return limit_check(limits, limit, "the compressed data expands to at least", most + 1,
                               error);
    }
}

static size_t encode_zstd(Codecs *codecs, Slice input, uint8_t *out, size_t room) {
    enum { AUTOMATIC = 0, UNCOMPRESSED = 2 }; /* Their names differ between zstd's versions. */
    if (!codecs->zstd_writer && !(codecs->zstd_writer = ZSTD_createCCtx()))
        return 0;
    ZSTD_CCtx *writer = codecs->zstd_writer;
    ZstdOptions options = codecs->zstd;
    int level = options.level ? options.level : ZSTD_LEVEL;
    unsigned shortest_match = options.matches_as_in
                                  ? ZSTD_getCParams(level, options.matches_as_in, 0).minMatch
                                  : AUTOMATIC;
    (void)ZSTD_CCtx_reset(writer, ZSTD_reset_session_only);
    (void)ZSTD_CCtx_setParameter(writer, ZSTD_c_compressionLevel, level);
    (void)ZSTD_CCtx_setParameter(writer, ZSTD_c_minMatch, (int)shortest_match);
    (void)ZSTD_CCtx_setParameter(writer, ZSTD_c_literalCompressionMode,
                                 options.raw_literals ? UNCOMPRESSED : AUTOMATIC);
    size_t size = ZSTD_compress2(writer, out, room, input.data, input.size);
    return ZSTD_isError(size) ? 0 : size;
}

/* The size of what it wrote, which is never 0 unless it has failed. */
static size_t encode(Codecs *codecs, Codec codec, Slice input, uint8_t *out, size_t room) {
    const char *from = (const char *)input.data;
    switch (codec) {
    case CODEC_SNAPPY:
        return snappy_compress(from, input.size, (char *)out, &room) == SNAPPY_OK ? room : 0;
    case CODEC_GZIP:
        if (!codecs->deflater && !(codecs->deflater = libdeflate_alloc_compressor(GZIP_LEVEL)))
            return 0;
        return libdeflate_gzip_compress(codecs->deflater, from, input.size, out, room);
    case CODEC_LZ4_RAW:
        return (size_t)LZ4_compress_default(from, (char *)out, (int)input.size,
                                            (int)MIN(room, INT32_MAX));
    default:
        assert(codec == CODEC_ZSTD);
        return encode_zstd(codecs, input, out, room);
    }
}

icepin_status codec_compress(Codecs *codecs, Codec codec, Slice input, Buffer *out,
                             icepin_error *error) {
    /* Of the other three, snappy needs the most room. */
    size_t room = codec == CODEC_ZSTD ? ZSTD_compressBound(input.size)
                                      : snappy_max_compressed_length(input.size);
    TRY(buffer_reserve(out, room, error));
    size_t size = encode(codecs, codec, input, buffer_end(out), room);
    out->size += size;
    return size > 0 ? ICEPIN_OK : OUT_OF_MEMORY(error);
}
