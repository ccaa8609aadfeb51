#define KERNEL
#include "index/vectors/kernel_loops.h"

ALWAYS_INLINE void widen(const uint8_t *code, Floats *out) {
    for (size_t lane = 0; lane < LANES; lane++)
        (*out)[lane] = (float)code[lane] - CODE_MIDDLE;
}

static void score(const Panels *panels, const int16_t *rows, const float *factors, size_t count,
                  float *out) {
    size_t width = panels->width;
    for (size_t first = 0; first < panels->count; first += PANEL_VECTORS) {
        for (size_t row = 0; row < count; row++) {
            const int16_t *panel = panels->numbers + first * width, *own = rows + row * width;
            int32_t sums[PANEL_VECTORS] = {0};
            Integers products[PANEL_VECTORS / LANES];
            for (size_t i = 0; i < width; i += 2)
                for (size_t vector = 0; vector < PANEL_VECTORS; vector++, panel += 2)
                    sums[vector] += panel[0] * own[i] + panel[1] * own[i + 1];
            memcpy(products, sums, sizeof sums);
            for (size_t half = 0; half < COUNT_OF(products); half++)
                put_scores(panels, first + half * LANES, &products[half], factors[row],
                           out + row * panels->count);
        }
    }
}

static uint32_t bound(const Sketch *sketch, const SketchQuery *query, float limit,
                      float out[SKETCH_ROWS]) {
    Integers sums[SKETCH_ROWS / LANES];
    uint32_t within = 0;
    for (size_t row = 0; row < SKETCH_ROWS; row++) {
        const uint8_t *signs = sketch->signs + sketch_byte(row);
        int32_t sum = 0;
        for (size_t at = 0; at < 4 * query->width; at += 16)
            sum += query->table[at + (signs[at] >> sketch_shift(row) & 15)];
        sums[row / LANES][row % LANES] = sum;
    }
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        put_bounds(sketch, i * LANES, &sums[i], query, out);
    for (size_t row = 0; row < SKETCH_ROWS; row++)
        within |= (uint32_t)(out[row] <= limit) << row;
    return within;
}

const Kernels kernels_portable = ALL_KERNELS;
