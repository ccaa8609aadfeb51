/* Why the planner has used an index or not, as the explanation of a scan tells it. */
#ifndef ICEPIN_PLAN_REASONS_H
#define ICEPIN_PLAN_REASONS_H

#include "plan/access_path.h"

/* What the planner has done. */
typedef struct PathChoice {
    AccessPath *paths[16]; /* The cheapest first. It considers no more. */
    size_t path_count;
    const AccessPath *chosen;
    const AccessPath *also; /* For another term of an AND. */
} PathChoice;

/* Puts one line. */
void reason_put(const PathChoice *choice, const IndexView *view, const Filter *filter,
                size_t file_count, Buffer *out);

#endif
