/* Merges runs into leaves, in parallel, and decides where each ends.
 *
 * New leaves are of even size. Old ones that nothing changes are kept, and the others are written
 * anew between their old borders, as in a B-tree: one that overflows is split, and one under a
 * quarter full is joined to a neighbour that is written anyway, or is as small.
 *
 * A leaf spells the path of each data file that it names, and where keys are scattered it names all
 * of them. Such a leaf grows until its entries outweigh those paths. */
#ifndef ICEPIN_INDEX_BUILD_LEAF_CUTTER_H
#define ICEPIN_INDEX_BUILD_LEAF_CUTTER_H

#include "index/build/leaf_writer.h"
#include "index/build/merge.h"

/* A compressed path takes about 24 bytes and an entry 3 to 9, and a leaf may be just half full. */
enum { LEAF_ENTRIES_PER_FILE = 64 };

typedef struct LeafCutting {
    MergeInput input;
    LeafFormat format;
    const KeyRange *within; /* The only keys to take, on one thread, or NULL for all. */
    uint64_t entry_count;   /* Those that live. */
    size_t leaf_entries;    /* The most in one leaf, */
    size_t grown_entries;   /* and in one that names many files, if that is more. */
    size_t memory;
} LeafCutting;

typedef struct CutLeaves {
    TrackedLeaf *items;
    size_t count;
    size_t kept_count;
    uint64_t written_bytes;
    uint64_t fresh_entries; /* That were merged from runs other than leaves. */
} CutLeaves;

MUST_CHECK icepin_status leaves_cut(const LeafCutting *cutting, Arena *arena, CutLeaves *out,
                                    icepin_error *error);

#endif
