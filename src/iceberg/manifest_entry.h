/* The entries of manifests with all their fields, as a writer needs them. */
#ifndef ICEPIN_ICEBERG_MANIFEST_ENTRY_H
#define ICEPIN_ICEBERG_MANIFEST_ENTRY_H

#include "iceberg/manifest_rows.h"
#include "iceberg/new_file.h"

enum {
    ENTRY_STATUS,
    ENTRY_SNAPSHOT_ID,
    ENTRY_SEQUENCE_NUMBER,
    ENTRY_FILE_SEQUENCE_NUMBER,
    ENTRY_FILE,
    ENTRY_CELLS
};

enum {
    FILE_CONTENT,
    FILE_PATH,
    FILE_FORMAT,
    FILE_PARTITION,
    FILE_RECORD_COUNT,
    FILE_SIZE,
    FILE_COLUMN_SIZES,
    FILE_VALUE_COUNTS,
    FILE_NULL_COUNTS,
    FILE_NAN_COUNTS,
    FILE_LOWER_BOUNDS,
    FILE_UPPER_BOUNDS,
    FILE_KEY_METADATA,
    FILE_SPLIT_OFFSETS,
    FILE_EQUALITY_IDS,
    FILE_SORT_ORDER_ID,
    FILE_FIRST_ROW_ID,
    FILE_REFERENCED_DATA_FILE,
    FILE_CONTENT_OFFSET,
    FILE_CONTENT_SIZE,
    FILE_CELLS
};

extern const RecordSlot entry_slots[], file_slots[];

/* ENTRY_FILE and FILE_PARTITION are the manifest writer's to fill. */
typedef struct ManifestEntry {
    RecordCell cells[ENTRY_CELLS];
    RecordCell file[FILE_CELLS];
    const Value *partition; /* In the metadata_partition_type of each field of the spec. */
} ManifestEntry;

static inline bool manifest_entry_is_vector(const ManifestEntry *entry) {
    return entry->file[FILE_CONTENT].number == CONTENT_POSITION_DELETES &&
           entry->file[FILE_CONTENT_OFFSET].is_set;
}

/* Bytes point into `file` or `arena`. */
MUST_CHECK icepin_status manifest_entry_of_file(const NewFile *file, int64_t snapshot_id,
                                                Arena *arena, ManifestEntry *out,
                                                icepin_error *error);

/* The entry is on loan for the call, which may change it. */
typedef icepin_status (*EntryVisit)(void *state, ManifestEntry *entry, icepin_error *error);

/* Visits a manifest's entries as they would stand in another of the draft's. Those of earlier
 * snapshots are existing ones, with all that they inherited, or are passed over if deleted. */
MUST_CHECK icepin_status manifest_entries_read(const SnapshotDraft *draft, const ManifestRow *row,
                                               EntryVisit visit, void *state, icepin_error *error);

/* Fills ROW_SPEC_ID from the manifest's header, if it is null. */
MUST_CHECK icepin_status manifest_row_find_spec(const SnapshotDraft *draft, ManifestRow *row,
                                                const PartitionSpec **out, icepin_error *error);

#endif
