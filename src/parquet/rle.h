/* Decodes the hybrid of run lengths and bit packing that holds levels, dictionary IDs and booleans.
 * The input must have a buffer's slack after it. A function returns false if the input ends early.
 */
#ifndef ICEPIN_PARQUET_RLE_H
#define ICEPIN_PARQUET_RLE_H

#include "base/bytes.h"

typedef struct Rle {
    const uint8_t *at; /* The next run. */
    const uint8_t *end;
    unsigned width;
    size_t left;           /* Numbers in the present run. */
    uint32_t value;        /* Of a repeated run. */
    const uint8_t *packed; /* Of a packed run, else NULL. */
    size_t packed_index;
    bool high_bit_first;
} Rle;

/* `width` is at most 32. */
static inline Rle rle_over(Slice bytes, unsigned width) {
    return (Rle){.at = bytes.data, .end = bytes.data + bytes.size, .width = width};
}

/* For levels in the deprecated encoding BIT_PACKED, which is one packed run in the other bit order.
 */
static inline Rle rle_over_legacy(const uint8_t *packed, unsigned width, size_t count) {
    return (Rle){.width = width, .left = count, .packed = packed, .high_bit_first = true};
}

bool rle_read(Rle *rle, uint32_t *out, size_t count);

/* For a width of up to 8. */
bool rle_read_bytes(Rle *rle, uint8_t *out, size_t count);

bool rle_skip(Rle *rle, size_t count);

/* Skips the next `count` numbers, and returns true, if one run shows them all to be `value`. */
bool rle_skip_if_all(Rle *rle, uint32_t value, size_t count);

/* Passes over `count` values and counts the zeros among them, in one step for each repeated run. */
bool rle_count_zeros(Rle *rle, size_t count, uint64_t *zeros);

#endif
