/* Running a filter on vectors.
 *
 * Except for match(), `passed` is the only memory that it takes: a buffer that each thread keeps
 * and reuses. It is left with a bit for each row, set if the row passes, and padded with zeros to
 * whole 64-bit words. */
#ifndef ICEPIN_EXPR_EVALUATE_H
#define ICEPIN_EXPR_EVALUATE_H

#include "column/vector.h"
#include "expr/filter.h"

/* `columns` has a vector for each of the filter's columns, of its type, with at least `row_count`
 * rows. */
MUST_CHECK icepin_status filter_evaluate(const Filter *filter, const Vector *const *columns,
                                         size_t row_count, Buffer *passed, icepin_error *error);

/* For all the rows of one vector of the predicate's type, such as a dictionary. */
MUST_CHECK icepin_status predicate_evaluate(const Predicate *predicate, const Vector *vector,
                                            Buffer *passed, icepin_error *error);

#endif
