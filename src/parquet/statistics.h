/* What a file tells of a column without its pages: chunk statistics and the column index.
 * What cannot be trusted is left unknown. */
#ifndef ICEPIN_PARQUET_STATISTICS_H
#define ICEPIN_PARQUET_STATISTICS_H

#include "column/stats.h"
#include "parquet/long_bounds.h"
#include "parquet/page_map.h"

/* Bounds are of the column's type, and point into the footer. */
ColumnStats parquet_chunk_stats(const ParquetFooter *footer, size_t row_group, size_t column);

/* A chunk's column index, read one page after another. */
typedef struct PageStatsCursor {
    const ParquetFooter *footer;
    const ParquetColumn *column;
    const PageMap *map;
    uint64_t row_count;
    size_t page;
    Thrift null_pages, lower_bounds, upper_bounds, null_counts, nan_counts; /* Zeroed if absent. */
    LongBoundsReader long_lower_bounds, long_upper_bounds;
} PageStatsCursor;

/* For a column that is not repeated, and a chunk with a column index and an offset index, of which
 * `map` is the latter. The cursor and its bounds point into `bytes`. */
MUST_CHECK icepin_status page_stats_open(const ParquetFile *file, size_t row_group, size_t column,
                                         const PageMap *map, Buffer *bytes, PageStatsCursor *out,
                                         icepin_error *error);

/* To be called once for each page of the map. The bounds last until the next call. */
ColumnStats page_stats_next(PageStatsCursor *cursor);

static inline bool chunk_has_page_stats(const ColumnChunk *chunk) {
    return chunk->column_index.offset && chunk->offset_index.offset;
}

#endif
