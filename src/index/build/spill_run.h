/* A run on the local disk. It is blocks of whole batches, as their buffers lie in memory. */
#ifndef ICEPIN_INDEX_BUILD_SPILL_RUN_H
#define ICEPIN_INDEX_BUILD_SPILL_RUN_H

#include "index/build/merge.h"
#include "storage/spill.h"

/* Merges runs into one that spill_run_free ends. */
MUST_CHECK icepin_status spill_run_write(const MergeInput *input, size_t workers, Run *out,
                                         icepin_error *error);

void spill_run_free(Run *run);

/* Appends the next block of a merge that is not done. `entries` has the layout's schema, and is
 * left holding them. */
MUST_CHECK icepin_status spill_block_put(Merger *merger, Vector *entries, Buffer *out,
                                         icepin_error *error);

typedef struct SpillBlock {
    uint64_t end; /* In entries of the run. */
    uint64_t offset;
    uint64_t size;
} SpillBlock;

typedef struct SpillBlocks {
    const SpillFile *file;
    const SpillBlock *items;
    size_t count; /* At least one. */
} SpillBlocks;

/* A run of blocks that stay the caller's. It is not freed. */
Run spill_run_of(SpillBlocks *blocks);

#endif
