/* Makes the bundles of a word index: the postings of each word, and the lengths of the rows. The
 * functions are those of BundleHooks. */
#ifndef ICEPIN_INDEX_TERMS_WORD_BUNDLER_H
#define ICEPIN_INDEX_TERMS_WORD_BUNDLER_H

#include "base/hash.h"
#include "index/bundle.h"

/* If `wanted` is not NULL, only the words in it get postings. It lasts until the close. */
MUST_CHECK icepin_status word_bundler_open(const char *language, const Interner *wanted,
                                           size_t memory, const Allocator *allocator, void **out,
                                           icepin_error *error);

MUST_CHECK icepin_status word_bundler_add(void *state, const Vector *texts,
                                          const uint64_t *positions, size_t *row,
                                          icepin_error *error);

MUST_CHECK icepin_status word_bundler_flush(void *state, BundleSink sink, icepin_error *error);

void word_bundler_close(void *state);

#endif
