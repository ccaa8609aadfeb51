/* Carries buffers from released Arrow arrays back to the vectors that export the next ones, which
 * spares a scan the page faults of fresh memory. Threads may share one. */
#ifndef ICEPIN_COLUMN_ARROW_RECYCLER_H
#define ICEPIN_COLUMN_ARROW_RECYCLER_H

#include "base/buffer.h"

typedef struct Recycler Recycler;

/* It keeps at most `limit` bytes of spare buffers, and keeps `context` alive. */
MUST_CHECK icepin_status recycler_open(icepin_context *context, size_t limit, Recycler **out,
                                       icepin_error *error);

/* The owner's call. It frees the spare buffers, and arrays that are still out will free theirs.
 * It takes NULL. */
void recycler_close(Recycler *recycler);

/* The rest is for exported arrays, each of which holds a reference. */

Recycler *recycler_retain(Recycler *recycler);
void recycler_release(Recycler *recycler);
const Allocator *recycler_allocator(const Recycler *recycler);

/* Makes `*out` an empty buffer with room for `size` bytes. It held no memory before. */
MUST_CHECK icepin_status recycler_take(Recycler *recycler, size_t size, Buffer *out,
                                       icepin_error *error);

/* Keeps or frees the memory of `buffer`, if it has any. */
void recycler_give(Recycler *recycler, Buffer *buffer);

#endif
