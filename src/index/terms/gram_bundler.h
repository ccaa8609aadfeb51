/* Makes the bundles of an n-gram index. The functions are those of BundleHooks.
 *
 * The grams of a text are each 4 consecutive bytes of its lower case, and also the last 3. So every
 * 3 bytes of the text are the start of some gram. With grams of 3 bytes alone, any granule of logs
 * would have all the grams of hexadecimal digits, and no ID could be found. */
#ifndef ICEPIN_INDEX_TERMS_GRAM_BUNDLER_H
#define ICEPIN_INDEX_TERMS_GRAM_BUNDLER_H

#include "index/bundle.h"

enum { GRAM_BYTES = 4, SHORTEST_GRAM = GRAM_BYTES - 1 };

/* A granule has 2 to the power of `shift` rows. */
MUST_CHECK icepin_status gram_bundler_open(unsigned shift, size_t memory,
                                           const Allocator *allocator, void **out,
                                           icepin_error *error);

MUST_CHECK icepin_status gram_bundler_add(void *state, const Vector *texts,
                                          const uint64_t *positions, size_t *row,
                                          icepin_error *error);

MUST_CHECK icepin_status gram_bundler_flush(void *state, BundleSink sink, icepin_error *error);

void gram_bundler_close(void *state);

#endif
