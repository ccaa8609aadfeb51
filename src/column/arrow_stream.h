/* Makes an Arrow C stream of a function that gives batches. */
#ifndef ICEPIN_COLUMN_ARROW_STREAM_H
#define ICEPIN_COLUMN_ARROW_STREAM_H

#include "column/vector.h"
#include "icepin/arrow.h"

typedef struct BatchSource {
    const Field *schema; /* It lasts until `close`. */
    void *state;
    /* `out` arrives marked as released, and is left so at the end and on failure. After either, the
     * function is not called again: the stream repeats its answer. */
    icepin_status (*next)(void *state, struct ArrowArray *out, icepin_error *error);
    void (*close)(void *state);
} BatchSource;

/* The stream owns the source, and keeps `context` alive. On failure the source is closed. */
MUST_CHECK icepin_status arrow_stream_open(icepin_context *context, BatchSource source,
                                           struct ArrowArrayStream *out, icepin_error *error);

/* The source of a stream from arrow_stream_open, on loan, or NULL for any other stream. */
const BatchSource *arrow_stream_source(const struct ArrowArrayStream *stream);

/* The same, but also NULL once the stream was asked for a batch. */
const BatchSource *arrow_stream_unread(const struct ArrowArrayStream *stream);

/* For a stream from arrow_stream_open. Once it has, its batches must keep to that schema. */
bool arrow_stream_has_told_schema(const struct ArrowArrayStream *stream);

/* A stream of one batch, made by moving the buffers of `rows`. It outlasts their field. */
MUST_CHECK icepin_status arrow_stream_of_vector(icepin_context *context, Vector *rows,
                                                struct ArrowArrayStream *out, icepin_error *error);

#endif
