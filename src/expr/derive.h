/* Filters made of other filters. They share the values of those, which must last as long. */
#ifndef ICEPIN_EXPR_DERIVE_H
#define ICEPIN_EXPR_DERIVE_H

#include "expr/filter.h"

/* What `node`, a part of `filter`, says of the columns that `kept` marks. It passes every row that
 * the node passes, and perhaps others. */
MUST_CHECK icepin_status filter_restrict(const Filter *filter, const FilterNode *node,
                                         const bool *kept, Arena *arena, Filter *out,
                                         icepin_error *error);

/* Passes the rows that pass both. Its schema is that of `a`. */
MUST_CHECK icepin_status filter_both(const Filter *a, const Filter *b, Arena *arena, Filter *out,
                                     icepin_error *error);

#endif
