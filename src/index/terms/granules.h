/* The granules of a stretch that have one n-gram. A granule is a power of two of rows, and starts
 * at a multiple of that. The gaps between them are whole bytes, which the leaf's zstd then brings
 * close to their entropy. */
#ifndef ICEPIN_INDEX_TERMS_GRANULES_H
#define ICEPIN_INDEX_TERMS_GRANULES_H

#include "index/terms/postings.h"

enum { MOST_GRANULE_SHIFT = 10 };

static inline void granules_put(const Posting *postings, size_t count, unsigned shift,
                                Buffer *out) {
    buffer_put_byte(out, (uint8_t)shift);
    for (uint32_t i = 0, next = 0; i < count; next = postings[i++].place + 1U)
        buffer_put_varint(out, postings[i].place - next);
}

typedef struct GranuleReader {
    unsigned shift; /* A granule has 2 to this power of rows. */
    uint64_t next;
    const uint8_t *at;
    const uint8_t *end;
} GranuleReader;

/* These return false for damage. */
static inline bool granules_open(Slice content, GranuleReader *out) {
    if (content.size < 2 || content.data[0] > MOST_GRANULE_SHIFT)
        return false;
    *out = (GranuleReader){content.data[0], 0, content.data + 1, content.data + content.size};
    return true;
}

/* While `at` is not the end. */
static inline bool granules_read(GranuleReader *reader, uint64_t *place) {
    uint64_t gap;
    if (!varint_read(&reader->at, reader->end, &gap) || gap >= STRETCH_PLACES - reader->next)
        return false;
    *place = reader->next + gap;
    reader->next = *place + 1;
    return true;
}

#endif
