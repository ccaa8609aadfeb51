/* The bloom filter that each leaf of a layer has on its first key column, so that a layer which
 * lacks a key costs almost nothing to ask.
 *
 * Parquet gives a bloom filter no checksum, and one cleared bit would lose a row. So the leaf's
 * footer has the CRC-32 of each chunk, and a filter without them is not used. The cached image is
 * filled one chunk at a time, under its mutex, and read without it. */
#ifndef ICEPIN_INDEX_READ_LEAF_BLOOM_H
#define ICEPIN_INDEX_READ_LEAF_BLOOM_H

#include "index/read/leaf.h"
#include "parquet/bloom.h"

/* Its value has 8 hexadecimal digits for each chunk. The last chunk may be short. */
#define LEAF_BLOOM_PROPERTY "icepin.bloom-checksums"

enum { LEAF_BLOOM_CHUNK = 4096 };

/* Replaces the content of `blocks` with the filter of a leaf's first key column, and that of
 * `checksums` with the property's value. Both are left empty for a type that gets no filter. */
MUST_CHECK icepin_status leaf_bloom_build(const Vector *keys, Buffer *blocks, Buffer *checksums,
                                          icepin_error *error);

/* The hash of a value that is not null. The two zeros have different ones. */
uint64_t leaf_bloom_hash(Type type, Value value);

typedef struct LeafBloom {
    size_t size; /* 0 if the leaf has no filter that can be trusted. */
    uint8_t *blocks;
    atomic_bool *is_loaded; /* For each chunk. */

    pthread_mutex_t mutex;
    const char *location;
    uint64_t offset;
    const char *checksums;
} LeafBloom;

/* The image is the value of `*pin`. This reads only the leaf's footer and the filter's header. */
MUST_CHECK icepin_status leaf_bloom_pin(const IndexFiles *index, const TrackedLeaf *tracked,
                                        CacheEntry **pin, icepin_error *error);

/* The slow half of leaf_bloom_block. */
MUST_CHECK icepin_status leaf_bloom_load(Io io, LeafBloom *bloom, size_t chunk, Buffer *scratch,
                                         icepin_error *error);

/* The block of a hash, in a filter that has a size. It lasts while the image is pinned. */
static inline MUST_CHECK icepin_status leaf_bloom_block(const Io *io, LeafBloom *bloom,
                                                        uint64_t hash, Buffer *scratch,
                                                        const uint8_t **out, icepin_error *error) {
    size_t offset = bloom_block_offset(bloom->size, hash), chunk = offset / LEAF_BLOOM_CHUNK;
    *out = bloom->blocks + offset;
    return atomic_load_explicit(&bloom->is_loaded[chunk], memory_order_acquire)
               ? ICEPIN_OK
               : leaf_bloom_load(*io, bloom, chunk, scratch, error);
}

/* `*out` is false only if the first key column has none of these values in the leaf. */
MUST_CHECK icepin_status leaf_bloom_may_hold(const IndexFiles *index, const TrackedLeaf *tracked,
                                             const Value *values, size_t count, bool *out,
                                             icepin_error *error);

#endif
