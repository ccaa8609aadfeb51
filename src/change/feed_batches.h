/* Holds the rows of a feed: in memory up to a bound, and beyond it in a spill file. */
#ifndef ICEPIN_CHANGE_FEED_BATCHES_H
#define ICEPIN_CHANGE_FEED_BATCHES_H

#include "column/vector.h"
#include "storage/spill.h"

/* The rows of one batch that are no deletes, in the table's schema. */
typedef struct FeedBatch {
    const Vector *rows;
    const uint32_t *numbers; /* Their places in the feed. */
} FeedBatch;

/* It starts with its room and with the allocators of its buffers. A zeroed one may be freed. */
typedef struct FeedBatches {
    size_t room; /* The bytes that may still be kept in memory. */
    Buffer items;
    Buffer packed;
    SpillFile spill;
    Vector loaded;
} FeedBatches;

/* It may take the buffers of `rows`. `numbers` last as long as the batches. */
MUST_CHECK icepin_status feed_batches_add(FeedBatches *batches, Vector *rows,
                                          const uint32_t *numbers, icepin_error *error);

size_t feed_batches_count(const FeedBatches *batches);

/* The batch is on loan until the next call. */
MUST_CHECK icepin_status feed_batches_get(FeedBatches *batches, size_t place, FeedBatch *out,
                                          icepin_error *error);

void feed_batches_free(FeedBatches *batches);

#endif
