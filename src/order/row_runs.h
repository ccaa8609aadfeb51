/* Sorted runs of rows in a spill file, and their merge. A run is a series of blocks, each of which
 * is one batch. Keys are not stored, but made again as a block is read. */
#ifndef ICEPIN_ORDER_ROW_RUNS_H
#define ICEPIN_ORDER_ROW_RUNS_H

#include "base/context.h"
#include "order/sort_order.h"
#include "storage/spill.h"

enum { RUN_BLOCK_BYTES = 512 << 10 }; /* About what a batch should take. */

/* It has each batch on loan for the call. */
typedef struct RowSink {
    icepin_status (*take)(void *state, const Vector *batch, icepin_error *error);
    void *state;
} RowSink;

/* A zeroed one may be freed. */
typedef struct RowRuns {
    icepin_context *context;
    const Field *schema;
    const SortOrder *order;
    SpillFile file;
    Buffer block_ends; /* uint64_t: an offset in the file for each block. */
    Buffer ends;       /* size_t: for each run, the number of the block after its last. */
    Buffer bytes;
} RowRuns;

RowRuns row_runs_make(icepin_context *context, const Field *schema, const SortOrder *order);

/* Takes the batches of a run, until row_runs_end. */
RowSink row_runs_sink(RowRuns *runs);
MUST_CHECK icepin_status row_runs_end(RowRuns *runs, icepin_error *error);

/* Of equal rows, that of the earlier run comes first. No run is left afterwards. */
MUST_CHECK icepin_status row_runs_merge(RowRuns *runs, size_t memory, RowSink sink,
                                        icepin_error *error);

void row_runs_free(RowRuns *runs);

#endif
