/* Operations on runs of bits. Bits after a run that is written, in its last byte, are undefined. */
#ifndef ICEPIN_BASE_BITMAP_H
#define ICEPIN_BASE_BITMAP_H

#include "base/bytes.h"

void bitmap_fill(uint8_t *bitmap, size_t start, size_t count, bool bit);

/* Sets each bit to whether the matching byte is not zero. */
void bitmap_from_bytes(uint8_t *bitmap, size_t start, const uint8_t *bytes, size_t count);

/* How many of the first `count` bits are set. */
size_t bitmap_count(const uint8_t *bitmap, size_t count);

/* Writes the indexes of the set bits among the first `count`, and returns how many there are. */
size_t bitmap_to_indexes(const uint8_t *bitmap, size_t count, uint32_t *indexes);

#endif
