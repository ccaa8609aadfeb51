/* Compression, for Parquet pages, Avro blocks and gzipped metadata. */
#ifndef ICEPIN_BASE_CODEC_H
#define ICEPIN_BASE_CODEC_H

#include "base/limits.h"

typedef enum Codec {
    CODEC_NONE,
    CODEC_SNAPPY,
    CODEC_GZIP, /* Any number of members; a zlib stream is taken too. */
    CODEC_DEFLATE,
    CODEC_BROTLI,
    CODEC_LZ4_HADOOP, /* Hadoop's frames, or else one bare block as old writers stored it. */
    CODEC_LZ4_RAW,
    CODEC_ZSTD
} Codec;

/* Zero means the usual. */
typedef struct ZstdOptions {
    int level;
    /* Leaves out Huffman's coding, whose tables a reader must build for each input. */
    bool raw_literals;
    /* zstd takes shorter matches in a small input, and those are slow to decode. With this, it
     * takes only those that it would in an input of so many bytes. */
    size_t matches_as_in;
} ZstdOptions;

/* The reusable state of the compression libraries. It starts zeroed, and serves one thread. */
typedef struct Codecs {
    struct ZSTD_DCtx_s *zstd_reader;
    struct ZSTD_CCtx_s *zstd_writer;
    struct libdeflate_decompressor *inflater;
    struct libdeflate_compressor *deflater;
    ZstdOptions zstd; /* For the next compression. */
} Codecs;

void codecs_free(Codecs *codecs);

/* A decompression that need not run to its end. Set the first four fields, and zero the others. */
typedef struct Inflation {
    Codec codec;
    Slice input;
    uint8_t *output;
    size_t size; /* Exactly what the input holds. */
    size_t done; /* How much of the output is ready. */
    size_t consumed;
} Inflation;

/* Makes at least the first `wanted` bytes ready. Only zstd can stop early, after a block of up to
 * 128 KiB; an inflation that stopped early ends when `codecs` starts another. */
MUST_CHECK icepin_status codec_inflate(Codecs *codecs, Inflation *inflation, size_t wanted,
                                       icepin_error *error);

/* No input of that size expands to more. */
uint64_t codec_most_output(Codec codec, uint32_t input_size);

/* Replaces the content of `out` with input whose size is not known, up to a limit. For
 * CODEC_SNAPPY, CODEC_GZIP, CODEC_DEFLATE and CODEC_ZSTD. */
MUST_CHECK icepin_status codec_decompress(Codecs *codecs, Codec codec, Slice input,
                                          const Limits *limits, Limit limit, Buffer *out,
                                          icepin_error *error);

/* Appends `input`, of less than 2 GiB, at a level that favours speed. For CODEC_SNAPPY, CODEC_GZIP,
 * CODEC_LZ4_RAW and CODEC_ZSTD. */
MUST_CHECK icepin_status codec_compress(Codecs *codecs, Codec codec, Slice input, Buffer *out,
                                        icepin_error *error);

#endif
