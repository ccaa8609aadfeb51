/* Writing manifests, each of one partition spec and of either data or delete files. */
#ifndef ICEPIN_ICEBERG_MANIFEST_WRITER_H
#define ICEPIN_ICEBERG_MANIFEST_WRITER_H

#include "iceberg/manifest_entry.h"

/* Starts as manifest_writer_make gives it, and serves for manifest after manifest. */
typedef struct ManifestWriter {
    AvroWriter avro;
    Buffer partition; /* That of the last entry, encoded. */
    Buffer file;

    /* For one manifest. */
    Arena arena;
    const SnapshotDraft *draft;
    const PartitionSpec *spec;
    Type *types;
    ColumnStats *summaries;
    ManifestRow row;
} ManifestWriter;

ManifestWriter manifest_writer_make(const Allocator *allocator);
void manifest_writer_free(ManifestWriter *writer);

/* The first field of the spec whose values cannot be written, for want of their type, or NULL. */
const PartitionField *manifest_unwritable_field(const TableMetadata *metadata,
                                                const PartitionSpec *spec);

MUST_CHECK icepin_status manifest_writer_start(ManifestWriter *writer, const SnapshotDraft *draft,
                                               const PartitionSpec *spec, bool holds_deletes,
                                               icepin_error *error);

MUST_CHECK icepin_status manifest_writer_add(ManifestWriter *writer, ManifestEntry *entry,
                                             icepin_error *error);

/* Stores the manifest. The row points to `path` and into `arena`, and awaits manifest_row_number.
 */
MUST_CHECK icepin_status manifest_writer_finish(ManifestWriter *writer, const char *path,
                                                Arena *arena, ManifestRow *out,
                                                icepin_error *error);

/* Gives a new manifest the sequence number of its snapshot, which added entries inherit. */
static inline void manifest_row_number(ManifestRow *row, int64_t sequence_number) {
    RecordCell *least = &row->cells[ROW_MIN_SEQUENCE_NUMBER];
    row->cells[ROW_SEQUENCE_NUMBER] = cell_of_number(sequence_number);
    least->number = MIN(least->number, sequence_number);
}

#endif
