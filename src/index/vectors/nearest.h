/* The search of parts that share a model, for one query after another. */
#ifndef ICEPIN_INDEX_VECTORS_NEAREST_H
#define ICEPIN_INDEX_VECTORS_NEAREST_H

#include "index/read/top_rows.h"
#include "index/vectors/list.h"
#include "index/vectors/route.h"

typedef struct NearPart {
    const IndexFiles *files;
    const int32_t *tasks; /* For each file number. NOT_COVERED leaves the file out. */
} NearPart;

typedef struct NearParts {
    const Model *model;
    NearPart *items;
    size_t count;
} NearParts;

typedef struct NearOptions {
    unsigned recall; /* In percent, and at most MOST_RECALL. */
    bool has_filter;
} NearOptions;

/* It serves one thread. */
typedef struct NearFinder {
    const NearParts *parts;
    bool has_filter;
    float reach;
    float deviations; /* By how many a row's estimate may lie beyond the worst row that is kept. */
    bool is_remote;
    Route route;
    SketchQuery sketch_query;
    uint8_t *table;
    float *offset;   /* Of the query from the centroid at hand. */
    uint32_t *ahead; /* The numbers of lists that are loaded at once. */
    size_t ahead_count;
    size_t loaded;         /* The stops before this need no loading. */
    bool awaits_long_rows; /* Their list is still to be read, on the route or after it. */
} NearFinder;

/* The parts last as long as the finder. */
MUST_CHECK icepin_status near_finder_open(NearFinder *finder, const NearParts *parts,
                                          NearOptions options, Arena *arena, icepin_error *error);

/* Offers the nearest rows, with scores as metric_score's. It reads on until `top` is full, so that
 * is short only if there are no more rows. The query is as for route_start. */
MUST_CHECK icepin_status near_finder_run(NearFinder *finder, const float *query, TopRows *top,
                                         icepin_error *error);

#endif
