/* Learns the centroids of a model from a sample, by Lloyd's algorithm. */
#ifndef ICEPIN_INDEX_VECTORS_KMEANS_H
#define ICEPIN_INDEX_VECTORS_KMEANS_H

#include "index/vectors/model.h"

/* Rows of a sample as the model's points, in the order of the table. */
typedef struct Points {
    size_t count;
    size_t width;
    float *numbers;
    int16_t *shorts; /* As panels_shorten gives them. */
    float *factors;
    uint32_t *lists; /* Of the nearest centroid to each. */
} Points;

static inline const float *points_at(const Points *points, size_t number) {
    return points->numbers + number * points->width;
}

/* The threads and the memory for work on a sample. */
typedef struct Workshop {
    icepin_context *context;
    size_t workers;
    Arena *arena;
} Workshop;

/* Makes points of `count` embeddings in place, which lie a width apart. */
MUST_CHECK icepin_status points_make(const Model *model, float *numbers, size_t count, Arena *arena,
                                     Points *out, icepin_error *error);

MUST_CHECK icepin_status points_assign(Points *points, const Panels *centroids, Workshop workshop,
                                       icepin_error *error);

/* The mean squared distance of the first `count` points from their centroids. */
float points_distortion(const Points *points, size_t count, const Model *model);

/* Gives the model its count of centroids, indexes it, and assigns all points. The first `held_out`
 * have no part in the learning. At least as many are left as there are lists. */
MUST_CHECK icepin_status kmeans_learn(Model *model, Points *points, size_t held_out,
                                      Workshop workshop, icepin_error *error);

#endif
