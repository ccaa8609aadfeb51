/* The leaves of an index snapshot or a layer, as a run. Its cursor works in stages, all in place:
 * the reader's adapter permutes the leaf's columns and widens promoted types, a table look-up turns
 * dictionary IDs into the merge's files, and a batch that holds dead entries is closed up. */
#ifndef ICEPIN_INDEX_BUILD_LEAF_RUN_H
#define ICEPIN_INDEX_BUILD_LEAF_RUN_H

#include "index/build/run.h"
#include "index/read/leaf.h"

typedef struct LeafRun {
    const IndexFiles *files;
    const int32_t *tasks;  /* For each file number; NOT_COVERED makes the file's entries dead. */
    const RowRanges *dead; /* For each task, rows whose entries are dead too. */
    /* Set by leaf_run_make. */
    uint64_t *starts; /* Where each leaf starts in the run, and then where the last one ends. */
    bool has_dead;
} LeafRun;

MUST_CHECK icepin_status leaf_run_make(LeafRun *leaves, Arena *arena, Run *out,
                                       icepin_error *error);

/* The leaf that holds an entry. */
size_t leaf_run_find(const LeafRun *leaves, uint64_t entry);

/* What the tracking file tells of run_rank: that it is from `start` to `end`, both included. */
RowRange leaf_run_bound_rank(const LeafRun *leaves, Slice key);

/* Whether a leaf holds no dead entry. Mostly its footer tells. This moves the cursor. */
MUST_CHECK icepin_status leaf_run_is_clean(RunCursor *cursor, size_t leaf, bool *out,
                                           icepin_error *error);

#endif
