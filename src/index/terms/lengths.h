/* How many words each row of a stretch has. It is the bundle of the empty key, which no word is. */
#ifndef ICEPIN_INDEX_TERMS_LENGTHS_H
#define ICEPIN_INDEX_TERMS_LENGTHS_H

#include "index/terms/postings.h"

/* Puts nothing if no row has a word. */
void lengths_put(const uint32_t *lengths, size_t count, Buffer *out);

typedef struct Lengths {
    uint64_t place_count;
    uint64_t row_count; /* Those that have any word. */
    uint64_t word_count;
    unsigned width;
    const uint8_t *packed;
} Lengths;

/* False for damage. The content needs a buffer's slack after it. */
bool lengths_open(Slice content, Lengths *out);

/* `place` is below the count of places. */
static inline uint32_t lengths_get(const Lengths *lengths, size_t place) {
    return (uint32_t)unpack_one(lengths->packed, place * lengths->width, lengths->width);
}

#endif
