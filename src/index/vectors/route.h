/* The lists in the order in which a query reads them, and the rule for where it stops.
 *
 * A fixed count of lists suits no query: one inside a dense cluster needs a few, and one that lies
 * between clusters needs hundreds. So each list has a **remoteness** instead:
 *
 *   (its centroid's distance - the first centroid's) / the distance of the worst row that is kept
 *       * (its place on the route, from 1) ^ 0.15
 *
 * Distances are squared here. A search stops at the first list whose remoteness is beyond the
 * model's **reach** for the wanted recall. A larger limit or a filter pushes the worst row away,
 * and so widens the search by itself. The power gave the fewest rows for a recall, on text and on
 * images alike.
 *
 * For the product, the distance of a row is how far it falls short of the highest possible one. */
#ifndef ICEPIN_INDEX_VECTORS_ROUTE_H
#define ICEPIN_INDEX_VECTORS_ROUTE_H

#include "index/vectors/model.h"

/* Recall is that of so many rows, and no search looks for fewer. */
enum { RECALL_ROWS = 10 };

typedef struct Stop {
    uint32_t list;
    float distance; /* But for a term that is the same for all lists. */
} Stop;

/* It serves one thread, and one query after another. */
typedef struct Route {
    const Model *model;
    /* The query among the points. For the product it is only rotated, and `base` is its product
     * with the mean. */
    float *point;
    float base;
    float norm;
    int16_t *shorts;
    float *distances; /* Of the lists that are not yet among the stops. */
    Stop *stops;
    size_t stop_count;
} Route;

MUST_CHECK icepin_status route_open(Route *route, const Model *model, Arena *arena,
                                    icepin_error *error);

/* The query has the model's dimensions, as embedding_prepare leaves them. */
void route_start(Route *route, const float *query);

/* What metric_score gives for a row at this point. */
float route_score(const Route *route, const float *point);

/* The distance of the rule above, for a score. */
float route_distance(const Route *route, float score);

/* `place` is below the count of lists. */
Stop route_stop(Route *route, size_t place);

/* Of the list at `place`, for a search that counts from the list at `first`, and whose
 * worst row has that score. */
float route_remoteness(Route *route, size_t first, size_t place, float worst);

#endif
