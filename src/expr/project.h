/* Turning a filter on rows into one on their partitions: Iceberg's inclusive projection. */
#ifndef ICEPIN_EXPR_PROJECT_H
#define ICEPIN_EXPR_PROJECT_H

#include "expr/filter.h"

/* `partition` is a struct of the partition fields with their result types, and is the schema of
 * `out`: a column's path.steps[0] is its partition field. `sources` has an entry for each field. A
 * field whose type is not the transform's result on the filter's column is passed over.
 *
 * The partition of every row that passes `filter` passes `out`, and so may others: of its verdicts,
 * trust only VERDICT_NONE. `filter` must last as long as `out`. */
MUST_CHECK icepin_status filter_project(const Filter *filter, const Field *partition,
                                        const PartitionSource *sources, Arena *arena, Filter *out,
                                        icepin_error *error);

#endif
