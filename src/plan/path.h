/* A route is one way of finding, through indexes, all the rows that can pass a filter: the union of
 * what its legs find, each in one index. */
#ifndef ICEPIN_PLAN_PATH_H
#define ICEPIN_PLAN_PATH_H

#include "index/read/leaf_scan.h"
#include "table/index_view.h"

typedef struct Leg {
    IndexView *view; /* It has been told the plan that the route is for. */
    FilterNode node; /* The part of the filter that the leg answers. */
    LeafScan *scans; /* For each of the view's parts. Zeroed for one that no file is taken from. */
} Leg;

/* Starts with its legs' views and nodes, and otherwise zeroed. It must not move once it is planned.
 */
typedef struct Route {
    Leg *legs;
    size_t leg_count;
    bool is_covering; /* Its one leg also gives all the columns that the query reads. */
    Field schema;     /* Of those. */
    uint64_t estimate;
    uint64_t most_hits;     /* With more, a scan is cheaper. */
    uint64_t most_estimate; /* With more, the hits are not even worth counting. */
    uint64_t uncovered_rows;
    uint64_t uncovered_files;
    Buffer hits;   /* Sorted. */
    Vector values; /* In the order of the hits. */
} Route;

bool views_saw_same_file(const IndexView *a, const IndexView *b, size_t task);

bool route_covers(const Route *route, size_t task);

/* Each of these tells, after a failure, whose it was. */

/* Estimates the route. If the index is `insisted` on, no number of hits is too many. */
MUST_CHECK icepin_status route_plan(Route *route, const ScanSpec *spec, const FilePlan *plan,
                                    bool insisted, Arena *arena, IndexView **culprit,
                                    icepin_error *error);

/* Finds the hits, unless they prove too many. */
MUST_CHECK icepin_status route_run(Route *route, Arena *arena, bool *is_whole, IndexView **culprit,
                                   icepin_error *error);

/* Narrows the tasks to the rows that the route has found, and `also` too if it is not NULL, and
 * drops those left with none. `wanted` marks the tasks to keep at all, or is NULL. The new tasks
 * may point into the route's values. `*uncovered` counts those that are left whole. */
MUST_CHECK icepin_status route_apply(const Route *route, const Route *also, const bool *wanted,
                                     Arena *arena, FilePlan *plan, size_t *uncovered,
                                     IndexView **culprit, icepin_error *error);

void route_free(Route *route);

#endif
