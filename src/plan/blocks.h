/* A search of an index whose hits are too many to hold. An index need only rule rows out, so this
 * keeps one hit for each block of a data file that has any, and leaves the rest to the filter. */
#ifndef ICEPIN_PLAN_BLOCKS_H
#define ICEPIN_PLAN_BLOCKS_H

#include "plan/access_path.h"

/* Replaces the path's hits with one for each block, unless the rows exceed its `most_hits`.
 */
MUST_CHECK icepin_status blocks_find(AccessPath *path, bool *is_whole, IndexView **culprit,
                                     icepin_error *error);

#endif
