/* Evenly spread rows of a new part, for a type to learn from. */
#ifndef ICEPIN_INDEX_TYPES_SAMPLE_H
#define ICEPIN_INDEX_TYPES_SAMPLE_H

#include "index/type.h"
#include "scan/split_loop.h"

uint64_t training_count_rows(const Training *training);

/* Runs of neighbouring rows. It is the page that costs, so a few long runs are cheap. */
typedef struct Spots {
    size_t count;
    uint64_t rows; /* Of each, unless it meets the next or the end of a split. */
} Spots;

/* Reads the keys of those rows. Visits come one at a time. Deleted rows are sampled too, which
 * spares reading the deletes, unless the type refuses rows. */
MUST_CHECK icepin_status training_sample(const IndexShape *shape, const Training *training,
                                         Spots spots, BatchVisitor visit, void *state,
                                         icepin_error *error);

#endif
