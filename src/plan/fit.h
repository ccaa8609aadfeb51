/* Which indexes can help a query at all. An index's type answers for single predicates. */
#ifndef ICEPIN_PLAN_FIT_H
#define ICEPIN_PLAN_FIT_H

#include "table/index_view.h"

/* Whether an index brings together the entries that pass a node of a filter. A closed one fits
 * nothing. */
bool index_fits(const IndexView *view, const Filter *filter, const FilterNode *node);

/* What the type's `cost` says of a predicate of that kind on a key column, whatever its values. */
static inline unsigned index_cost_of(const IndexView *view, size_t place, PredicateOp op) {
    return view->shape.bundle ? 0 : view->shape.type->cost(&view->shape, place, &(Predicate){op});
}

/* How many key columns of an index narrow a search for given values of `keys`: those that do so
 * alone, and those that follow such columns without a gap. */
size_t index_count_matched(const IndexView *view, Columns keys);

/* Whether a probe finds exactly the rows of given values of `keys`, and each once. */
bool index_can_probe(const IndexView *view, Columns keys);

#endif
