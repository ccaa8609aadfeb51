/* The rows of an upsert, read and checked to their end before anything is written. */
#ifndef ICEPIN_CHANGE_FEED_H
#define ICEPIN_CHANGE_FEED_H

#include "change/edit.h"
#include "change/feed_batches.h"
#include "write/row_stream.h"

/* For a row that another with its key has beaten. */
#define FEED_LOSER UINT32_MAX

/* It must not move. A zeroed one may be freed. */
typedef struct Feed {
    size_t memory;    /* That of the whole upsert, which the caller sets. */
    RowStream stream; /* It stays open, to tell the lines of rows. */
    KeySet keys;      /* Of all rows. It claims to have no repeats. */
    FeedBatches batches;
    uint32_t *firsts; /* For each row, the first number of its key, or FEED_LOSER. */
    /* The columns of the order are the table's up to the first that it lacks, and then the
     * stream's. Only with that first part can an event be compared with a row of the table. */
    Columns order;
    Columns stored_order;
    Buffer order_values; /* Row after row. */

    /* The rest is for partial rows. */
    Interner shapes;      /* That of a delete is empty. */
    Buffer shape_numbers; /* uint32_t for each row. */
    bool has_patches;     /* Some row leaves something out. */
} Feed;

MUST_CHECK icepin_status feed_read(Feed *feed, Edit *edit, struct ArrowArrayStream *stream,
                                   const icepin_upsert_options *options, icepin_error *error);

static inline const Value *feed_order_of(const Feed *feed, uint32_t row) {
    return BUFFER_ITEMS(&feed->order_values, Value) + row * feed->order.count;
}

static inline Slice feed_shape_of(const Feed *feed, uint32_t row) {
    return interner_get(&feed->shapes, BUFFER_ITEMS(&feed->shape_numbers, uint32_t)[row]);
}

/* Puts the line of a row, or else its number, before the message. */
static inline void feed_blame(const Feed *feed, uint32_t row, icepin_error *error) {
    gaps_blame(&feed->stream.gaps, row, error);
}

bool feed_comes_before(Columns order, const Value *a, const Value *b);

void feed_free(Feed *feed);

#endif
