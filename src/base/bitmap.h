/* Operations on runs of bits. Bits after a run that is written, in its last byte, are undefined. */
#ifndef ICEPIN_BASE_BITMAP_H
#define ICEPIN_BASE_BITMAP_H

#include "base/bytes.h"
#include "base/cpu.h"

void bitmap_fill(uint8_t *bitmap, size_t start, size_t count, bool bit);

/* Sets each bit to whether the matching byte is not zero. */
void bitmap_from_bytes(uint8_t *bitmap, size_t start, const uint8_t *bytes, size_t count);

/* How many of the first `count` bits are set. */
size_t bitmap_count(const uint8_t *bitmap, size_t count);

/* Writes the indexes of the set bits among the first `count`, and returns how many there are. */
size_t bitmap_to_indexes(const uint8_t *bitmap, size_t count, uint32_t *indexes);

/* The kernels under bitmap_from_bytes and bitmap_count. They touch nothing beyond their runs. */

/* Fills `size` bytes of a bitmap from eight times as many bytes. */
typedef void PackBitsKernel(const uint8_t *bytes, size_t size, uint8_t *bitmap);

/* Counts the set bits of whole 64-bit words. */
typedef size_t CountBitsKernel(const uint8_t *bitmap, size_t word_count);

PackBitsKernel pack_bits_portable;
CountBitsKernel count_bits_portable;
#if CPU_X86
PackBitsKernel pack_bits_avx2;
CountBitsKernel count_bits_avx2;
#endif

#endif
