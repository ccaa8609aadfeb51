/* Handing schemas and vectors out through Arrow's C data interface, without copying values.
 *
 * What is exported keeps its context alive. Each node of it may be moved out of its parent, and
 * released on its own from any thread. After a failure, `out` is marked as released. */
#ifndef ICEPIN_COLUMN_ARROW_EXPORT_H
#define ICEPIN_COLUMN_ARROW_EXPORT_H

#include "column/arrow_recycler.h"
#include "column/vector.h"
#include "icepin/arrow.h"

/* `out` does not point into `field`. */
MUST_CHECK icepin_status arrow_export_schema(icepin_context *context, const Field *field,
                                             struct ArrowSchema *out, icepin_error *error);

/* Moves the buffers of `vector`, which come from the allocator of the recycler's context, into
 * `out`. The vector is left empty, with room for about as much again. After a failure it must be
 * bound again or freed. */
MUST_CHECK icepin_status arrow_export_vector(Recycler *recycler, Vector *vector,
                                             struct ArrowArray *out, icepin_error *error);

/* Drops the rows of an exported array from `length` on, at every depth. */
void arrow_export_shorten(struct ArrowArray *array, int64_t length);

/* An array that lends the buffers of a vector, for a result that is overwritten again and again.
 * A zeroed one is closed. */
typedef struct ArrowView {
    const Allocator *allocator;
    struct ArrowViewNode *nodes;
    size_t node_count;
    struct ArrowArray **links; /* To the array of each node. */
} ArrowView;

/* `vector` must neither move nor be bound to another field while the view is used. Its buffers may
 * be swapped, or exported. */
MUST_CHECK icepin_status arrow_view_open(const Vector *vector, const Allocator *allocator,
                                         ArrowView *out, icepin_error *error);

/* Shows what the vector holds now. `*out` is on loan until the vector changes. This allocates only
 * to pack more booleans than ever before. */
MUST_CHECK icepin_status arrow_view_refresh(ArrowView *view, const struct ArrowArray **out,
                                            icepin_error *error);

void arrow_view_close(ArrowView *view);

#endif
