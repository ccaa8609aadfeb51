/* Cuts one primitive column of a run of batches into pages of levels and values. */
#ifndef ICEPIN_PARQUET_WRITER_PAGER_H
#define ICEPIN_PARQUET_WRITER_PAGER_H

#include "parquet/writer_chunk.h"

/* A page that lies whole in one batch, with no nulls or lists, is encoded from there. Any other is
 * gathered here first. */
typedef struct Pager {
    size_t page_rows;
    size_t page_bytes;
    Field held; /* What the batches hold: the column's type, or positions in its dictionary. */

    /* The page so far. */
    size_t row_count;
    size_t entry_count;
    size_t bytes;
    Buffer repetitions; /* uint32_t for each entry, in a repeated column. */
    Buffer definitions; /* Likewise, but it may leave out values at the end. */
    Vector values;

    ChunkWriter chunk;
} Pager;

/* Starts a column chunk with a zeroed or used pager, which must not move until it is finished. */
MUST_CHECK icepin_status pager_start(Pager *pager, const WriterLeaf *leaf,
                                     const WriterOptions *options, WriterScratch *scratch,
                                     icepin_error *error);
void pager_free(Pager *pager);

MUST_CHECK icepin_status pager_write(Pager *pager, const Vector *batch, size_t start, size_t count,
                                     icepin_error *error);

/* Ends the last page, and finishes `chunk`. */
MUST_CHECK icepin_status pager_finish(Pager *pager, icepin_error *error);

#endif
