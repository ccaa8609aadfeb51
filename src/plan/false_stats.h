/* No query may trust a column's recorded statistics once a build has found them false. */
#ifndef ICEPIN_PLAN_FALSE_STATS_H
#define ICEPIN_PLAN_FALSE_STATS_H

#include "expr/filter.h"
#include "index/metadata.h"

/* Adds the columns of which any of the index's parts has recorded that. */
MUST_CHECK icepin_status false_stats_add(FieldIds *columns, const IndexMetadata *index,
                                         Arena *arena, icepin_error *error);

bool false_stats_concern(FieldIds columns, const Filter *filter);

/* Marks those of the filter's columns. */
MUST_CHECK icepin_status false_stats_mark(FieldIds columns, Filter *filter, Arena *arena,
                                          icepin_error *error);

#endif
