/* Hands the batches of splits to a function. It serves work that wants all its rows before it goes
 * on, where executor.h serves a consumer that takes them at its own pace. */
#ifndef ICEPIN_SCAN_SPLIT_LOOP_H
#define ICEPIN_SCAN_SPLIT_LOOP_H

#include "scan/split_reader.h"

typedef struct SplitBatch {
    Vector *rows;        /* Never empty. The visitor may take their buffers. */
    size_t split;        /* Its number, in splits_read. */
    uint64_t before;     /* The rows of the split's earlier batches. */
    SplitReader *reader; /* Has the file open. */
    bool is_enough;      /* The visitor sets it to leave the rest of the split unread. */
} SplitBatch;

typedef icepin_status (*BatchVisitor)(void *state, SplitBatch *batch, icepin_error *error);

/* Reads one split on this thread, for those who have a loop of their own around it. */
MUST_CHECK icepin_status split_read(SplitReader *reader, const ScanSpec *spec, const Split *split,
                                    BatchVisitor visit, void *state, icepin_error *error);

typedef struct SplitLoop {
    const ScanSpec *spec;
    Splits splits;
    BatchVisitor visit;
    void *state;
    bool takes_turns;    /* Visits come one at a time. Otherwise only those of one split do. */
    size_t most_workers; /* 0 for as many as suit the files' storage. */
} SplitLoop;

/* Reads splits in parallel. The batches of each come in their order. */
MUST_CHECK icepin_status splits_read(const SplitLoop *loop, icepin_error *error);

#endif
