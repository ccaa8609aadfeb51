#include "expr/range.h"

#if CPU_X86
#include <immintrin.h>
#endif

/* An integer is in range if its distance above `low`, which wraps around, is at most that of
 * `high`. That holds for signed and unsigned alike. A uint64 is read through `integer`, which
 * shares the low bytes of `wide`. */

typedef enum NumberLayout {
    LAYOUT_8,
    LAYOUT_16,
    LAYOUT_32,
    LAYOUT_64,
    LAYOUT_128,
    LAYOUT_FLOAT16,
    LAYOUT_FLOAT,
    LAYOUT_DOUBLE
} NumberLayout;

static NumberLayout layout_of(Type type) {
    if (type_class(type) == CLASS_REAL)
        return (NumberLayout)(LAYOUT_FLOAT16 + (type.kind - TYPE_FLOAT16));
    return (NumberLayout)(bit_width(type_width(type)) - 1);
}

ALWAYS_INLINE bool within(NumberLayout layout, const uint8_t *values, size_t row,
                          const ValueRange *range) {
    uint64_t low = (uint64_t)range->low.integer, span = (uint64_t)range->high.integer - low;
    Int128 wide;
    float narrow;
    double real;
    switch (layout) {
    case LAYOUT_8:
        return (uint8_t)(values[row] - low) <= span;
    case LAYOUT_16:
        return (uint16_t)(load_u16(values + 2 * row) - low) <= span;
    case LAYOUT_32:
        return (uint32_t)(load_u32(values + 4 * row) - low) <= span;
    case LAYOUT_64:
        return load_u64(values + 8 * row) - low <= span;
    case LAYOUT_128:
        memcpy(&wide, values + 16 * row, sizeof wide);
        return (wide >= range->low.wide) & (wide <= range->high.wide);
    case LAYOUT_FLOAT16:
        real = float16_to_double(load_u16(values + 2 * row));
        break;
    case LAYOUT_FLOAT:
        memcpy(&narrow, values + 4 * row, sizeof narrow);
        real = narrow;
        break;
    default:
        memcpy(&real, values + 8 * row, sizeof real);
    }
    return (real >= range->low.real) & (real <= range->high.real);
}

ALWAYS_INLINE void find_each(NumberLayout layout, const uint8_t *values, size_t count,
                             ValueRange range, uint64_t *hits) {
    for (size_t first = 0; first < count; first += 64) {
        uint64_t word = 0;
        for (size_t row = MIN(first + 64, count); row-- > first;)
            word = 2 * word + within(layout, values, row, &range);
        hits[first / 64] |= word;
    }
}

void range_find_portable(Type type, const uint8_t *values, size_t count, const ValueRange *range,
                         uint64_t *hits) {
    switch (layout_of(type)) {
    case LAYOUT_8:
        find_each(LAYOUT_8, values, count, *range, hits);
        break;
    case LAYOUT_16:
        find_each(LAYOUT_16, values, count, *range, hits);
        break;
    case LAYOUT_32:
        find_each(LAYOUT_32, values, count, *range, hits);
        break;
    case LAYOUT_64:
        find_each(LAYOUT_64, values, count, *range, hits);
        break;
    case LAYOUT_128:
        find_each(LAYOUT_128, values, count, *range, hits);
        break;
    case LAYOUT_FLOAT16:
        find_each(LAYOUT_FLOAT16, values, count, *range, hits);
        break;
    case LAYOUT_FLOAT:
        find_each(LAYOUT_FLOAT, values, count, *range, hits);
        break;
    default:
        find_each(LAYOUT_DOUBLE, values, count, *range, hits);
    }
}

#if CPU_X86

/* A bit for each value in 32 bytes. AVX2 orders only signed integers, so distances have their top
 * bits flipped. */
TARGET_AVX2 ALWAYS_INLINE int lanes_within(NumberLayout layout, const uint8_t *values,
                                           const ValueRange *range) {
    __m256i lanes = _mm256_loadu_si256((const void *)values);
    uint64_t low = (uint64_t)range->low.integer, span = (uint64_t)range->high.integer - low;
    if (layout == LAYOUT_32) {
        const uint32_t top = UINT32_C(1) << 31;
        __m256i distances = _mm256_sub_epi32(lanes, _mm256_set1_epi32((int32_t)(low ^ top)));
        __m256i beyond = _mm256_cmpgt_epi32(distances, _mm256_set1_epi32((int32_t)(span ^ top)));
        return _mm256_movemask_ps(_mm256_castsi256_ps(beyond)) ^ 0xFF;
    }
    if (layout == LAYOUT_64) {
        const uint64_t top = UINT64_C(1) << 63;
        __m256i distances = _mm256_sub_epi64(lanes, _mm256_set1_epi64x((int64_t)(low ^ top)));
        __m256i beyond = _mm256_cmpgt_epi64(distances, _mm256_set1_epi64x((int64_t)(span ^ top)));
        return _mm256_movemask_pd(_mm256_castsi256_pd(beyond)) ^ 0xF;
    }
    if (layout == LAYOUT_FLOAT) {
        __m256 reals = _mm256_castsi256_ps(lanes);
        return _mm256_movemask_ps(_mm256_and_ps(
            _mm256_cmp_ps(reals, _mm256_set1_ps((float)range->low.real), _CMP_GE_OQ),
            _mm256_cmp_ps(reals, _mm256_set1_ps((float)range->high.real), _CMP_LE_OQ)));
    }
    __m256d reals = _mm256_castsi256_pd(lanes);
    return _mm256_movemask_pd(
        _mm256_and_pd(_mm256_cmp_pd(reals, _mm256_set1_pd(range->low.real), _CMP_GE_OQ),
                      _mm256_cmp_pd(reals, _mm256_set1_pd(range->high.real), _CMP_LE_OQ)));
}

TARGET_AVX2 ALWAYS_INLINE void find_words(NumberLayout layout, const uint8_t *values,
                                          size_t word_count, ValueRange range, uint64_t *hits) {
    size_t lane_count = layout == LAYOUT_32 || layout == LAYOUT_FLOAT ? 8 : 4;
    for (size_t i = 0; i < word_count; i++) {
        uint64_t word = 0;
        for (size_t row = 0; row < 64; row += lane_count, values += 32)
            word |= (uint64_t)lanes_within(layout, values, &range) << row;
        hits[i] |= word;
    }
}

TARGET_AVX2 void range_find_avx2(Type type, const uint8_t *values, size_t count,
                                 const ValueRange *range, uint64_t *hits) {
    size_t words = count / 64;
    switch (layout_of(type)) {
    case LAYOUT_32:
        find_words(LAYOUT_32, values, words, *range, hits);
        break;
    case LAYOUT_64:
        find_words(LAYOUT_64, values, words, *range, hits);
        break;
    case LAYOUT_FLOAT:
        find_words(LAYOUT_FLOAT, values, words, *range, hits);
        break;
    case LAYOUT_DOUBLE:
        find_words(LAYOUT_DOUBLE, values, words, *range, hits);
        break;
    default:
        words = 0;
    }
    range_find_portable(type, values + 64 * words * type_width(type), count - 64 * words, range,
                        hits + words);
}

#endif
