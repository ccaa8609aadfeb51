/* The rows of an upsert, read and checked to their end before anything is written. */
#ifndef ICEPIN_CHANGE_FEED_H
#define ICEPIN_CHANGE_FEED_H

#include "change/edit.h"

/* The rows of one batch that are no deletes, in the table's schema. */
typedef struct FeedBatch {
    Vector rows;
    const uint32_t *numbers; /* Their places in the feed. */
} FeedBatch;

/* For a row that another with its key has beaten. */
#define FEED_LOSER UINT32_MAX

/* A zeroed one may be freed. */
typedef struct Feed {
    KeySet keys; /* Of all rows. It claims to have no repeats. */
    Buffer batches;
    uint32_t *firsts; /* For each row, the first number of its key, or FEED_LOSER. */
    /* The columns of the order are the table's up to the first that it lacks, and then the
     * stream's. Only with that first part can an event be compared with a row of the table. */
    Columns order;
    Columns stored_order;
    Buffer order_values; /* Row after row. */
} Feed;

MUST_CHECK icepin_status feed_read(Feed *feed, Edit *edit, struct ArrowArrayStream *stream,
                                   const icepin_upsert_options *options, icepin_error *error);

static inline const Value *feed_order_of(const Feed *feed, uint32_t row) {
    return BUFFER_ITEMS(&feed->order_values, Value) + row * feed->order.count;
}

bool feed_comes_before(Columns order, const Value *a, const Value *b);

void feed_free(Feed *feed);

#endif
