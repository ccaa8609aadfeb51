/* The rows of manifest lists, read and written whole. */
#ifndef ICEPIN_ICEBERG_MANIFEST_ROWS_H
#define ICEPIN_ICEBERG_MANIFEST_ROWS_H

#include "column/stats.h"
#include "iceberg/metadata.h"
#include "iceberg/record.h"

/* The snapshot that is being made, and the table that it is made for. */
typedef struct SnapshotDraft {
    Io io;
    const json_t *table_json;
    const TableMetadata *metadata;
    const Snapshot *parent; /* May be NULL. */
    int64_t id;
    int64_t sequence_number;
} SnapshotDraft;

typedef enum EntryStatus { ENTRY_EXISTING, ENTRY_ADDED, ENTRY_DELETED } EntryStatus;

enum {
    ROW_PATH,
    ROW_SIZE,
    ROW_SPEC_ID,
    ROW_HOLDS_DELETES,
    ROW_SEQUENCE_NUMBER,
    ROW_MIN_SEQUENCE_NUMBER,
    ROW_SNAPSHOT_ID,
    ROW_ADDED_FILES,
    ROW_EXISTING_FILES,
    ROW_DELETED_FILES,
    ROW_ADDED_ROWS,
    ROW_EXISTING_ROWS,
    ROW_DELETED_ROWS,
    ROW_PARTITIONS,
    ROW_KEY_METADATA,
    ROW_FIRST_ROW_ID,
    ROW_CELLS
};

/* The bytes of the path are followed by a NUL. */
typedef struct ManifestRow {
    RecordCell cells[ROW_CELLS];
} ManifestRow;

static inline const char *manifest_row_path(const ManifestRow *row) {
    return (const char *)row->cells[ROW_PATH].bytes.data;
}

/* Version 1 may leave out what later versions require, which then only the manifest can tell. */
bool manifest_row_is_whole(const ManifestRow *row);

/* Puts one item for ROW_PARTITIONS. */
void manifest_row_put_summary(Buffer *out, Type type, const ColumnStats *stats);

/* Reads one, from a decoder that is past the count of items. */
void manifest_row_take_summary(AvroDecoder *items, Type type, ColumnStats *out);

/* Appends a ManifestRow to `rows` for each manifest in a snapshot's list, which lies at `path`. */
MUST_CHECK icepin_status manifest_rows_of_list(Io io, const char *path, const Snapshot *snapshot,
                                               Arena *arena, Buffer *rows, icepin_error *error);

/* The same for the draft's parent, which need not have a list. */
MUST_CHECK icepin_status manifest_rows_read(const SnapshotDraft *draft, Arena *arena, Buffer *rows,
                                            icepin_error *error);

/* In version 3 it gives row IDs, from `*next_row_id` on, to the manifests that have none. */
MUST_CHECK icepin_status manifest_list_write(const SnapshotDraft *draft, const ManifestRow *rows,
                                             size_t count, const char *path, int64_t *next_row_id,
                                             icepin_error *error);

#endif
