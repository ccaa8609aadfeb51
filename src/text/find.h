/* Finds the next byte that ends a cell or a string, sixteen bytes at a time. Every x86-64 CPU has
 * SSE2, so nothing is chosen at run time. The plain loops finish the last bytes, and do it all on
 * other CPUs. */
#ifndef ICEPIN_TEXT_FIND_H
#define ICEPIN_TEXT_FIND_H

#include "base/bytes.h"
#include "base/cpu.h"

#if CPU_X86
#include <emmintrin.h>

ALWAYS_INLINE __m128i lanes_equal(__m128i bytes, uint8_t byte) {
    return _mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)byte));
}
#endif

/* The first of `mark`, a line feed and a carriage return, or else `end`. */
ALWAYS_INLINE const uint8_t *find_in_line(const uint8_t *at, const uint8_t *end, uint8_t mark) {
#if CPU_X86
    for (; end - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const void *)at);
        __m128i line_ends = _mm_or_si128(lanes_equal(bytes, '\n'), lanes_equal(bytes, '\r'));
        int found = _mm_movemask_epi8(_mm_or_si128(line_ends, lanes_equal(bytes, mark)));
        if (found)
            return at + __builtin_ctz((unsigned)found);
    }
#endif
    while (at < end && *at != mark && *at != '\n' && *at != '\r')
        at++;
    return at;
}

/* The first quote, backslash or control character, or else `end`. */
ALWAYS_INLINE const uint8_t *find_in_json_string(const uint8_t *at, const uint8_t *end) {
#if CPU_X86
    for (; end - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const void *)at);
        __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1F)), bytes);
        __m128i marks = _mm_or_si128(lanes_equal(bytes, '"'), lanes_equal(bytes, '\\'));
        int found = _mm_movemask_epi8(_mm_or_si128(controls, marks));
        if (found)
            return at + __builtin_ctz((unsigned)found);
    }
#endif
    while (at < end && *at != '"' && *at != '\\' && *at >= ' ')
        at++;
    return at;
}

#endif
