/* What the streams of a sorted scan and of a search share. Both give rows in an order of their own,
 * so they fill each batch themselves, where a plain scan hands on the executor's. */
#ifndef ICEPIN_QUERY_ORDERED_STREAM_H
#define ICEPIN_QUERY_ORDERED_STREAM_H

#include "column/arrow_export.h"
#include "query/scan.h"

/* It is the first member of each such stream's state. */
typedef struct OrderedStream {
    icepin_scan *scan; /* It holds a reference. */
    Arena arena;
    Field schema; /* The scan's, with string views if those were asked for. */
    Vector batch;
    Recycler *recycler;
} OrderedStream;

/* Must be followed by ordered_stream_close, even after a failure. */
MUST_CHECK icepin_status ordered_stream_start(OrderedStream *stream, icepin_scan *scan,
                                              icepin_error *error);

/* Empties `batch`, for the caller to fill its columns. */
MUST_CHECK icepin_status ordered_stream_start_batch(OrderedStream *stream, icepin_error *error);

/* Hands out `batch`, whose columns now have `count` rows. */
MUST_CHECK icepin_status ordered_stream_give_batch(OrderedStream *stream, size_t count,
                                                   struct ArrowArray *out, icepin_error *error);

/* Also releases the state that it is the first member of. */
void ordered_stream_close(OrderedStream *stream);

#endif
