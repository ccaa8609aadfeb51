/* The kernels that have one body, which is compiled for each target. The file that includes this
 * defines KERNEL as its target's attribute, and then `widen`. */
#ifndef ICEPIN_INDEX_VECTORS_KERNEL_LOOPS_H
#define ICEPIN_INDEX_VECTORS_KERNEL_LOOPS_H

#include <float.h>
#include <math.h>

#include "index/vectors/kernels.h"

enum { LANES = 8 };

typedef float Floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t Integers __attribute__((vector_size(4 * LANES)));

#define FLOATS(at) (*(const Floats *)(at))
#define CHOOSE(mask, a, b) (((mask) & (Integers)(a)) | (~(mask) & (Integers)(b)))

/* What LANES bytes of a code stand for, without the step. */
KERNEL ALWAYS_INLINE void widen(const uint8_t *code, Floats *out);

KERNEL ALWAYS_INLINE float total(const Floats sums[2]) {
    Floats sum = sums[0] + sums[1];
    return ((sum[0] + sum[4]) + (sum[2] + sum[6])) + ((sum[1] + sum[5]) + (sum[3] + sum[7]));
}

KERNEL static double square(const float *values, size_t count) {
    double sums[WIDTH_STEP] = {0}, sum = 0;
    size_t i = 0;
    for (; i + WIDTH_STEP <= count; i += WIDTH_STEP)
        for (size_t lane = 0; lane < WIDTH_STEP; lane++)
            sums[lane] += (double)values[i + lane] * values[i + lane];
    for (; i < count; i++)
        sum += (double)values[i] * values[i];
    for (size_t lane = 0; lane < WIDTH_STEP; lane++)
        sum += sums[lane];
    return sum;
}

KERNEL static float dot(const float *a, const float *b, size_t count) {
    Floats sums[2] = {{0}};
    float rest = 0;
    size_t i = 0;
    for (; i + WIDTH_STEP <= count; i += WIDTH_STEP)
        for (size_t half = 0; half < 2; half++)
            sums[half] += FLOATS(a + i + half * LANES) * FLOATS(b + i + half * LANES);
    for (; i < count; i++)
        rest += a[i] * b[i];
    return total(sums) + rest;
}

KERNEL static float distance(const float *a, const float *b, size_t count) {
    Floats sums[2] = {{0}};
    float rest = 0;
    size_t i = 0;
    for (; i + WIDTH_STEP <= count; i += WIDTH_STEP) {
        for (size_t half = 0; half < 2; half++) {
            Floats gap = FLOATS(a + i + half * LANES) - FLOATS(b + i + half * LANES);
            sums[half] += gap * gap;
        }
    }
    for (; i < count; i++)
        rest += (a[i] - b[i]) * (a[i] - b[i]);
    return total(sums) + rest;
}

KERNEL static void scale(const float *values, float factor, size_t count, float *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = values[i] * factor;
}

KERNEL static size_t least(const float *values, size_t width) {
    Floats best[2] = {FLOATS(values), FLOATS(values + LANES)};
    Integers starts[2] = {{0}}, start = {0};
    for (size_t i = WIDTH_STEP; i < width; i += WIDTH_STEP) {
        start += WIDTH_STEP;
        for (size_t half = 0; half < 2; half++) {
            Floats next = FLOATS(values + i + half * LANES);
            Integers is_less = next < best[half];
            best[half] = (Floats)CHOOSE(is_less, next, best[half]);
            starts[half] = CHOOSE(is_less, start, starts[half]);
        }
    }
    size_t found = (size_t)starts[0][0];
    for (size_t lane = 1; lane < WIDTH_STEP; lane++) {
        size_t place = (size_t)starts[lane / LANES][lane % LANES] + lane;
        found = values[place] < values[found] ? place : found;
    }
    return found;
}

KERNEL static void hadamard(float *values, const float *signs, size_t width) {
    static const Floats ones = {1, -1, 1, -1, 1, -1, 1, -1}, twos = {1, 1, -1, -1, 1, 1, -1, -1},
                        fours = {1, 1, 1, 1, -1, -1, -1, -1};
    for (size_t i = 0; i < width; i += LANES) {
        Floats x = FLOATS(values + i) * FLOATS(signs + i);
        x = x * ones + (Floats){x[1], x[0], x[3], x[2], x[5], x[4], x[7], x[6]};
        x = x * twos + (Floats){x[2], x[3], x[0], x[1], x[6], x[7], x[4], x[5]};
        *(Floats *)(values + i) =
            x * fours + (Floats){x[4], x[5], x[6], x[7], x[0], x[1], x[2], x[3]};
    }
    for (size_t gap = LANES; gap < width; gap *= 2) {
        for (size_t start = 0; start < width; start += 2 * gap) {
            for (float *at = values + start; at < values + start + gap; at += LANES) {
                Floats a = FLOATS(at), b = FLOATS(at + gap);
                *(Floats *)at = a + b;
                *(Floats *)(at + gap) = a - b;
            }
        }
    }
}

KERNEL static void shorten(const float *values, float factor, size_t width, int16_t *out) {
    for (size_t i = 0; i < width; i++)
        out[i] = (int16_t)((int32_t)(values[i] * factor + 32768.5F) - 32768);
}

KERNEL static float encode(const float *restrict values, const float *restrict origin, size_t width,
                           uint8_t *restrict out) {
    Floats lanes = {0};
    float most = 0;
    for (size_t i = 0; i < width; i += LANES) {
        Floats size = (Floats)((Integers)(FLOATS(values + i) - FLOATS(origin + i)) & INT32_MAX);
        lanes = (Floats)CHOOSE(size > lanes, size, lanes);
    }
    for (size_t lane = 0; lane < LANES; lane++)
        most = MAX(most, lanes[lane]);
    float step = most / 128, steps = step >= FLT_MIN ? 1 / step : 0;
    for (size_t i = 0; i < width; i++) {
        int32_t level = (int32_t)((values[i] - origin[i]) * steps + 128);
        out[i] = (uint8_t)MIN(level, UINT8_MAX);
    }
    return step;
}

KERNEL static float code_dot(const uint8_t *code, float step, const float *other, size_t width) {
    Floats sums[2] = {{0}}, own;
    for (size_t i = 0; i < width; i += WIDTH_STEP) {
        for (size_t half = 0; half < 2; half++) {
            widen(code + i + half * LANES, &own);
            sums[half] += own * FLOATS(other + i + half * LANES);
        }
    }
    return total(sums) * step;
}

KERNEL static float code_distance(const uint8_t *code, float step, const float *other,
                                  size_t width) {
    Floats sums[2] = {{0}}, own;
    for (size_t i = 0; i < width; i += WIDTH_STEP) {
        for (size_t half = 0; half < 2; half++) {
            widen(code + i + half * LANES, &own);
            Floats gap = own * step - FLOATS(other + i + half * LANES);
            sums[half] += gap * gap;
        }
    }
    return total(sums);
}

KERNEL static CodeSums code_sums(const uint8_t *code, const float *other, size_t width) {
    Floats magnitudes[2] = {{0}}, squares[2] = {{0}}, products[2] = {{0}}, own;
    for (size_t i = 0; i < width; i += WIDTH_STEP) {
        for (size_t half = 0; half < 2; half++) {
            widen(code + i + half * LANES, &own);
            Integers signs = (Integers)own & INT32_MIN;
            magnitudes[half] += (Floats)((Integers)own ^ signs);
            squares[half] += own * own;
            products[half] += (Floats)((Integers)FLOATS(other + i + half * LANES) ^ signs);
        }
    }
    return (CodeSums){total(magnitudes), total(squares), total(products)};
}

/* The ends of `score` and of `bound`, for LANES vectors or rows from `first` on. */

KERNEL ALWAYS_INLINE void put_scores(const Panels *panels, size_t first, const Integers *products,
                                     float factor, float *out) {
    *(Floats *)(out + first) =
        FLOATS(panels->biases + first) +
        FLOATS(panels->scales + first) * factor * __builtin_convertvector(*products, Floats);
}

KERNEL ALWAYS_INLINE void put_bounds(const Sketch *sketch, size_t first, const Integers *sums,
                                     const SketchQuery *query, float *out) {
    Floats product = __builtin_convertvector(*sums, Floats) * query->scale + query->base;
    *(Floats *)(out + first) = FLOATS(sketch->offsets + first) -
                               FLOATS(sketch->gains + first) * product -
                               FLOATS(sketch->errors + first) * query->spread;
}

#define ALL_KERNELS                                                                                \
    {                                                                                              \
        square, dot, distance, scale, least, hadamard, shorten, encode, code_dot, code_distance,   \
            code_sums, score, bound                                                                \
    }

#endif
