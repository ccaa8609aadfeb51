#include "index/vectors/calibrate.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "index/read/top_rows.h"
#include "index/vectors/route.h"

enum { CHUNK_QUERIES = 128 };

/* A reach is chosen to miss only this share of the rows that it may. The rest is left for the
 * chance of the sample, and for changes of the table. */
static const double missed_share = 0.8;

/* About so many neighbours are lost by the codes and their bounds, even in lists that are read. */
static const double missed_by_codes = 0.0055;

typedef struct Calibration {
    const Model *model;
    const Points *points;
    const float *queries;
    size_t count;
    icepin_context *context;
    float *remoteness; /* RECALL_ROWS for each query. */
    float *slopes;     /* For each query: the power of the density by which the distances to its
                          neighbours fall. */
} Calibration;

/* Some queries, which one thread compares with all points. */
typedef struct Chunk {
    const Calibration *job;
    size_t first;
    size_t count;
    Arena arena;
    Route route;
    Panels panels;
    TopRows tops[CHUNK_QUERIES]; /* Their rows are the numbers of points. */
} Chunk;

static void chunk_free(Chunk *chunk) {
    for (size_t i = 0; i < chunk->count; i++)
        top_rows_free(&chunk->tops[i]);
    arena_free(&chunk->arena);
}

static void start_route(Chunk *chunk, size_t query) {
    route_start(&chunk->route, chunk->job->queries + (chunk->first + query) * chunk->panels.width);
}

static icepin_status lay_out_queries(Chunk *chunk, icepin_error *error) {
    const Model *model = chunk->job->model;
    TRY(route_open(&chunk->route, model, &chunk->arena, error));
    TRY(panels_make(chunk->count, model->width, &chunk->arena, &chunk->panels, error));
    for (size_t i = 0; i < chunk->count; i++) {
        start_route(chunk, i);
        panels_set(&chunk->panels, i, chunk->route.point, chunk->route.shorts);
        chunk->tops[i] = top_rows_make(RECALL_ROWS, (RowGate){0}, chunk->arena.allocator);
    }
    return panels_unbias(&chunk->panels, &chunk->arena, &chunk->panels, error);
}

static icepin_status find_neighbours(Chunk *chunk, icepin_error *error) {
    const Points *points = chunk->job->points;
    bool is_product = chunk->job->model->metric == METRIC_DOT;
    float *scores;
    TRY(ARENA_NEW(&chunk->arena, scores, TILE_ROWS * chunk->panels.count, error));
    for (size_t point = 0; point < points->count; point++) {
        if (point % TILE_ROWS == 0)
            kernels()->score(&chunk->panels, points->shorts + point * points->width,
                             points->factors + point, MIN(points->count - point, TILE_ROWS),
                             scores);
        const float *own = scores + point % TILE_ROWS * chunk->panels.count;
        float square = is_product ? 0
                                  : kernels()->dot(points_at(points, point),
                                                   points_at(points, point), points->width);
        for (size_t i = 0; i < chunk->count; i++)
            if (-(own[i] + square) > chunk->tops[i].bar && point != chunk->first + i)
                TRY(top_rows_offer(&chunk->tops[i], (Scored){point, -(own[i] + square)}, error));
    }
    return ICEPIN_OK;
}

/* Twice as many neighbours reach as far as the same number would at half the density. */
static float measure_slope(const Calibration *job, Route *route, const Scored *neighbours) {
    float nearer = route_distance(
              route,
              route_score(route, points_at(job->points, neighbours[RECALL_ROWS / 2 - 1].row))),
          farther = route_distance(
              route, route_score(route, points_at(job->points, neighbours[RECALL_ROWS - 1].row)));
    return nearer > 0 && farther > nearer ? log2f(farther / nearer) / 2 : 0;
}

static void measure_query(Chunk *chunk, size_t query) {
    const Calibration *job = chunk->job;
    const Scored *neighbours = BUFFER_ITEMS(&chunk->tops[query].rows, Scored);
    Route *route = &chunk->route;
    start_route(chunk, query);
    top_rows_sort(&chunk->tops[query]);
    job->slopes[chunk->first + query] = measure_slope(job, route, neighbours);
    float worst = route_score(route, points_at(job->points, neighbours[RECALL_ROWS - 1].row));
    for (size_t i = 0; i < RECALL_ROWS; i++) {
        size_t place = 0;
        while (route_stop(route, place).list != job->points->lists[neighbours[i].row])
            place++;
        job->remoteness[(chunk->first + query) * RECALL_ROWS + i] =
            route_remoteness(route, 0, place, worst);
    }
}

static icepin_status measure_chunk(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Calibration *job = state;
    size_t first = item * CHUNK_QUERIES;
    SCOPED(chunk_free)
    Chunk chunk = {job, first, MIN(job->count - first, CHUNK_QUERIES), {&job->context->allocator}};
    TRY(context_check_cancelled(job->context, error));
    TRY(lay_out_queries(&chunk, error));
    TRY(find_neighbours(&chunk, error));
    for (size_t i = 0; i < chunk.count; i++)
        measure_query(&chunk, i);
    return ICEPIN_OK;
}

static int compare_floats(const void *a, const void *b) {
    return COMPARE(*(const float *)a, *(const float *)b);
}

icepin_status calibrate(Model *model, const Points *points, const float *queries, size_t count,
                        Workshop workshop, icepin_error *error) {
    Calibration job = {model, points, queries, count, workshop.context};
    size_t total = count * RECALL_ROWS;
    TRY(ARENA_NEW(workshop.arena, job.remoteness, total, error));
    TRY(ARENA_NEW(workshop.arena, job.slopes, count, error));
    TRY(pool_for_each_among(&workshop.context->pool, workshop.workers,
                            (count + CHUNK_QUERIES - 1) / CHUNK_QUERIES, measure_chunk, &job,
                            error));
    qsort(job.remoteness, total, sizeof *job.remoteness, compare_floats);
    qsort(job.slopes, count, sizeof *job.slopes, compare_floats);
    float shrinking = powf(MAX(model->facts.rows / (float)points->count, 1), job.slopes[count / 2]);
    for (size_t level = 0; level < RECALL_LEVELS; level++) {
        double missed = (double)(100 - LEAST_RECALL - level) / 100 * missed_share - missed_by_codes;
        model->reaches[level] =
            MIN(job.remoteness[total - 1 - (size_t)(missed * (double)total)] * shrinking, FLT_MAX);
    }
    return ICEPIN_OK;
}
