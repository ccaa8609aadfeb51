/* The planner: it narrows the tasks of a scan to the rows that indexes find for its filter, where
 * that is cheaper than scanning. The filter and the deletes still apply to those rows as to any
 * others, so an index can only ever rule rows out. */
#ifndef ICEPIN_PLAN_PLANNER_H
#define ICEPIN_PLAN_PLANNER_H

#include "plan/access_path.h"
#include "plan/candidates.h"

/* It starts zeroed. */
typedef struct Narrowing {
    const char *index; /* The first of those that were used, or NULL. */
    bool could_narrow; /* Some index fits, though a scan may have been cheaper. */
    size_t uncovered_count;
    AccessPath *path; /* Whose values the tasks may point into. */
} Narrowing;

/* Plans the table's files, and drops the covered tasks in which the indexes find nothing. It marks
 * the columns of the spec's filter whose statistics are false. */
MUST_CHECK icepin_status narrow_plan(const TableState *table, ScanSpec *spec, const IndexHint *hint,
                                     Arena *arena, FilePlan *plan, Narrowing *out,
                                     icepin_error *error);

void narrowing_free(Narrowing *narrowing);

#endif
