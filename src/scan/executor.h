/* Runs splits on the context's workers, and hands their batches to one consumer.
 *
 * A lane reads one split at a time and, when that ends, takes the next that nobody has, so threads
 * that finish early take over the others' work. Batches wait in a queue for each split, and leave
 * in the order of the splits unless order does not matter.
 *
 * No worker ever blocks. When the waiting batches fill the budget, workers park their lanes and go
 * back to the pool, and the consumer calls them again once it has made room. The consumer works a
 * lane itself whenever it has nothing to take, so the scan goes on with no worker at all. */
#ifndef ICEPIN_SCAN_EXECUTOR_H
#define ICEPIN_SCAN_EXECUTOR_H

#include "icepin/arrow.h"
#include "scan/split.h"

typedef struct Executor Executor;

typedef struct ExecutorOptions {
    size_t threads; /* The consumer's included. */
    bool unordered;
    size_t most_batch_rows; /* For a scan that wants only its first few rows. 0 for no limit. */
    Pool *pool;
    bool is_unbounded; /* There is no budget, since the consumer will keep every batch anyway. */
} ExecutorOptions;

/* The most that a split should decode to, for its reader not to wait for those before it. */
enum { EXECUTOR_SPLIT_BYTES = 48 << 20 };

/* `spec` and `schema`, which is that of its columns, last until the close. */
MUST_CHECK icepin_status executor_open(const ScanSpec *spec, const Field *schema,
                                       ExecutorOptions options, Executor **out,
                                       icepin_error *error);

/* Starts on more splits, once all earlier ones have ended. They last until they have. */
MUST_CHECK icepin_status executor_run(Executor *executor, Splits splits, icepin_error *error);

/* Gives the next batch that has rows, or leaves `out` marked as released if the splits have ended.
 * After a failure the executor can only be closed. */
MUST_CHECK icepin_status executor_next(Executor *executor, struct ArrowArray *out,
                                       icepin_error *error);

/* The stored bytes of the splits that have ended. */
uint64_t executor_bytes_done(Executor *executor);

/* Stops the workers, and frees the batches that were not taken. `executor` may be NULL. */
void executor_close(Executor *executor);

#endif
