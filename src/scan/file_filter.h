/* Tells from what manifests record whether a manifest, or a file, can hold rows that pass a filter.
 */
#ifndef ICEPIN_SCAN_FILE_FILTER_H
#define ICEPIN_SCAN_FILE_FILTER_H

#include "iceberg/manifest_list.h"
#include "scan/task.h"

typedef struct FileFilter {
    const TableMetadata *metadata;
    const Filter *rows;
    Filter *partitions; /* Its projection onto each spec of the table. */
} FileFilter;

/* `filter` and the scope's metadata must last as long as `out`. */
MUST_CHECK icepin_status file_filter_make(const ManifestScope *scope, const Filter *filter,
                                          Arena *arena, FileFilter *out, icepin_error *error);

bool file_filter_rules_out_manifest(const FileFilter *filter, const ManifestFile *manifest);
bool file_filter_rules_out_partition(const FileFilter *filter, const ContentFile *file);

/* By a data file's identity partitions, and by the statistics that it has kept. */
Verdict file_match_stats(const Filter *filter, const ContentFile *file);

/* What is known of a column throughout a file, from the statistics that its manifest gives. */
ColumnStats file_column_stats(const ContentFile *file, const Field *field, ColumnStats recorded);

#endif
