#include "base/bitmap.h"

void pack_bits_portable(const uint8_t *bytes, size_t size, uint8_t *bitmap) {
    const uint64_t low_bits = 0x7F7F7F7F7F7F7F7F;
    for (size_t i = 0; i < size; i++) {
        uint64_t eight = load_u64(bytes + 8 * i);
        uint64_t top_bits = (((eight & low_bits) + low_bits) | eight) & ~low_bits;
        /* The product gathers the eight top bits in the highest byte. */
        bitmap[i] = (uint8_t)((top_bits * 0x0002040810204081) >> 56);
    }
}

ALWAYS_INLINE size_t count_words(const uint8_t *bitmap, size_t first, size_t end) {
    size_t total = 0;
    for (size_t i = first; i < end; i++)
        total += (size_t)__builtin_popcountll(load_u64(bitmap + 8 * i));
    return total;
}

size_t count_bits_portable(const uint8_t *bitmap, size_t word_count) {
    return count_words(bitmap, 0, word_count);
}

#if CPU_X86
#include <immintrin.h>

TARGET_AVX2 void pack_bits_avx2(const uint8_t *bytes, size_t size, uint8_t *bitmap) {
    size_t i = 0;
    for (; i + 4 <= size; i += 4) {
        __m256i block = _mm256_loadu_si256((const void *)(bytes + 8 * i));
        int zeros = _mm256_movemask_epi8(_mm256_cmpeq_epi8(block, _mm256_setzero_si256()));
        store_u32(bitmap + i, ~(uint32_t)zeros);
    }
    pack_bits_portable(bytes + 8 * i, size - i, bitmap + i);
}

/* A shuffle looks up the count of each half of a byte, and a sum of differences adds them up. */
TARGET_AVX2 size_t count_bits_avx2(const uint8_t *bitmap, size_t word_count) {
    const __m256i counts =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i half = _mm256_set1_epi8(0x0F), zero = _mm256_setzero_si256();
    __m256i sums = zero;
    size_t i = 0;
    for (; i + 4 <= word_count; i += 4) {
        __m256i block = _mm256_loadu_si256((const void *)(bitmap + 8 * i));
        __m256i low = _mm256_shuffle_epi8(counts, _mm256_and_si256(block, half));
        __m256i high =
            _mm256_shuffle_epi8(counts, _mm256_and_si256(_mm256_srli_epi16(block, 4), half));
        sums = _mm256_add_epi64(sums, _mm256_sad_epu8(_mm256_add_epi8(low, high), zero));
    }
    uint64_t lanes[4];
    _mm256_storeu_si256((void *)lanes, sums);
    return lanes[0] + lanes[1] + lanes[2] + lanes[3] + count_words(bitmap, i, word_count);
}
#endif

void bitmap_fill(uint8_t *bitmap, size_t start, size_t count, bool bit) {
    size_t end = start + count;
    for (; start < end && start % 8 != 0; start++)
        bit_put(bitmap, start, bit);
    if (start < end)
        memset(bitmap + start / 8, bit ? 0xFF : 0, bitmap_bytes(end - start));
}

void bitmap_from_bytes(uint8_t *bitmap, size_t start, const uint8_t *bytes, size_t count) {
    size_t i = 0;
    for (; i < count && (start + i) % 8 != 0; i++)
        bit_put(bitmap, start + i, bytes[i] != 0);
    size_t whole = (count - i) / 8;
    if (whole > 0)
        CPU_DISPATCH(pack_bits)(bytes + i, whole, bitmap + (start + i) / 8);
    for (i += 8 * whole; i < count; i++)
        bit_put(bitmap, start + i, bytes[i] != 0);
}

/* The 64 bits from `start`, a multiple of 64, with those from `count` on cleared. */
static uint64_t word_at(const uint8_t *bitmap, size_t start, size_t count) {
    if (count - start >= 64)
        return load_u64(bitmap + start / 8);
    uint64_t word = 0;
    memcpy(&word, bitmap + start / 8, bitmap_bytes(count - start));
    return word & ((UINT64_C(1) << (count - start)) - 1);
}

size_t bitmap_count(const uint8_t *bitmap, size_t count) {
    size_t words = count / 64;
    uint64_t rest = count % 64 ? word_at(bitmap, 64 * words, count) : 0;
    return CPU_DISPATCH(count_bits)(bitmap, words) + (size_t)__builtin_popcountll(rest);
}

size_t bitmap_to_indexes(const uint8_t *bitmap, size_t count, uint32_t *indexes) {
    size_t found = 0;
    for (size_t start = 0; start < count; start += 64)
        for (uint64_t word = word_at(bitmap, start, count); word; word &= word - 1)
            indexes[found++] = (uint32_t)start + (uint32_t)__builtin_ctzll(word);
    return found;
}
