/* What the two kinds of TERM index share. */
#ifndef ICEPIN_INDEX_TYPES_TERM_H
#define ICEPIN_INDEX_TYPES_TERM_H

#include "base/hash.h"
#include "column/computed.h"
#include "index/types/list.h"

/* Refuses any key but one string, and gives the shape its columns. Terms are of `kind`. */
MUST_CHECK icepin_status term_define(IndexShape *shape, TypeKind kind, Arena *arena,
                                     icepin_error *error);

/* Adds that a term is in a row so often. */
static inline void term_digest_add(Digest *digest, Slice term, uint64_t row, uint64_t frequency) {
    digest_unite(digest, (Digest){1, hash_bytes(term, row + frequency * 0x9E3779B97F4A7C15)});
}

#endif
