/* Chooses the size of each column's pages, so that a lookup decompresses as little as it can.
 *
 * Small pages compress worse, and by how much depends on the data: random numbers lose nothing,
 * and prose loses a third. So a sample of each column is compressed whole and in pieces. All
 * columns start with the smallest pages. While the sample is too much larger than it is in large
 * pages, the column that gains most by it has its pages doubled.
 *
 * Small pages also slow a scan, since zstd builds its tables anew for each, and gives them shorter
 * matches. So the very smallest are only for columns that do about as well without Huffman's
 * coding, and the others keep the matches of a large page while there is space for that. */
#ifndef ICEPIN_PARQUET_WRITER_PLAN_H
#define ICEPIN_PARQUET_WRITER_PLAN_H

#include "parquet/writer_pager.h"

/* Fills a plan for each of the `count` leaves from so many rows of `batch`. The options have the
 * large pages to compare with. The pagers serve for the trials, and must be started afterwards. */
MUST_CHECK icepin_status writer_plan_pages(const WriterLeaf *leaves, Pager *pagers, size_t count,
                                           const WriterOptions *options, const Vector *batch,
                                           RowRange rows, WriterScratch *scratch, PagePlan *out,
                                           icepin_error *error);

#endif
