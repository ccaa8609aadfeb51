/* Parquet's split-block bloom filters. A hash chooses one block, and a bit in each of its words. */
#ifndef ICEPIN_PARQUET_BLOOM_H
#define ICEPIN_PARQUET_BLOOM_H

#include "base/cpu.h"
#include "column/value.h"
#include "parquet/file.h"

enum { BLOOM_BLOCK = 32, BLOOM_WORDS = 8 };

/* Of a value in the plain encoding, without the length that a byte array has there. */
uint64_t bloom_hash(Slice stored);

/* Where the block of a hash starts in a filter of `size` bytes. */
static inline size_t bloom_block_offset(size_t size, uint64_t hash) {
    return ((hash >> 32) * (size / BLOOM_BLOCK) >> 32) * BLOOM_BLOCK;
}

/* The bits of a hash, which are the same in every filter. */
typedef struct BloomMask {
    uint32_t words[BLOOM_WORDS];
} BloomMask;

static inline BloomMask bloom_mask(uint64_t hash) {
    static const uint32_t salts[BLOOM_WORDS] = {0x47B6137B, 0x44974D91, 0x8824AD5B, 0xA2B7289D,
                                                0x705495C7, 0x2DF1424B, 0x9EFC4947, 0x5C6BFB31};
    BloomMask mask;
    for (size_t i = 0; i < BLOOM_WORDS; i++)
        mask.words[i] = UINT32_C(1) << ((uint32_t)hash * salts[i] >> 27);
    return mask;
}

static inline bool bloom_block_has(const uint8_t *block, const BloomMask *mask) {
    uint64_t missing = 0;
    for (size_t i = 0; i < BLOOM_WORDS; i += 2)
        missing |= load_u64(&mask->words[i]) & ~load_u64(block + 4 * i);
    return missing == 0;
}

/* Adds a hash to a filter of `size` bytes. */
typedef void BloomInsertKernel(uint8_t *blocks, size_t size, uint64_t hash);
BloomInsertKernel bloom_insert_portable;
#if CPU_X86
BloomInsertKernel bloom_insert_avx2;
#endif

/* Leaves in the first half of a filter what the same hashes would have made of that half alone. */
void bloom_halve(uint8_t *blocks, size_t size);

/* Reads the header of a chunk's bloom filter into `bytes`, and tells where its blocks lie. Their
 * size is 0 if the chunk has no filter of a kind that we know. */
MUST_CHECK icepin_status bloom_filter_locate(const ParquetFile *file, size_t row_group,
                                             size_t column, Buffer *bytes, ByteRange *blocks,
                                             icepin_error *error);

/* Reads the blocks of a chunk's bloom filter. `*blocks` points into `bytes`, and is empty if the
 * chunk has no filter of a kind that we know. */
MUST_CHECK icepin_status bloom_filter_read(const ParquetFile *file, size_t row_group, size_t column,
                                           Buffer *bytes, Slice *blocks, icepin_error *error);

/* False only if no value of the chunk equals `value`, which is of the column's type. */
bool bloom_filter_may_hold(Slice blocks, const ParquetColumn *column, Value value);

#endif
