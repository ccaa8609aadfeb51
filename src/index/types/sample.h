/* Evenly spread rows of a new part, for a type to learn from. */
#ifndef ICEPIN_INDEX_TYPES_SAMPLE_H
#define ICEPIN_INDEX_TYPES_SAMPLE_H

#include "index/type.h"
#include "scan/split_loop.h"

uint64_t training_count_rows(const Training *training);

/* Reads the keys of `count` rows, which are no more than there are. Visits come one at a time.
 * Deleted rows are sampled too, which spares reading the deletes. */
MUST_CHECK icepin_status training_sample(const IndexShape *shape, const Training *training,
                                         size_t count, BatchVisitor visit, void *state,
                                         icepin_error *error);

#endif
