/* The one merge of sorted runs, under builds, refreshes and spills.
 *
 * Each run has a lane: a cursor that shows a batch of its entries in column buffers, and a word for
 * each of them, which is the start of its key as a number. One call of merger_read has two steps:
 *
 *   1. Pick. A tournament tree of losers finds the lane with the least word, in log2(runs) matches.
 *      Whole keys are compared only where words tie. When one lane keeps winning, a search finds
 *      how far it stays ahead, and that stretch becomes one pick.
 *   2. Copy the picks a column at a time, straight from the cursors' buffers.
 *
 * A merger takes merge_memory(), and allocates nothing per entry, page or batch. Threads do not
 * share one: each merges its own range of keys (merge_ranges.h).
 *
 * A refresh need not rewrite the old leaves that no new entry falls into. With `keeps_leaves`, the
 * first run's lane therefore shows a fence before each leaf: only the leaf's first key, from the
 * tracking file. When the fence wins, the caller looks at the other lanes' next key, and has the
 * merger either pass over the leaf unread or merge it (leaf_cutter.h). */
#ifndef ICEPIN_INDEX_BUILD_MERGE_H
#define ICEPIN_INDEX_BUILD_MERGE_H

#include "index/build/leaf_run.h"

typedef struct MergeInput {
    const EntryLayout *layout;
    const Run *runs;
    size_t run_count;
    bool keeps_leaves; /* Those of the first run. */
} MergeInput;

/* Keys as run_rank takes them: from `low`, and below `high`. One without data is no bound. */
typedef struct KeyRange {
    Slice low;
    Slice high;
} KeyRange;

/* It starts zeroed, serves one thread, and keeps its memory from range to range of one input. */
typedef struct Merger {
    const MergeInput *input;
    Arena arena;
    struct MergeLane *lanes; /* A cursor for each run. */
    struct Entrant *tree;    /* The loser at each node from 1, and the winner at 0. */
    const Vector **sources;
    struct Pick *picks;
    Buffer key;
    bool is_fenced; /* The first lane shows only the key that its next leaf starts with. */
} Merger;

MUST_CHECK icepin_status merger_start(Merger *merger, const MergeInput *input, KeyRange range,
                                      icepin_error *error);

bool merger_is_done(const Merger *merger);

/* Appends from one entry to `most`, and about a batch at most, to a vector of the layout. The
 * merger is neither done nor at a fence. */
MUST_CHECK icepin_status merger_read(Merger *merger, Vector *out, size_t most, icepin_error *error);

/* How many entries are still to come at most. */
uint64_t merger_left(const Merger *merger);

/* Where there are more fences, how many of the kept run's come before the next; else all. */
uint64_t merger_left_unfenced(const Merger *merger);

/* Whether the next entry is the first of a whole leaf that may be kept, and which leaf that is. */
bool merger_is_at_fence(const Merger *merger, size_t *leaf);

/* At a fence: the key of the next entry of any other run, on loan, or no data if there is none. */
MUST_CHECK icepin_status merger_peek(Merger *merger, Slice *key, icepin_error *error);

/* At a fence: goes on after the leaf, which no other entry may lie within, or else into it. */
MUST_CHECK icepin_status merger_cross(Merger *merger, bool skips_leaf, icepin_error *error);

void merger_free(Merger *merger);

#endif
