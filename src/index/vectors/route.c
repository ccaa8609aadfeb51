#include "index/vectors/route.h"

#include <float.h>
#include <math.h>

icepin_status route_open(Route *route, const Model *model, Arena *arena, icepin_error *error) {
    *route = (Route){model};
    TRY(ARENA_NEW(arena, route->point, model->width, error));
    TRY(ARENA_NEW(arena, route->shorts, model->width, error));
    TRY(ARENA_NEW(arena, route->distances, model->by_metric.count, error));
    return ARENA_NEW(arena, route->stops, model->list_count, error);
}

void route_start(Route *route, const float *query) {
    const Model *model = route->model;
    memcpy(route->point, query, model->dimensions * sizeof *query);
    (model->metric == METRIC_DOT ? model_rotate : model_make_point)(model, route->point);
    route->base =
        model->metric == METRIC_DOT ? kernels()->dot(query, model->mean, model->dimensions) : 0;
    route->norm = (float)sqrt(kernels()->square(query, model->dimensions));
    float factor = panels_shorten(route->point, model->width, route->shorts);
    kernels()->score(&model->by_metric, route->shorts, &factor, 1, route->distances);
    route->stop_count = 0;
}

float route_score(const Route *route, const float *point) {
    return route->base +
           metric_score(route->model->metric, route->point, point, route->model->width);
}

Stop route_stop(Route *route, size_t place) {
    const Model *model = route->model;
    while (route->stop_count <= place) {
        size_t list = kernels()->least(route->distances, model->by_metric.count);
        route->stops[route->stop_count++] =
            (Stop){(uint32_t)MIN(list, model->list_count - 1), route->distances[list]};
        route->distances[list] = INFINITY;
    }
    return route->stops[place];
}

/* Rows that came after the training may be longer than the radius. */
float route_distance(const Route *route, float score) {
    const Model *model = route->model;
    return model->metric == METRIC_DOT ? 2 * fabsf(route->norm * model->facts.radius - score)
                                       : -score;
}

float route_remoteness(Route *route, size_t first, size_t place, float worst) {
    float gap = route_stop(route, place).distance - route_stop(route, first).distance,
          distance = route_distance(route, worst);
    return gap > 0 ? MIN(gap / MAX(distance, FLT_MIN) * powf((float)(place - first + 1), 0.15F),
                         FLT_MAX)
                   : 0;
}
