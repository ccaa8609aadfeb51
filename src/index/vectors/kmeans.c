#include "index/vectors/kmeans.h"

#include <math.h>

#include "column/rows.h"

/* More hardly lower the rows that a search reads. */
enum { ITERATIONS = 6 };

icepin_status points_make(const Model *model, float *numbers, size_t count, Arena *arena,
                          Points *out, icepin_error *error) {
    size_t width = model->width;
    *out = (Points){count, width, numbers};
    TRY(ARENA_NEW(arena, out->shorts, count * width, error));
    TRY(ARENA_NEW(arena, out->factors, count, error));
    TRY(ARENA_NEW(arena, out->lists, count, error));
    for (size_t i = 0; i < count; i++) {
        model_make_point(model, numbers + i * width);
        out->factors[i] = panels_shorten(numbers + i * width, width, out->shorts + i * width);
    }
    return ICEPIN_OK;
}

typedef struct Assignment {
    Points *points;
    const Panels *centroids;
    icepin_context *context;
    float *scores; /* Of a tile, for each worker. */
} Assignment;

static icepin_status assign_tile(void *state, size_t tile, size_t worker, icepin_error *error) {
    const Assignment *job = state;
    Points *points = job->points;
    size_t first = tile * TILE_ROWS, count = MIN(points->count - first, TILE_ROWS);
    panels_find_nearest(
        job->centroids, points->shorts + first * points->width, points->factors + first, count,
        job->scores + worker * TILE_ROWS * job->centroids->count, points->lists + first);
    return context_check_cancelled(job->context, error);
}

icepin_status points_assign(Points *points, const Panels *centroids, Workshop workshop,
                            icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = workshop.arena->allocator};
    Assignment job = {points, centroids, workshop.context};
    TRY(ARENA_NEW(&arena, job.scores, workshop.workers * TILE_ROWS * centroids->count, error));
    return pool_for_each_among(&workshop.context->pool, workshop.workers,
                               (points->count + TILE_ROWS - 1) / TILE_ROWS, assign_tile, &job,
                               error);
}

float points_distortion(const Points *points, size_t count, const Model *model) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += kernels()->distance(points_at(points, i), model_centroid(model, points->lists[i]),
                                   points->width);
    return (float)(sum / (double)MAX(count, 1));
}

/* A list without points starts again at some point, which most likely splits a large list. At the
 * start that holds for all. */
static void move_centroids(Model *model, const Points *points, size_t first, size_t iteration,
                           uint32_t *sizes) {
    size_t width = model->width, lists = model->list_count, count = points->count - first;
    memset(model->centroids, 0, lists * width * sizeof *model->centroids);
    memset(sizes, 0, lists * sizeof *sizes);
    for (size_t i = first; iteration > 0 && i < points->count; i++) {
        float *restrict sum = model->centroids + points->lists[i] * width;
        const float *restrict point = points_at(points, i);
        sizes[points->lists[i]]++;
        for (size_t j = 0; j < width; j++)
            sum[j] += point[j];
    }
    for (size_t list = 0; list < lists; list++) {
        float *centroid = model->centroids + list * width;
        size_t seed = iteration == 0
                          ? row_sampled(count, lists, list)
                          : hash_bytes((Slice){0}, list * ITERATIONS + iteration) % count;
        if (sizes[list] > 0)
            kernels()->scale(centroid, 1 / (float)sizes[list], width, centroid);
        else
            memcpy(centroid, points_at(points, first + seed), width * sizeof *centroid);
    }
}

/* Numbers the lists along a path from each centroid to the nearest that is left. The lists of a
 * query then lie together in the leaves, and take fewer requests. */
static icepin_status chain_lists(Model *model, Arena *arena, icepin_error *error) {
    size_t width = model->width;
    float *old, *scores;
    int16_t *shorts;
    TRY(model_index(model, arena, error));
    Panels *left = &model->by_distance;
    TRY(ARENA_COPY(arena, old, model->centroids, model->list_count * width, error));
    TRY(ARENA_NEW(arena, scores, left->count, error));
    TRY(ARENA_NEW(arena, shorts, width, error));
    for (uint32_t number = 0, list = 0; number < model->list_count; number++) {
        memcpy(model->centroids + number * width, old + list * width, width * sizeof *old);
        left->biases[list] = INFINITY;
        float factor = panels_shorten(old + list * width, width, shorts);
        panels_find_nearest(left, shorts, &factor, 1, scores, &list);
    }
    return ICEPIN_OK;
}

icepin_status kmeans_learn(Model *model, Points *points, size_t held_out, Workshop workshop,
                           icepin_error *error) {
    SCOPED(arena_free) Arena passing = {.allocator = workshop.arena->allocator};
    uint32_t *sizes;
    TRY(ARENA_NEW(workshop.arena, model->centroids, model->list_count * model->width, error));
    TRY(ARENA_NEW(workshop.arena, sizes, model->list_count, error));
    for (size_t iteration = 0; iteration <= ITERATIONS; iteration++) {
        context_progress(workshop.context, "learning centroids", iteration, ITERATIONS);
        move_centroids(model, points, held_out, iteration, sizes);
        if (iteration == ITERATIONS)
            TRY(chain_lists(model, &passing, error));
        arena_reset(&passing);
        TRY(model_index(model, iteration < ITERATIONS ? &passing : workshop.arena, error));
        TRY(points_assign(points, &model->by_distance, workshop, error));
    }
    return ICEPIN_OK;
}
