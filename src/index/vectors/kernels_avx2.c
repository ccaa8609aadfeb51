#include "index/vectors/kernels.h"

#if CPU_X86
#include <immintrin.h>

#define KERNEL TARGET_AVX2
#include "index/vectors/kernel_loops.h"

KERNEL ALWAYS_INLINE __m256i load(const void *from) {
    return _mm256_loadu_si256(from);
}

KERNEL ALWAYS_INLINE void widen(const uint8_t *code, Floats *out) {
    *out = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(code))) - CODE_MIDDLE;
}

enum { ROWS_AT_ONCE = 4 };

/* `count` is a constant, so that the sums stay in registers. */
KERNEL ALWAYS_INLINE void score_panel(const Panels *panels, size_t first, const int16_t *rows,
                                      const float *factors, size_t count, float *out) {
    size_t width = panels->width;
    const int16_t *panel = panels->numbers + first * width;
    Integers sums[ROWS_AT_ONCE][2] = {{{0}}};
    for (size_t i = 0; i < width; i += 2, panel += 2 * (size_t)PANEL_VECTORS) {
        __m256i low = load(panel), high = load(panel + PANEL_VECTORS);
        for (size_t row = 0; row < count; row++) {
            __m256i pair = _mm256_set1_epi32((int32_t)load_u32(rows + row * width + i));
            sums[row][0] += (Integers)_mm256_madd_epi16(low, pair);
            sums[row][1] += (Integers)_mm256_madd_epi16(high, pair);
        }
    }
    for (size_t row = 0; row < count; row++)
        for (size_t half = 0; half < 2; half++)
            put_scores(panels, first + half * LANES, &sums[row][half], factors[row],
                       out + row * panels->count);
}

KERNEL static void score(const Panels *panels, const int16_t *rows, const float *factors,
                         size_t count, float *out) {
    for (size_t first = 0; first < panels->count; first += PANEL_VECTORS) {
        size_t row = 0;
        for (; row + ROWS_AT_ONCE <= count; row += ROWS_AT_ONCE)
            score_panel(panels, first, rows + row * panels->width, factors + row, ROWS_AT_ONCE,
                        out + row * panels->count);
        for (; row < count; row++)
            score_panel(panels, first, rows + row * panels->width, factors + row, 1,
                        out + row * panels->count);
    }
}

KERNEL ALWAYS_INLINE Integers add_halves(__m256i shorts) {
    return (Integers)_mm256_cvtepu16_epi32(_mm256_castsi256_si128(shorts)) +
           (Integers)_mm256_cvtepu16_epi32(_mm256_extracti128_si256(shorts, 1));
}

/* One shuffle looks up the nibbles of 16 rows for two groups of dimensions. Its bytes are added in
 * pairs, as 16-bit numbers, and the sum of the odd bytes alone then gives that of the even ones. */
KERNEL static uint32_t bound(const Sketch *sketch, const SketchQuery *query, float limit,
                             float out[SKETCH_ROWS]) {
    enum { BYTES_THAT_FIT = 256 * 32 };
    const __m256i nibble = _mm256_set1_epi8(15);
    Integers sums[SKETCH_ROWS / LANES] = {{0}};
    uint32_t within = 0;
    for (size_t at = 0, size = 4 * query->width; at < size;) {
        __m256i pairs[2] = {{0}}, odd[2] = {{0}};
        for (size_t end = MIN(size, at + BYTES_THAT_FIT); at < end; at += 32) {
            __m256i signs = load(sketch->signs + at), table = load(query->table + at);
            for (int half = 0; half < 2; half++) {
                __m256i found = _mm256_shuffle_epi8(
                    table, _mm256_and_si256(half ? _mm256_srli_epi16(signs, 4) : signs, nibble));
                pairs[half] = _mm256_add_epi16(pairs[half], found);
                odd[half] = _mm256_add_epi16(odd[half], _mm256_srli_epi16(found, 8));
            }
        }
        for (size_t half = 0; half < 2; half++) {
            sums[2 * half] +=
                add_halves(_mm256_sub_epi16(pairs[half], _mm256_slli_epi16(odd[half], 8)));
            sums[2 * half + 1] += add_halves(odd[half]);
        }
    }
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        put_bounds(sketch, i * LANES, &sums[i], query, out);
        within |= (uint32_t)_mm256_movemask_ps((__m256)(FLOATS(out + i * LANES) <= limit))
                  << i * LANES;
    }
    return within;
}

const Kernels kernels_avx2 = ALL_KERNELS;
#endif
