/* A data file or a delete file that is to be added to a table. All that it points to is on loan. */
#ifndef ICEPIN_ICEBERG_NEW_FILE_H
#define ICEPIN_ICEBERG_NEW_FILE_H

#include "iceberg/content_file.h"

/* What is COUNT_UNKNOWN or null is left out. Bounds are written as they are, so to cut them short
 * is the caller's business. */
typedef struct ColumnMetrics {
    int32_t field_id;
    Type type; /* Of the bounds: the column's in the table. */
    int64_t size;
    ColumnStats stats;
} ColumnMetrics;

typedef struct NewFile {
    Content content;
    ContentFormat format;
    const char *path;
    int64_t size;
    int64_t record_count;
    /* That of its data, for a file that stands in for older ones. 0 means the commit's own. */
    int64_t sequence_number;

    int32_t sort_order_id; /* 0 is no order. */
    int32_t spec_id;
    const Value *partition; /* One for each field of the spec, in its metadata_partition_type. */

    const ColumnMetrics *metrics;
    size_t metrics_count;
    const int64_t *split_offsets; /* Ascending. */
    size_t split_offset_count;

    /* Of equality deletes. */
    const int32_t *equality_ids;
    size_t equality_id_count;

    /* Of position deletes. The data file is NULL if there may be several. */
    const char *referenced_data_file;
    int64_t content_offset; /* Where a deletion vector lies in its file. */
    int64_t content_size;
} NewFile;

#endif
