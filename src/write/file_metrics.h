/* What a manifest tells of a Parquet file, as the "write.metadata.metrics" properties ask. */
#ifndef ICEPIN_WRITE_FILE_METRICS_H
#define ICEPIN_WRITE_FILE_METRICS_H

#include "iceberg/new_file.h"
#include "parquet/file.h"

/* The columns that get metrics. Those in lists and maps get none. */
typedef struct MetricsPlan {
    struct MeasuredColumn *columns;
    size_t count;
} MetricsPlan;

MUST_CHECK icepin_status metrics_plan(const TableMetadata *metadata, Arena *arena, MetricsPlan *out,
                                      icepin_error *error);

/* Sets the size, the row count, the metrics and the split offsets of `file`. `schema` is the
 * footer's, with the table's field IDs. */
MUST_CHECK icepin_status metrics_measure(const MetricsPlan *plan, const ParquetFile *parquet,
                                         const Field *schema, Arena *arena, NewFile *file,
                                         icepin_error *error);

/* The same for a file of another writer, with the statistics that its values have shown for each of
 * its columns in place of the footer's. */
MUST_CHECK icepin_status metrics_measure_seen(const MetricsPlan *plan, const ParquetFile *parquet,
                                              const Field *schema, const ColumnStats *seen,
                                              Arena *arena, NewFile *file, icepin_error *error);

#endif
