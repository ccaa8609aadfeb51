/* The statistics of a column chunk that is being written, and its column index. */
#ifndef ICEPIN_PARQUET_WRITER_STATS_H
#define ICEPIN_PARQUET_WRITER_STATS_H

#include "column/stats.h"
#include "parquet/long_bounds.h"
#include "parquet/writer_schema.h"

/* Starts as EMPTY_SUMMARY. */
typedef struct PageSummary {
    /* Of the values that are not NaN, or null where there are none. Bytes are on loan. */
    Value lower;
    Value upper;
    size_t value_count; /* Without the nulls. */
    size_t null_count;
    size_t nan_count;
} PageSummary;

#define EMPTY_SUMMARY ((PageSummary){.lower = NULL_VALUE, .upper = NULL_VALUE})

/* Sets the bounds and the count of NaNs from values in the layout of vectors. */
void page_summary_measure(PageSummary *summary, Type type, DenseValues values);

/* The exact statistics of some rows of a primitive vector. Bytes are on loan. */
ColumnStats stats_measure(const Vector *values, size_t start, size_t end);

/* Widens the bounds of a page of strings to take in one more. */
void page_summary_include(PageSummary *summary, Slice value);

/* A bound that outlasts its page. */
typedef struct KeptBound {
    Value value;
    bool exact;
    Buffer bytes;
} KeptBound;

/* What is kept of the lower bounds, or of the upper ones. */
typedef struct BoundTrack {
    KeptBound chunk;
    KeptBound page;     /* The one that is being added. */
    KeptBound previous; /* That of the last page that had one. */
    KeptBound held;     /* That of the last page, while it waits to be told from the next. */
    Buffer list;        /* The elements of the column index's list. */
    LongBoundsWriter long_bounds;
} BoundTrack;

typedef enum PageBounds {
    PAGE_BOUNDS_NONE,
    PAGE_BOUNDS_CUT,       /* Those of strings and binaries end after so many bytes, */
    PAGE_BOUNDS_SEPARATING /* or soon after they differ from their neighbours. */
} PageBounds;

typedef struct ChunkStats {
    Type type;
    BoundTrack lower;
    BoundTrack upper;
    size_t null_count;
    size_t nan_count;
    bool has_index;
    bool separates;
    bool held_is_one_value;
    size_t held_shared; /* The bytes that the held bounds share with what they must be told from. */
    bool rises;         /* Whether a page's bound was ever above the one before it, */
    bool falls;         /* and whether below. */
    size_t page_count;
    /* The elements of the column index's other lists. */
    Buffer null_pages;
    Buffer null_counts;
    Buffer nan_counts;
    Buffer scratch;
} ChunkStats;

/* Starts a chunk with zeroed or used statistics. */
void chunk_stats_start(ChunkStats *stats, Type type, PageBounds bounds, const Allocator *allocator);
void chunk_stats_free(ChunkStats *stats);

MUST_CHECK icepin_status chunk_stats_add_page(ChunkStats *stats, const PageSummary *page,
                                              icepin_error *error);

/* To be called after the last page. */
MUST_CHECK icepin_status chunk_stats_finish(ChunkStats *stats, icepin_error *error);

/* Puts the struct Statistics. */
MUST_CHECK icepin_status chunk_stats_put(ChunkStats *stats, ThriftWriter *parent, int id,
                                         icepin_error *error);

/* Appends the struct ColumnIndex, unless the chunk is not to have one or cannot. */
void chunk_stats_put_index(const ChunkStats *stats, Buffer *out);

#endif
