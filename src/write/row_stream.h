/* Reads a caller's Arrow stream in batches of a size that suits writing, whatever its own are. */
#ifndef ICEPIN_WRITE_ROW_STREAM_H
#define ICEPIN_WRITE_ROW_STREAM_H

#include "column/arrow_import.h"
#include "write/file_rows.h"

/* It must not move. A zeroed one may be closed. */
typedef struct RowStream {
    struct ArrowArrayStream *stream; /* NULL once it has ended. */
    Arena arena;
    Field schema;
    ArrowLayout layout;
    struct ArrowArray array;
    size_t taken;   /* Of the array's rows. */
    Vector batch;   /* The caller may take its buffers. */
    Gaps gaps;      /* Of `batch`, for the conformer. */
    FileRows files; /* Its streams stand in for the caller's, if that is a scan of plain files. */
    struct ArrowArrayStream typed; /* So does this, for text that is parsed as a table's types. */
    uint64_t rows_read;
    size_t memory; /* The caller may set it, to bound what a scan reads ahead. */
} RowStream;

/* Whether the stream, which may be NULL, is a scan of text whose rows are in an envelope. */
bool stream_has_envelope(struct ArrowArrayStream *stream);

/* `target` may be NULL. It counts only if the stream is a scan of all of a text. */
MUST_CHECK icepin_status row_stream_open(RowStream *rows, struct ArrowArrayStream *stream,
                                         const TextTarget *target, const Allocator *allocator,
                                         icepin_error *error);

/* Replaces `batch`, which is empty at the end. */
MUST_CHECK icepin_status row_stream_next(RowStream *rows, icepin_error *error);

/* The stream itself is still its owner's to release. */
void row_stream_close(RowStream *rows);

#endif
