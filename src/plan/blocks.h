/* A search of an index whose hits are too many to hold. An index need only rule rows out, so this
 * keeps one hit for each block of a data file that has any, and leaves the rest to the filter. */
#ifndef ICEPIN_PLAN_BLOCKS_H
#define ICEPIN_PLAN_BLOCKS_H

#include "plan/access_path.h"

/* Replaces the path's hits with the first rows of blocks, unless the rows exceed its `most_hits`.
 */
MUST_CHECK icepin_status blocks_find(AccessPath *path, bool *is_whole, IndexView **culprit,
                                     icepin_error *error);

/* As hits_to_ranges, for the hits of such a path in a file of `row_count` rows. */
MUST_CHECK icepin_status blocks_to_ranges(Hits hits, uint64_t row_count, Buffer *ranges,
                                          icepin_error *error);

#endif
