/* The inner loops of decoding. They may read up to BUFFER_SLACK bytes past their input. */
#ifndef ICEPIN_PARQUET_KERNELS_H
#define ICEPIN_PARQUET_KERNELS_H

#include "base/bytes.h"
#include "base/cpu.h"

/* Unpacks `count` numbers of `width` bits, up to 32, starting with the one numbered `first`. */
typedef void UnpackKernel(const uint8_t *packed, unsigned width, size_t first, size_t count,
                          uint32_t *out);

/* Copies the values of `width` bytes that `ids` name. False if one of them is not below `limit`. */
typedef bool GatherKernel(const uint8_t *values, size_t width, size_t limit, const uint32_t *ids,
                          size_t count, uint8_t *out);

/* Whether all the IDs are below `limit`. */
typedef bool CheckIdsKernel(const uint32_t *ids, size_t count, size_t limit);

UnpackKernel unpack_portable;
CheckIdsKernel check_ids_portable;
GatherKernel gather_portable;
#if CPU_X86
UnpackKernel unpack_avx2;
CheckIdsKernel check_ids_avx2;
GatherKernel gather_avx2;
#endif

ALWAYS_INLINE bool all_below(const uint32_t *ids, size_t count, size_t limit) {
    uint32_t greatest = 0;
    for (size_t i = 0; i < count; i++)
        greatest = MAX(greatest, ids[i]);
    return count == 0 || greatest < limit;
}

/* For a switch that gives a kernel each width from 1 to 64 as a constant. */
/* clang-format off */
#define FOR_4_WIDTHS(CASE, first) CASE(first) CASE((first) + 1) CASE((first) + 2) CASE((first) + 3)
#define FOR_16_WIDTHS(CASE, first)                                                                 \
    FOR_4_WIDTHS(CASE, first) FOR_4_WIDTHS(CASE, (first) + 4)                                      \
    FOR_4_WIDTHS(CASE, (first) + 8) FOR_4_WIDTHS(CASE, (first) + 12)
#define FOR_EACH_WIDTH(CASE)                                                                       \
    FOR_16_WIDTHS(CASE, 1) FOR_16_WIDTHS(CASE, 17) FOR_16_WIDTHS(CASE, 33) FOR_16_WIDTHS(CASE, 49)
/* clang-format on */

/* The number at bit `start`, of up to 64 bits. */
static inline uint64_t unpack_one(const uint8_t *packed, size_t start, unsigned width) {
    uint64_t bits = load_u64(packed + start / 8) >> (start % 8);
    if (width <= 56)
        return bits & ((UINT64_C(1) << width) - 1);
    bits |= (uint64_t)packed[start / 8 + 8] << 1 << (63 - start % 8);
    return bits & (UINT64_MAX >> (64 - width));
}

#endif
