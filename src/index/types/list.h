/* The kinds of index. */
#ifndef ICEPIN_INDEX_TYPES_LIST_H
#define ICEPIN_INDEX_TYPES_LIST_H

#include "index/types/registry.h"

extern const IndexType identity_index_type, bucket_index_type, hilbert_index_type, words_index_type,
    ngrams_index_type, vector_index_type;

#define DEFAULT_TRANSFORM "identity"

/* It ends with NULL. */
extern const IndexType *const index_types[];

/* Whether the values that pass lie in ranges of the column's order. */
static inline bool predicate_has_ranges(const Predicate *predicate) {
    return !predicate->words &&
           (predicate->op != PREDICATE_LIKE || predicate->like->prefix.size > 0);
}

#endif
