/* src/index/read searches one index snapshot or layer. This header finds the entries of given keys,
 * and leaf_scan.h those that pass any filter.
 *
 * A probe narrows its key down through three sorted levels:
 *
 *   the tracking file   which leaf     by the last key of each leaf
 *   its directory       which block    by the bounds in the leaf's page index (leaf.h)
 *   the block           which entries  by guessing the place from the bounds, and searching near it
 *
 * Each level compares words, which are 8 bytes of a key, and whole keys only where words tie. A
 * warm probe mostly waits for memory. So probes go through the levels 16 at a time, and each level
 * prefetches what the next will read, which lets their cache misses overlap.
 *
 * A prober keeps the directories and blocks that it has used pinned, so that a warm probe takes no
 * lock, makes no atomic write and allocates nothing. Whenever the cache runs out of room, it unpins
 * them all after the 16 probes at hand, and the cache evicts those that were used longest ago. */
#ifndef ICEPIN_INDEX_READ_PROBE_H
#define ICEPIN_INDEX_READ_PROBE_H

#include "index/read/hits.h"
#include "index/read/leaf.h"

/* It serves one thread, and must not move once it is open. */
typedef struct Prober {
    LeafLoader loader;
    const Tracking *tracking;
    Vector *carried;
    HeldLeaf *held; /* For each leaf. */
    Buffer held_numbers;
    size_t aimed_blocks; /* Those that were held before the last stage of the probes at hand. */
    uint64_t shortages;  /* For cache_ran_short. */
    uint64_t most_hits;  /* The caller may lower it. */
    /* If the caller sets it, it gets a Slice of the one carried column for each hit, in place of a
     * copy of the value. Every block then stays pinned until the close. */
    Buffer *lent;
} Prober;

/* A normalized key of all the columns of the index's order, or of the first few. */
typedef struct Probe {
    Slice key;
    uint32_t tag;
    uint64_t hash; /* For those who ask bloom filters first: leaf_bloom_hash of its first key. */
} Probe;

/* The values that its hits have in the columns `carried` will be appended to `values`, a batch of
 * those. All arguments last until the close. */
MUST_CHECK icepin_status prober_open(Prober *prober, const IndexFiles *index, Columns carried,
                                     Vector *values, Arena *arena, icepin_error *error);

/* Appends a Hit for each match, in the order of the probes. */
MUST_CHECK icepin_status prober_find(Prober *prober, const Probe *probes, size_t count,
                                     Buffer *hits, icepin_error *error);

/* A zeroed prober may be closed too. */
void prober_close(Prober *prober);

#endif
