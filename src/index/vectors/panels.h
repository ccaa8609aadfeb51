/* Products of many vectors with many others, taken in 16-bit integers. Each vector is scaled to
 * fill them, which keeps about 11 bits of a typical number. */
#ifndef ICEPIN_INDEX_VECTORS_PANELS_H
#define ICEPIN_INDEX_VECTORS_PANELS_H

#include "base/memory.h"
#include "index/vectors/kernels.h"

/* So many rows are best scored at once. */
enum { TILE_ROWS = 32 };

/* Puts a vector as a row for Kernels' `score`, and returns its factor. With that, a score is the
 * bias less twice the product. */
float panels_shorten(const float *vector, size_t width, int16_t *out);

/* Makes room for `count` vectors. Those that are never set score as infinitely far. */
MUST_CHECK icepin_status panels_make(size_t count, size_t width, Arena *arena, Panels *out,
                                     icepin_error *error);

/* The vector's bias is its square, so a score is the squared distance less the row's square.
 * `scratch` has room for a row. */
void panels_set(Panels *panels, size_t number, const float *vector, int16_t *scratch);

/* Puts the nearest vector to each of at most TILE_ROWS rows. `scores` has room for a tile's. */
void panels_find_nearest(const Panels *panels, const int16_t *rows, const float *factors,
                         size_t count, float *scores, uint32_t *out);

/* Shares the vectors, without their biases. `out` may be `panels`. */
MUST_CHECK icepin_status panels_unbias(const Panels *panels, Arena *arena, Panels *out,
                                       icepin_error *error);

#endif
