#include "index/vectors/panels.h"

#include <math.h>

/* Rounding cannot take this length past 2^15. */
static const double short_length = 32000;

/* Shorter vectors count as zero, since their factors would not fit a float. */
static const double least_length = 1e-30;

float panels_shorten(const float *vector, size_t width, int16_t *out) {
    double length = sqrt(kernels()->square(vector, width));
    kernels()->shorten(vector, length > least_length ? (float)(short_length / length) : 0, width,
                       out);
    return (float)(-2 * length / short_length);
}

icepin_status panels_make(size_t count, size_t width, Arena *arena, Panels *out,
                          icepin_error *error) {
    *out = (Panels){round_up(count, PANEL_VECTORS), width};
    TRY(ARENA_NEW(arena, out->numbers, out->count * width, error));
    TRY(ARENA_NEW(arena, out->scales, out->count, error));
    TRY(ARENA_NEW(arena, out->biases, out->count, error));
    for (size_t i = 0; i < out->count; i++)
        out->biases[i] = INFINITY;
    return ICEPIN_OK;
}

void panels_set(Panels *panels, size_t number, const float *vector, int16_t *scratch) {
    size_t width = panels->width, within = number % PANEL_VECTORS;
    int16_t *first = panels->numbers + (number - within) * width + 2 * within;
    panels->scales[number] = panels_shorten(vector, width, scratch) / -2;
    panels->biases[number] = (float)kernels()->square(vector, width);
    for (size_t i = 0; i < width; i += 2)
        memcpy(first + i * PANEL_VECTORS, scratch + i, 2 * sizeof *scratch);
}

void panels_find_nearest(const Panels *panels, const int16_t *rows, const float *factors,
                         size_t count, float *scores, uint32_t *out) {
    kernels()->score(panels, rows, factors, count, scores);
    for (size_t i = 0; i < count; i++)
        out[i] = (uint32_t)kernels()->least(scores + i * panels->count, panels->count);
}

icepin_status panels_unbias(const Panels *panels, Arena *arena, Panels *out, icepin_error *error) {
    const float *biases = panels->biases;
    *out = *panels;
    TRY(ARENA_NEW(arena, out->biases, out->count, error));
    for (size_t i = 0; i < out->count; i++)
        out->biases[i] = isinf(biases[i]) ? INFINITY : 0;
    return ICEPIN_OK;
}
