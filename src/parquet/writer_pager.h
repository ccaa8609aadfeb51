/* Cuts one primitive column of a run of batches into pages of levels and values. */
#ifndef ICEPIN_PARQUET_WRITER_PAGER_H
#define ICEPIN_PARQUET_WRITER_PAGER_H

#include "column/rows.h"
#include "parquet/writer_chunk.h"

/* How one column chunk is cut and encoded. Bytes are counted as in the plain encoding. */
typedef struct PagePlan {
    WriterColumn column;
    size_t page_rows;
    size_t page_bytes;
    size_t id_page_bytes; /* In its place, while the values go to a dictionary. */
} PagePlan;

static inline PagePlan page_plan_as_told(const WriterOptions *options, const WriterLeaf *leaf) {
    return (PagePlan){options->columns[leaf->steps->child], options->page_rows, options->page_bytes,
                      options->page_bytes};
}

/* A page that lies whole in one batch, with no nulls or lists, is encoded from there. Any other is
 * gathered here first. */
typedef struct Pager {
    PagePlan plan;
    Field held; /* What the batches hold: the column's type, or positions in its dictionary. */

    /* The page so far. */
    size_t row_count;
    size_t entry_count;
    size_t bytes;
    Buffer repetitions; /* uint32_t for each entry, in a repeated column. */
    Buffer definitions; /* Likewise, but it may leave out values at the end. */
    Vector values;

    size_t ended_bytes; /* The `bytes` of the pages before it. */
    ChunkWriter chunk;
} Pager;

/* Starts a column chunk with a zeroed or used pager, which must not move until it is finished. */
MUST_CHECK icepin_status pager_start(Pager *pager, const WriterLeaf *leaf, PagePlan plan,
                                     SealKey seal_key, WriterScratch *scratch, icepin_error *error);
void pager_free(Pager *pager);

MUST_CHECK icepin_status pager_write(Pager *pager, const Vector *batch, size_t start, size_t count,
                                     icepin_error *error);

/* Makes the chunk's first page, of as many of the rows as it takes. There is at least one row. */
MUST_CHECK icepin_status pager_write_page(Pager *pager, const Vector *batch, size_t start,
                                          size_t count, icepin_error *error);

/* Ends the last page, and finishes `chunk`. */
MUST_CHECK icepin_status pager_finish(Pager *pager, icepin_error *error);

#endif
