/* What the driver is told of data files and of leaves. What is taken lasts as long as the arena. */
#ifndef ICEPIN_INDEXING_JOB_RECEIPT_H
#define ICEPIN_INDEXING_JOB_RECEIPT_H

#include "index/build/leaf_cutter.h"

void receipt_put_rows(Buffer *out, RowRanges rows);
MUST_CHECK icepin_status receipt_take_rows(Slice *wire, Arena *arena, RowRanges *out,
                                           icepin_error *error);

typedef struct FileReceipt {
    size_t task;
    FileFacts facts;
    RowRanges left_out;
    uint32_t false_keys;
} FileReceipt;

void receipt_put_file(Buffer *out, const FileReceipt *file);
MUST_CHECK icepin_status receipt_take_file(Slice wire, Arena *arena, FileReceipt *out,
                                           icepin_error *error);

void receipt_put_leaves(Buffer *out, const IndexShape *shape, const CutLeaves *leaves);
MUST_CHECK icepin_status receipt_take_leaves(Slice wire, const IndexShape *shape, Arena *arena,
                                             CutLeaves *out, icepin_error *error);

#endif
