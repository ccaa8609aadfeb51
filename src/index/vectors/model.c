#include "index/vectors/model.h"

#include <math.h>

/* Carries numbers between the parts that the window covers in turn. */
static void mix_halves(float *restrict low, float *restrict high, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float sum = low[i] + high[i], difference = low[i] - high[i];
        low[i] = sum * (float)M_SQRT1_2;
        high[i] = difference * (float)M_SQRT1_2;
    }
}

bool model_finds_long(const Model *model, const float *embedding) {
    double longest = 1.01 * model->facts.radius; /* Unit vectors differ by their rounding. */
    return model->metric == METRIC_DOT &&
           kernels()->square(embedding, model->dimensions) > longest * longest;
}

void model_rotate(const Model *model, float *numbers) {
    size_t width = model->width, window = model_window(model);
    memset(numbers + model->dimensions, 0, (width - model->dimensions) * sizeof *numbers);
    for (size_t round = 0; round < ROTATION_ROUNDS; round++) {
        kernels()->hadamard(numbers + round % 2 * (width - window), model->signs + round * window,
                            window);
        if (window < width)
            mix_halves(numbers, numbers + width / 2, width / 2);
    }
}

void model_make_point(const Model *model, float *numbers) {
    for (size_t i = 0; i < model->dimensions; i++)
        numbers[i] -= model->mean[i];
    model_rotate(model, numbers);
}

icepin_status model_index(Model *model, Arena *arena, icepin_error *error) {
    int16_t *scratch;
    TRY(ARENA_NEW(arena, scratch, model->width, error));
    TRY(panels_make(model->list_count, model->width, arena, &model->by_distance, error));
    for (size_t list = 0; list < model->list_count; list++)
        panels_set(&model->by_distance, list, model_centroid(model, list), scratch);
    model->by_metric = model->by_distance;
    return model->metric == METRIC_DOT
               ? panels_unbias(&model->by_distance, arena, &model->by_metric, error)
               : ICEPIN_OK;
}
