#include "parquet/kernels.h"

void unpack_portable(const uint8_t *packed, unsigned width, size_t first, size_t count,
                     uint32_t *out) {
    uint64_t mask = (UINT64_C(1) << width) - 1;
    for (size_t i = 0, bit = first * width; i < count; i++, bit += width)
        out[i] = (uint32_t)((load_u64(packed + bit / 8) >> (bit % 8)) & mask);
}

bool check_ids_portable(const uint32_t *ids, size_t count, size_t limit) {
    return all_below(ids, count, limit);
}

ALWAYS_INLINE void gather_width(const uint8_t *values, size_t width, const uint32_t *ids,
                                size_t count, uint8_t *out) {
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, values + ids[i] * width, width);
}

/* One body, compiled for each target. Plain loads match the gather instructions on the CPUs where
 * those are fast, and beat them by far where microcode has slowed them. */
ALWAYS_INLINE bool gather(const uint8_t *values, size_t width, size_t limit, const uint32_t *ids,
                          size_t count, uint8_t *out) {
    if (!all_below(ids, count, limit))
        return false;
    switch (width) {
    case 4:
        gather_width(values, 4, ids, count, out);
        break;
    case 8:
        gather_width(values, 8, ids, count, out);
        break;
    case 16:
        gather_width(values, 16, ids, count, out);
        break;
    default:
        gather_width(values, width, ids, count, out);
    }
    return true;
}

bool gather_portable(const uint8_t *values, size_t width, size_t limit, const uint32_t *ids,
                     size_t count, uint8_t *out) {
    return gather(values, width, limit, ids, count, out);
}

#if CPU_X86
#include <immintrin.h>

TARGET_AVX2 bool check_ids_avx2(const uint32_t *ids, size_t count, size_t limit) {
    return all_below(ids, count, limit);
}

TARGET_AVX2 bool gather_avx2(const uint8_t *values, size_t width, size_t limit, const uint32_t *ids,
                             size_t count, uint8_t *out) {
    return gather(values, width, limit, ids, count, out);
}

/* Eight numbers fill `width` bytes. Each half of the register takes the bytes of four of them, and
 * each lane picks the four bytes that its number lies in, which is enough for up to 25 bits. */
TARGET_AVX2 void unpack_avx2(const uint8_t *packed, unsigned width, size_t first, size_t count,
                             uint32_t *out) {
    size_t done = width > 25 ? count : MIN(count, (8 - first % 8) % 8);
    unpack_portable(packed, width, first, done, out);

    int w = (int)width, odd = 4 * w % 8;
    __m256i bits = _mm256_setr_epi32(0, w, 2 * w, 3 * w, odd, odd + w, odd + 2 * w, odd + 3 * w);
    __m256i picks = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101)),
        _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((int)((UINT64_C(1) << width) - 1));
    for (const uint8_t *at = packed + (first + done) / 8 * width; done + 8 <= count;
         done += 8, at += width) {
        __m256i bytes = _mm256_loadu2_m128i((const void *)(at + width / 2), (const void *)at);
        __m256i numbers = _mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, picks), shifts);
        _mm256_storeu_si256((void *)(out + done), _mm256_and_si256(numbers, mask));
    }
    unpack_portable(packed, width, first + done, count - done, out + done);
}
#endif
