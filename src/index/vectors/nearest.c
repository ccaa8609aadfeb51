#include "index/vectors/nearest.h"

#include <float.h>
#include <math.h>

enum {
    /* Rows are bounded in runs, so that their codes can be on their way before they are read. */
    RUN_ROWS = 8 * SKETCH_ROWS,
    HIGH_RECALL = 97,
    LEAST_LISTS_AHEAD = 16
};

icepin_status near_finder_open(NearFinder *finder, const NearParts *parts, NearOptions options,
                               Arena *arena, icepin_error *error) {
    const Model *model = parts->model;
    const IndexFiles *files = parts->items->files;
    unsigned recall = options.recall;
    *finder = (NearFinder){parts, options.has_filter,
                           model->reaches[MAX(recall, LEAST_RECALL) - LEAST_RECALL],
                           recall > HIGH_RECALL ? 2.8F : 2.0F,
                           storage_is_remote(files->io.context, files->coverage->location)};
    TRY(ARENA_NEW(arena, finder->table, 4 * model->width, error));
    TRY(ARENA_NEW(arena, finder->offset, model->width, error));
    TRY(ARENA_NEW(arena, finder->ahead, finder->is_remote ? model->list_count : 0, error));
    return route_open(&finder->route, model, arena, error);
}

/* For each four numbers of the point and each four signs, their product in steps of a byte. */
static void make_table(NearFinder *finder) {
    const float *point = finder->route.point;
    size_t width = finder->route.model->width;
    float widest = 0, lowest = 0;
    for (const float *it = point; it < point + width; it += 4) {
        float sum = fabsf(it[0]) + fabsf(it[1]) + fabsf(it[2]) + fabsf(it[3]);
        widest = MAX(widest, sum);
        lowest -= sum;
    }
    float scale = MAX(2 * widest / UINT8_MAX, FLT_MIN), steps = 2 / scale;
    for (size_t i = 0; i < width; i += 4) {
        float entries[16] = {0.5F};
        for (size_t bit = 0; bit < 4; bit++)
            entries[0] += MAX(-point[i + bit], 0) * steps;
        for (size_t bit = 0; bit < 4; bit++)
            for (size_t lower = 0; lower < (size_t)1 << bit; lower++)
                entries[lower + ((size_t)1 << bit)] = entries[lower] + point[i + bit] * steps;
        for (size_t entry = 0; entry < 16; entry++)
            finder->table[4 * i + entry] = (uint8_t)entries[entry];
    }
    /* Each entry is off by a twelfth of a step squared, on average. */
    float rounding = scale * sqrtf((float)width / 4 / 12);
    finder->sketch_query =
        (SketchQuery){finder->table, width, scale, lowest + finder->deviations * rounding};
}

/* A list, as one query reads it. */
typedef struct ListReading {
    const NearFinder *finder;
    const Kernels *kernels;
    bool is_product;
    float shared; /* What a row's score, with a minus, has besides its bound. */
    TopRows *top;
    const CodedList *list;
    const int32_t *tasks;
} ListReading;

static inline float highest_bound(const ListReading *reading) {
    return -reading->top->bar - reading->shared;
}

static icepin_status offer(const ListReading *reading, const CodedRow *coded, icepin_error *error) {
    int32_t task = reading->tasks[row_file(coded->row)];
    size_t width = reading->list->width;
    if (task == NOT_COVERED || !top_rows_may_take(reading->top, (size_t)task))
        return ICEPIN_OK;
    float score = reading->is_product
                      ? reading->kernels->code_dot(coded->code, coded->step,
                                                   reading->finder->route.point, width) -
                            reading->shared
                      : -reading->kernels->code_distance(coded->code, coded->step,
                                                         reading->finder->offset, width);
    if (score >= reading->top->bar)
        TRY(top_rows_offer(reading->top,
                           (Scored){row_make((uint32_t)task, row_position(coded->row)), score},
                           error));
    return ICEPIN_OK;
}

static icepin_status read_run(const ListReading *reading, size_t first, icepin_error *error) {
    const CodedList *list = reading->list;
    float bounds[RUN_ROWS];
    uint16_t hopefuls[RUN_ROWS];
    size_t count = 0, size = sizeof(CodedRow) + list->width;
    for (size_t start = 0; start < MIN(list->count - first, RUN_ROWS); start += SKETCH_ROWS) {
        uint32_t within = reading->kernels->bound(list_sketch(list, first + start),
                                                  &reading->finder->sketch_query,
                                                  highest_bound(reading), bounds + start);
        for (; within != 0; within &= within - 1) {
            size_t row = start + (size_t)__builtin_ctz(within);
            hopefuls[count++] = (uint16_t)row;
            for (size_t at = 0; at < MIN(size, 320); at += 64)
                __builtin_prefetch((const char *)list_row(list, first + row) + at);
        }
    }
    for (size_t i = 0; i < count; i++)
        if (bounds[hopefuls[i]] <= highest_bound(reading))
            TRY(offer(reading, list_row(list, first + hopefuls[i]), error));
    return ICEPIN_OK;
}

static icepin_status read_list(NearFinder *finder, size_t number, TopRows *top,
                               icepin_error *error) {
    const Route *route = &finder->route;
    const Model *model = route->model;
    const float *centroid = model_centroid(model, number);
    ListReading reading = {finder, kernels(), model->metric == METRIC_DOT, .top = top};
    finder->awaits_long_rows = finder->awaits_long_rows && number != LIST_OF_LONG_ROWS;
    for (size_t i = 0; i < model->width; i++)
        finder->offset[i] = route->point[i] - centroid[i];
    reading.shared = reading.is_product
                         ? -route->base - reading.kernels->dot(route->point, centroid, model->width)
                         : reading.kernels->dot(finder->offset, finder->offset, model->width);
    finder->sketch_query.spread =
        finder->deviations * (reading.is_product ? route->norm : sqrtf(reading.shared));
    for (const NearPart *part = finder->parts->items;
         part < finder->parts->items + finder->parts->count; part++) {
        SCOPED(cache_unpin) CacheEntry *pin = NULL;
        TRY(list_pin(part->files, model, number, &pin, &reading.list, error));
        reading.tasks = part->tasks;
        for (size_t first = 0; first < reading.list->count; first += RUN_ROWS)
            TRY(read_run(&reading, first, error));
    }
    return ICEPIN_OK;
}

static icepin_status load_part_ahead(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const NearFinder *finder = state;
    return lists_load_ahead(finder->parts->items[item].files, finder->ahead, finder->ahead_count,
                            error);
}

/* Fetches the lists from `place` on that the search will probably read. Until it has all its rows,
 * the worst is taken to lie as far away as the centroid at hand. */
static icepin_status load_ahead(NearFinder *finder, size_t first, size_t place, const TopRows *top,
                                icepin_error *error) {
    Route *route = &finder->route;
    const Model *model = route->model;
    const NearParts *parts = finder->parts;
    uint32_t list = route_stop(route, place).list;
    bool is_cached = true, is_full = top_rows_is_full(top);
    for (size_t i = 0; is_cached && i < parts->count; i++)
        is_cached = list_is_cached(parts->items[i].files, list);
    if (is_cached)
        return ICEPIN_OK;
    float worst = is_full ? top->bar : route_score(route, model_centroid(model, list));
    size_t least = is_full ? 1 : MAX(place, LEAST_LISTS_AHEAD), end = place;
    for (; end < model->list_count &&
           (end - place < least || route_remoteness(route, first, end, worst) <= finder->reach);
         end++)
        finder->ahead[end - place] = route_stop(route, end).list;
    finder->ahead_count = end - place;
    bool lacks_long_rows = finder->awaits_long_rows;
    for (size_t i = 0; i < finder->ahead_count; i++)
        lacks_long_rows = lacks_long_rows && finder->ahead[i] != LIST_OF_LONG_ROWS;
    if (lacks_long_rows)
        finder->ahead[finder->ahead_count++] = LIST_OF_LONG_ROWS;
    finder->loaded = end;
    return pool_for_each(&parts->items->files->io.context->waiters, parts->count, load_part_ahead,
                         finder, error);
}

/* Where a filter or deletes leave few rows near the query, the nearest centroid says little of
 * where the others are. Remoteness then counts from the last list that had a row to keep. */
icepin_status near_finder_run(NearFinder *finder, const float *query, TopRows *top,
                              icepin_error *error) {
    Route *route = &finder->route;
    route_start(route, query);
    make_table(finder);
    finder->loaded = 0;
    finder->awaits_long_rows = route->model->metric == METRIC_DOT;
    for (size_t place = 0, first = 0; place < route->model->list_count; place++) {
        if (!top_rows_is_full(top))
            first = place;
        else if (route_remoteness(route, first, place, top->bar) > finder->reach)
            break;
        TRY(context_check_cancelled(finder->parts->items->files->io.context, error));
        if (finder->is_remote && place >= finder->loaded)
            TRY(load_ahead(finder, first, place, top, error));
        float bar = top->bar;
        TRY(read_list(finder, route_stop(route, place).list, top, error));
        if (top->bar > bar && (finder->has_filter || first > 0))
            first = place;
    }
    return finder->awaits_long_rows ? read_list(finder, LIST_OF_LONG_ROWS, top, error) : ICEPIN_OK;
}
