#include "iceberg/manifest_entry.h"

#include <inttypes.h>
#include <stdlib.h>

#include "iceberg/bounds.h"
#include "iceberg/partition.h"

#define MAP_OF(key_id, value_id, kind)                                                             \
    SLOT_MAP, SLOT_OPTIONAL, (const RecordSlot[]) {                                                \
        {"key", key_id, SLOT_INT}, {"value", value_id, kind}, {                                    \
            0                                                                                      \
        }                                                                                          \
    }
#define LIST_OF(id, kind)                                                                          \
    SLOT_LIST, SLOT_OPTIONAL, (const RecordSlot[]) {                                               \
        {"element", id, kind}, {                                                                   \
            0                                                                                      \
        }                                                                                          \
    }

const RecordSlot entry_slots[ENTRY_CELLS + 1] = {
    [ENTRY_STATUS] = {"status", 0, SLOT_INT},
    [ENTRY_SNAPSHOT_ID] = {"snapshot_id", 1, SLOT_LONG, SLOT_OPTIONAL},
    [ENTRY_SEQUENCE_NUMBER] = {"sequence_number", 3, SLOT_LONG, SLOT_OPTIONAL},
    [ENTRY_FILE_SEQUENCE_NUMBER] = {"file_sequence_number", 4, SLOT_LONG, SLOT_OPTIONAL},
    [ENTRY_FILE] = {"data_file", 2, SLOT_NESTED}};

const RecordSlot file_slots[FILE_CELLS + 1] = {
    [FILE_CONTENT] = {"content", 134, SLOT_INT},
    [FILE_PATH] = {"file_path", 100, SLOT_STRING},
    [FILE_FORMAT] = {"file_format", 101, SLOT_STRING},
    [FILE_PARTITION] = {"partition", 102, SLOT_NESTED},
    [FILE_RECORD_COUNT] = {"record_count", 103, SLOT_LONG},
    [FILE_SIZE] = {"file_size_in_bytes", 104, SLOT_LONG},
    [FILE_COLUMN_SIZES] = {"column_sizes", 108, MAP_OF(117, 118, SLOT_LONG)},
    [FILE_VALUE_COUNTS] = {"value_counts", 109, MAP_OF(119, 120, SLOT_LONG)},
    [FILE_NULL_COUNTS] = {"null_value_counts", 110, MAP_OF(121, 122, SLOT_LONG)},
    [FILE_NAN_COUNTS] = {"nan_value_counts", 137, MAP_OF(138, 139, SLOT_LONG)},
    [FILE_LOWER_BOUNDS] = {"lower_bounds", 125, MAP_OF(126, 127, SLOT_BYTES)},
    [FILE_UPPER_BOUNDS] = {"upper_bounds", 128, MAP_OF(129, 130, SLOT_BYTES)},
    [FILE_KEY_METADATA] = {"key_metadata", 131, SLOT_BYTES, SLOT_OPTIONAL},
    [FILE_SPLIT_OFFSETS] = {"split_offsets", 132, LIST_OF(133, SLOT_LONG)},
    [FILE_EQUALITY_IDS] = {"equality_ids", 135, LIST_OF(136, SLOT_INT)},
    [FILE_SORT_ORDER_ID] = {"sort_order_id", 140, SLOT_INT, SLOT_OPTIONAL},
    [FILE_FIRST_ROW_ID] = {"first_row_id", 142, SLOT_LONG, SLOT_FROM_VERSION_3},
    [FILE_REFERENCED_DATA_FILE] = {"referenced_data_file", 143, SLOT_STRING, SLOT_OPTIONAL},
    [FILE_CONTENT_OFFSET] = {"content_offset", 144, SLOT_LONG, SLOT_FROM_VERSION_3},
    [FILE_CONTENT_SIZE] = {"content_size_in_bytes", 145, SLOT_LONG, SLOT_FROM_VERSION_3}};

/* False if the column has no such metric. */
static bool put_metric(Buffer *out, const ColumnMetrics *column, size_t cell) {
    const ColumnStats *stats = &column->stats;
    if (cell < FILE_LOWER_BOUNDS) {
        int64_t counts[] = {column->size, stats->value_count, stats->null_count, stats->nan_count};
        int64_t count = counts[cell - FILE_COLUMN_SIZES];
        if (count < 0 || (cell == FILE_NAN_COUNTS && type_class(column->type) != CLASS_REAL))
            return false;
        avro_put_long(out, column->field_id);
        avro_put_long(out, count);
        return true;
    }
    uint8_t room[BOUND_ROOM];
    Value bound = cell == FILE_LOWER_BOUNDS ? stats->lower : stats->upper;
    if (bound.is_null)
        return false;
    /* Here, unlike in ColumnStats, -0.0 is less than 0.0. */
    if (type_class(column->type) == CLASS_REAL && bound.real == 0)
        bound.real = cell == FILE_LOWER_BOUNDS ? -0.0 : 0.0;
    avro_put_long(out, column->field_id);
    avro_put_bytes(out, bound_encode(column->type, bound, room));
    return true;
}

static icepin_status fill_lists(const NewFile *file, Buffer *items, Arena *arena, RecordCell *cells,
                                icepin_error *error) {
    for (size_t cell = FILE_COLUMN_SIZES; cell <= FILE_UPPER_BOUNDS; cell++) {
        size_t count = 0;
        for (size_t i = 0; i < file->metrics_count; i++)
            count += put_metric(items, &file->metrics[i], cell);
        /* PyIceberg's inspection fails on a null map, but not on an empty one. */
        TRY(cell_of_items(items, count, arena, &cells[cell], error));
    }
    for (size_t i = 0; i < file->split_offset_count; i++)
        avro_put_long(items, file->split_offsets[i]);
    if (file->split_offset_count > 0)
        TRY(cell_of_items(items, file->split_offset_count, arena, &cells[FILE_SPLIT_OFFSETS],
                          error));
    for (size_t i = 0; i < file->equality_id_count; i++)
        avro_put_long(items, file->equality_ids[i]);
    if (file->equality_id_count > 0)
        TRY(cell_of_items(items, file->equality_id_count, arena, &cells[FILE_EQUALITY_IDS], error));
    return ICEPIN_OK;
}

icepin_status manifest_entry_of_file(const NewFile *file, int64_t snapshot_id, Arena *arena,
                                     ManifestEntry *out, icepin_error *error) {
    static const char *const formats[] = {[CONTENT_PARQUET] = "PARQUET",
                                          [CONTENT_AVRO] = "AVRO",
                                          [CONTENT_ORC] = "ORC",
                                          [CONTENT_PUFFIN] = "PUFFIN"};
    *out = (ManifestEntry){.cells = {[ENTRY_STATUS] = cell_of_number(ENTRY_ADDED),
                                     [ENTRY_SNAPSHOT_ID] = cell_of_number(snapshot_id)},
                           .file = {[FILE_CONTENT] = cell_of_number(file->content),
                                    [FILE_PATH] = cell_of_bytes(slice_of(file->path)),
                                    [FILE_FORMAT] = cell_of_bytes(slice_of(formats[file->format])),
                                    [FILE_RECORD_COUNT] = cell_of_number(file->record_count),
                                    [FILE_SIZE] = cell_of_number(file->size)},
                           .partition = file->partition};
    if (file->sequence_number > 0)
        out->cells[ENTRY_SEQUENCE_NUMBER] = cell_of_number(file->sequence_number);
    if (file->sort_order_id > 0)
        out->file[FILE_SORT_ORDER_ID] = cell_of_number(file->sort_order_id);
    if (file->referenced_data_file)
        out->file[FILE_REFERENCED_DATA_FILE] = cell_of_bytes(slice_of(file->referenced_data_file));
    if (file->format == CONTENT_PUFFIN) {
        out->file[FILE_CONTENT_OFFSET] = cell_of_number(file->content_offset);
        out->file[FILE_CONTENT_SIZE] = cell_of_number(file->content_size);
    }
    SCOPED(buffer_free) Buffer items = {.allocator = arena->allocator};
    return fill_lists(file, &items, arena, out->file, error);
}

typedef struct ManifestEntryReader {
    const SnapshotDraft *draft;
    const RecordCell *row;
    EntryVisit visit;
    void *visit_state;
    AvroContainer container;
    Arena arena;
    Arena scratch; /* For one entry. */
    PartitionReader partition;
    RecordCell next_row_id;
    int64_t live_files;
} ManifestEntryReader;

static icepin_status read_file(ManifestEntryReader *reader, ManifestEntry *entry,
                               icepin_error *error) {
    const RecordCell *file = &entry->cells[ENTRY_FILE], *partition = &entry->file[FILE_PARTITION];
    AvroDecoder decoder = avro_decoder(file->bytes);
    TRY(record_read(&decoder, file->node, file_slots, &reader->scratch, entry->file, error));
    if (partition->is_set) {
        decoder = avro_decoder(partition->bytes);
        TRY(partition_read(&reader->partition, &decoder, &reader->scratch, error));
        TRY(avro_status(&decoder, error));
    }
    entry->partition = reader->partition.values;
    entry->file[FILE_PARTITION].is_set = true;
    if (!entry->file[FILE_CONTENT].is_set)
        entry->file[FILE_CONTENT] = cell_of_number(CONTENT_DATA);
    const RecordSlot *gap = record_gap(file_slots, entry->file);
    if (gap || entry->file[FILE_RECORD_COUNT].number < 0)
        return FAIL(error, ICEPIN_CORRUPT, "an entry has no %s", gap ? gap->name : "record_count");
    return ICEPIN_OK;
}

static icepin_status inherit(ManifestEntryReader *reader, ManifestEntry *entry,
                             icepin_error *error) {
    RecordCell *cells = entry->cells, sequence_number = reader->row[ROW_SEQUENCE_NUMBER];
    bool inherits = cells[ENTRY_STATUS].number == ENTRY_ADDED || sequence_number.number == 0;
    for (size_t i = ENTRY_SEQUENCE_NUMBER; inherits && i <= ENTRY_FILE_SEQUENCE_NUMBER; i++)
        if (!cells[i].is_set)
            cells[i] = sequence_number;
    if (!cells[ENTRY_SEQUENCE_NUMBER].is_set &&
        !avro_schema_child(&reader->container.schema, entry_slots[ENTRY_SEQUENCE_NUMBER].id))
        cells[ENTRY_SEQUENCE_NUMBER] = cells[ENTRY_FILE_SEQUENCE_NUMBER] = cell_of_number(0);
    if (!cells[ENTRY_SEQUENCE_NUMBER].is_set || !cells[ENTRY_SNAPSHOT_ID].is_set)
        return FAIL(error, ICEPIN_CORRUPT, "%.*s has no sequence number or no snapshot",
                    SLICE_ARGS(entry->file[FILE_PATH].bytes));
    cells[ENTRY_STATUS].number = ENTRY_EXISTING;
    if (entry->file[FILE_FIRST_ROW_ID].is_set || !reader->next_row_id.is_set)
        return ICEPIN_OK;
    int64_t *next = &reader->next_row_id.number;
    entry->file[FILE_FIRST_ROW_ID] = reader->next_row_id;
    if (__builtin_add_overflow(*next, entry->file[FILE_RECORD_COUNT].number, next))
        return FAIL(error, ICEPIN_CORRUPT, "its row IDs are out of range");
    return ICEPIN_OK;
}

static icepin_status read_entry(void *state, AvroDecoder *decoder, icepin_error *error) {
    ManifestEntryReader *reader = state;
    ManifestEntry entry;
    RecordCell *cells = entry.cells;
    arena_reset(&reader->scratch);
    TRY(record_read(decoder, &reader->container.schema, entry_slots, &reader->scratch, cells,
                    error));
    if (record_gap(entry_slots, cells) || (uint64_t)cells[ENTRY_STATUS].number > ENTRY_DELETED)
        return FAIL(error, ICEPIN_CORRUPT, "an entry has no valid status");
    if (!cells[ENTRY_SNAPSHOT_ID].is_set)
        cells[ENTRY_SNAPSHOT_ID] = reader->row[ROW_SNAPSHOT_ID];
    bool is_ours = cells[ENTRY_SNAPSHOT_ID].number == reader->draft->id,
         is_live = cells[ENTRY_STATUS].number != ENTRY_DELETED;
    if (!is_ours && !is_live)
        return ICEPIN_OK;
    reader->live_files += is_live;
    TRY(read_file(reader, &entry, error));
    if (!is_ours)
        TRY(inherit(reader, &entry, error));
    return reader->visit(reader->visit_state, &entry, error);
}

static icepin_status read_entries(ManifestEntryReader *reader, const Input *input,
                                  icepin_error *error) {
    const TableMetadata *metadata = reader->draft->metadata;
    const RecordCell *row = reader->row;
    TRY(avro_container_open(&reader->container, input, error));
    const AvroNode *file = avro_schema_child(&reader->container.schema, entry_slots[ENTRY_FILE].id);
    if (!file)
        return FAIL(error, ICEPIN_CORRUPT,
                    "it is not a manifest: no field has the ID of data_file");
    TRY(partition_reader_bind(metadata, &metadata->current_schema->root,
                              metadata_spec(metadata, (int32_t)row[ROW_SPEC_ID].number),
                              avro_schema_child(file, file_slots[FILE_PARTITION].id),
                              &reader->arena, &reader->partition, error));
    TRY(avro_container_for_each(&reader->container, read_entry, reader, error));
    /* An Avro file that is cut between two blocks is still well formed. Writers get sizes wrong, so
     * it takes both signs. */
    Int128 listed = (Int128)row[ROW_ADDED_FILES].number + row[ROW_EXISTING_FILES].number;
    if (reader->live_files < listed && (int64_t)input->size < row[ROW_SIZE].number)
        return FAIL(error, ICEPIN_CORRUPT, "it is truncated: it has only %" PRId64 " of its files",
                    reader->live_files);
    return ICEPIN_OK;
}

icepin_status manifest_entries_read(const SnapshotDraft *draft, const ManifestRow *row,
                                    EntryVisit visit, void *state, icepin_error *error) {
    const Allocator *allocator = &draft->io.context->allocator;
    ManifestEntryReader reader = {draft,
                                  row->cells,
                                  visit,
                                  state,
                                  avro_container_make(allocator),
                                  .arena.allocator = allocator,
                                  .scratch.allocator = allocator,
                                  .next_row_id = row->cells[ROW_FIRST_ROW_ID]};
    Input input;
    TRY(input_open(draft->io, manifest_row_path(row), &input, error));
    icepin_status status = read_entries(&reader, &input, error);
    input_close(&input);
    avro_container_free(&reader.container);
    arena_free(&reader.arena);
    arena_free(&reader.scratch);
    return error_in(status, manifest_row_path(row), error);
}

static icepin_status read_spec_id(Io io, const char *path, RecordCell *out, icepin_error *error) {
    SCOPED(avro_container_free)
    AvroContainer container = avro_container_make(&io.context->allocator);
    char digits[TYPE_NAME_SIZE] = "";
    SCOPED(input_close) Input input = {0};
    icepin_status status;
    TRY_OR_DONE(input_open(io, path, &input, error));
    TRY_OR_DONE(avro_container_open(&container, &input, error));
    Slice written = avro_container_metadata(&container, "partition-spec-id");
    if (written.data)
        memcpy(digits, written.data, MIN(written.size, sizeof digits - 1));
    *out = cell_of_number(strtol(digits, NULL, 10));
done:
    return error_in(status, path, error);
}

icepin_status manifest_row_find_spec(const SnapshotDraft *draft, ManifestRow *row,
                                     const PartitionSpec **out, icepin_error *error) {
    RecordCell *id = &row->cells[ROW_SPEC_ID];
    if (!id->is_set)
        TRY(read_spec_id(draft->io, manifest_row_path(row), id, error));
    *out = metadata_spec(draft->metadata, (int32_t)id->number);
    if (!*out || (*out)->id != id->number)
        return FAIL(error, ICEPIN_CORRUPT,
                    "%s has partition spec %" PRId64 ", which the table does not list",
                    manifest_row_path(row), id->number);
    return ICEPIN_OK;
}
