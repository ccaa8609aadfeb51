/* A leaf as probes see it: a cached image that is filled in one block at a time.
 *
 * A block is the entries of one page of the first column of the order. Opening a leaf reads only
 * its page index, which gives bounds on each block. A block is decoded when a probe first needs it,
 * into entries that hold a word of the key next to the row, so that a probe mostly touches one
 * stretch of memory. Any valid leaf can be read so, whatever its encodings; one without a column
 * index is searched by loading blocks. An Avro leaf has no pages and is read only from its start,
 * so its blocks have a fixed size and are all loaded in one pass.
 *
 * Threads share an image. Blocks are loaded under its mutex, and read without it. */
#ifndef ICEPIN_INDEX_READ_LEAF_H
#define ICEPIN_INDEX_READ_LEAF_H

#include "index/file_numbers.h"
#include "index/sort.h"
#include "index/tracking.h"

/* What it takes to read the leaves of one index snapshot or layer. */
typedef struct IndexFiles {
    Io io;
    const IndexShape *shape;
    const Tracking *tracking;
    const Coverage *coverage;
    PathMap path_map;
    uint64_t numbering; /* Tells apart coverages that may number files differently. */
    bool asks_blooms;   /* Its leaves lack most keys, and may have bloom filters to say so. */
} IndexFiles;

typedef struct LeafEntry {
    uint64_t word; /* Of its key. */
    uint64_t row;  /* As row_make gives it. */
} LeafEntry;

_Static_assert(sizeof(LeafEntry) == sizeof(SortItem), "WORD_STRIDE must hold");

/* What a block has beside its entries. */
typedef struct BlockExtras {
    /* Where words do not suffice: the keys without the leaf's shared bytes, and their starts. */
    const uint8_t *keys;
    const uint32_t *key_starts;
    Vector carried[];
} BlockExtras;

typedef struct LeafBlock {
    uint64_t lower; /* No word of the block is below it. */
    uint32_t start;
    atomic_bool is_loaded;
    const BlockExtras *extras;
} LeafBlock;

typedef struct Leaf {
    size_t shared;      /* Bytes that all its keys start with. A word is the 8 after them. */
    bool words_suffice; /* Every key ends with its word. */
    size_t block_count;
    uint64_t *uppers;  /* No word of a block is above its upper. They ascend. */
    LeafBlock *blocks; /* And one more, whose start is the count of entries. */
    LeafEntry *entries;

    pthread_mutex_t mutex;
    Arena *arena;
    const char *location;
    ContentFormat format;
    const uint8_t *shared_bytes;
    FileNumbers files;
} Leaf;

/* One thread's means of filling images. It must not move once used. */
typedef struct LeafLoader {
    const IndexFiles *index;
    Columns carried; /* Columns whose values the images keep, for probes to give. */
    /* The rest starts zeroed. */
    Arena arena;
    Cursor cursor;
    Buffer bytes;
    Buffer starts;
    Buffer rows;
} LeafLoader;

void leaf_loader_free(LeafLoader *loader);

/* The image is the value of `*pin`. */
MUST_CHECK icepin_status leaf_pin(LeafLoader *loader, const TrackedLeaf *tracked, CacheEntry **pin,
                                  icepin_error *error);

/* Loads the blocks of those numbers that are not loaded yet. */
MUST_CHECK icepin_status leaf_load(LeafLoader *loader, CacheEntry *pin, RowRanges blocks,
                                   icepin_error *error);

static inline bool leaf_block_is_loaded(const LeafBlock *block) {
    return atomic_load_explicit(&block->is_loaded, memory_order_acquire);
}

/* The key of an entry of a loaded block, without the shared bytes. Not where words suffice. */
static inline Slice leaf_key(const LeafBlock *block, size_t entry) {
    const uint32_t *start = &block->extras->key_starts[entry - block->start];
    return (Slice){block->extras->keys + start[0], start[1] - start[0]};
}

#endif
