/* A leaf as probes see it: a directory, and blocks that are cached and evicted one by one.
 *
 * A block is the entries of one page of the first column of the order. Opening a leaf reads only
 * its page index, which gives bounds on each block. A block is decoded when a probe needs it,
 * into entries that hold a word of the key next to the row, so that a probe mostly touches one
 * stretch of memory. Any valid leaf can be read so, whatever its encodings; one without a column
 * index is searched by loading blocks. An Avro leaf has no pages and is read only from its start,
 * so its blocks have a fixed size and are all loaded in one pass.
 *
 * Directories and blocks never change, and threads share them through the cache. Each thread lists
 * the blocks that it has pinned in a HeldLeaf of its own, where it finds them without a lock. */
#ifndef ICEPIN_INDEX_READ_LEAF_H
#define ICEPIN_INDEX_READ_LEAF_H

#include "index/file_numbers.h"
#include "index/read/ceilings.h"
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
    bool is_read_once;  /* Its blocks are cached only in passing. */
    bool asks_blooms;   /* Its leaves lack most keys, and may have bloom filters to say so. */
} IndexFiles;

typedef struct LeafEntry {
    uint64_t word; /* Of its key. */
    uint64_t row;  /* As row_make gives it. */
} LeafEntry;

_Static_assert(sizeof(LeafEntry) == sizeof(SortItem), "WORD_STRIDE must hold");

typedef struct LeafBlock {
    /* Where words do not suffice: the keys without the leaf's shared bytes, and their starts. */
    const uint8_t *keys;
    const uint32_t *key_starts;
    const Vector *carried; /* They lie just before the block. */
    LeafEntry entries[];
} LeafBlock;

typedef struct BlockPlace {
    uint64_t lower; /* No word of the block is below it. */
    uint64_t start;
} BlockPlace;

/* The directory. */
typedef struct Leaf {
    size_t shared;      /* Bytes that all its keys start with. A word is the 8 after them. */
    bool words_suffice; /* Every key ends with its word. */
    size_t block_count;
    uint64_t *uppers;   /* No word of a block is above its upper. They ascend. */
    BlockPlace *places; /* And one more, whose start is the count of entries. */
    Ceilings ceilings;

    const char *location;
    ContentFormat format;
    uint64_t version; /* For the blocks' cache keys: a hash of all that decides their content. */
    const uint8_t *shared_bytes;
    FileNumbers files;
} Leaf;

/* A zeroed one holds nothing. */
typedef struct HeldLeaf {
    const Leaf *leaf;
    const LeafBlock **blocks; /* NULL for each that the loader has not pinned. */
    CacheEntry *pin;
} HeldLeaf;

/* One thread's means of loading blocks, and the pins on them. It must not move once used. */
typedef struct LeafLoader {
    const IndexFiles *index;
    Columns carried; /* Columns whose values the blocks keep, for probes to give. */
    /* The rest starts zeroed. */
    Buffer pins; /* A BlockPin for each block that it holds, the latest last. */
    Arena arena;
    Cursor cursor;
    Buffer bytes;
    Buffer rows;
} LeafLoader;

typedef struct BlockPin {
    CacheEntry *entry;
    const LeafBlock **slot; /* In a HeldLeaf. */
} BlockPin;

/* Its blocks must have been let go. */
void leaf_loader_free(LeafLoader *loader);

/* Pins the directory. On failure `*out` holds nothing. */
MUST_CHECK icepin_status leaf_hold(LeafLoader *loader, const TrackedLeaf *tracked, HeldLeaf *out,
                                   icepin_error *error);

/* Its blocks must have been let go. */
void leaf_let_go(const LeafLoader *loader, HeldLeaf *held);

/* Pins the blocks of those numbers, and loads those that the cache lacks. */
MUST_CHECK icepin_status leaf_hold_blocks(LeafLoader *loader, const HeldLeaf *held,
                                          RowRanges blocks, icepin_error *error);

static inline size_t leaf_blocks_held(const LeafLoader *loader) {
    return BUFFER_COUNT(&loader->pins, BlockPin);
}

/* Unpins all but the first `kept` blocks that the loader holds. */
void leaf_let_go_of_blocks(LeafLoader *loader, size_t kept);

static inline size_t leaf_block_size(const Leaf *leaf, size_t block) {
    return leaf->places[block + 1].start - leaf->places[block].start;
}

/* The key of an entry, without the shared bytes. Not where words suffice. */
static inline Slice leaf_key(const LeafBlock *block, size_t entry) {
    const uint32_t *start = &block->key_starts[entry];
    return (Slice){block->keys + start[0], start[1] - start[0]};
}

/* For the arena of a directory or a block, which should take little more than it is asked for. */
enum { LEAF_ARENA_STEP = 256 };

#endif
