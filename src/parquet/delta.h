/* Decodes DELTA_BINARY_PACKED. The input must have a buffer's slack after it. A function returns
 * false if the input is damaged or ends early. */
#ifndef ICEPIN_PARQUET_DELTA_H
#define ICEPIN_PARQUET_DELTA_H

#include "base/bytes.h"

typedef struct Delta {
    const uint8_t *at; /* The next miniblock, or the next block. */
    const uint8_t *end;
    size_t miniblock_size;
    size_t miniblock_count;
    uint64_t left; /* Numbers not yet read, the first one included. */
    uint64_t last;
    bool first_is_read;

    uint64_t least_delta;  /* Of the present block. */
    const uint8_t *widths; /* Of its remaining miniblocks. */
    size_t widths_left;

    const uint8_t *packed; /* The present miniblock. */
    unsigned width;
    size_t packed_index;
} Delta;

bool delta_start(Delta *delta, Slice bytes);

/* 32-bit numbers are the low halves of these. */
bool delta_read(Delta *delta, uint64_t *out, size_t count);

/* Finds the bytes that follow the numbers, without reading them. */
bool delta_rest(Delta delta, Slice *out);

#endif
