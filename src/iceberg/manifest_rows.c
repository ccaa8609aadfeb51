#include "iceberg/manifest_rows.h"

#include <inttypes.h>

#include "iceberg/bounds.h"

static const RecordSlot summary_slots[] = {{"contains_null", 509, SLOT_BOOLEAN},
                                           {"contains_nan", 518, SLOT_BOOLEAN, SLOT_OPTIONAL},
                                           {"lower_bound", 510, SLOT_BYTES, SLOT_OPTIONAL},
                                           {"upper_bound", 511, SLOT_BYTES, SLOT_OPTIONAL},
                                           {0}};

static const RecordSlot row_slots[ROW_CELLS + 1] = {
    [ROW_PATH] = {"manifest_path", 500, SLOT_STRING},
    [ROW_SIZE] = {"manifest_length", 501, SLOT_LONG},
    [ROW_SPEC_ID] = {"partition_spec_id", 502, SLOT_INT},
    [ROW_HOLDS_DELETES] = {"content", 517, SLOT_INT},
    [ROW_SEQUENCE_NUMBER] = {"sequence_number", 515, SLOT_LONG},
    [ROW_MIN_SEQUENCE_NUMBER] = {"min_sequence_number", 516, SLOT_LONG},
    [ROW_SNAPSHOT_ID] = {"added_snapshot_id", 503, SLOT_LONG},
    [ROW_ADDED_FILES] = {"added_files_count", 504, SLOT_INT},
    [ROW_EXISTING_FILES] = {"existing_files_count", 505, SLOT_INT},
    [ROW_DELETED_FILES] = {"deleted_files_count", 506, SLOT_INT},
    [ROW_ADDED_ROWS] = {"added_rows_count", 512, SLOT_LONG},
    [ROW_EXISTING_ROWS] = {"existing_rows_count", 513, SLOT_LONG},
    [ROW_DELETED_ROWS] = {"deleted_rows_count", 514, SLOT_LONG},
    [ROW_PARTITIONS] = {"partitions", 507, SLOT_RECORDS, SLOT_OPTIONAL, summary_slots, 508},
    [ROW_KEY_METADATA] = {"key_metadata", 519, SLOT_BYTES, SLOT_OPTIONAL},
    [ROW_FIRST_ROW_ID] = {"first_row_id", 520, SLOT_LONG, SLOT_FROM_VERSION_3}};

bool manifest_row_is_whole(const ManifestRow *row) {
    for (size_t i = ROW_ADDED_FILES; i <= ROW_DELETED_ROWS; i++)
        if (row->cells[i].number < 0)
            return false;
    return !record_gap(row_slots, row->cells);
}

void manifest_row_put_summary(Buffer *out, Type type, const ColumnStats *stats) {
    uint8_t lower[BOUND_ROOM], upper[BOUND_ROOM];
    RecordCell cells[] = {
        cell_of_number(stats->null_count > 0), cell_of_number(stats->nan_count > 0), {0}, {0}};
    if (!stats->lower.is_null) {
        cells[2] = cell_of_bytes(bound_encode(type, stats->lower, lower));
        cells[3] = cell_of_bytes(bound_encode(type, stats->upper, upper));
    }
    record_put(out, summary_slots, 0, cells);
}

/* The cell holds the items as summary_slots spell them, whatever schema the file had. */
void manifest_row_take_summary(AvroDecoder *items, Type type, ColumnStats *out) {
    out->null_count = *avro_fixed(items, 1).data ? COUNT_UNKNOWN : 0;
    out->nan_count = !avro_long(items) || *avro_fixed(items, 1).data ? COUNT_UNKNOWN : 0;
    Slice lower = avro_long(items) ? avro_bytes(items) : (Slice){0};
    Slice upper = avro_long(items) ? avro_bytes(items) : (Slice){0};
    bounds_decode(type, lower, upper, out);
}

typedef struct RowReader {
    Arena *arena;
    Buffer *rows;
    AvroContainer container;
} RowReader;

static icepin_status keep_row(RowReader *reader, ManifestRow *row, icepin_error *error) {
    Slice *path = &row->cells[ROW_PATH].bytes, *key = &row->cells[ROW_KEY_METADATA].bytes;
    if (path->size == 0 || memchr(path->data, '\0', path->size))
        return FAIL(error, ICEPIN_CORRUPT, "a manifest has no valid path");
    TRY(ARENA_COPY(reader->arena, path->data, path->data, path->size, error));
    if (key->data)
        TRY(ARENA_COPY(reader->arena, key->data, key->data, key->size, error));
    /* What version 1 lacks is 0. */
    for (size_t i = ROW_HOLDS_DELETES; i <= ROW_MIN_SEQUENCE_NUMBER; i++)
        if (!row->cells[i].is_set)
            row->cells[i] = cell_of_number(0);
    if ((uint64_t)row->cells[ROW_HOLDS_DELETES].number > 1)
        return FAIL(error, ICEPIN_UNSUPPORTED, "%s has content of the unknown kind %" PRId64,
                    manifest_row_path(row), row->cells[ROW_HOLDS_DELETES].number);
    return buffer_append(reader->rows, row, sizeof *row, error);
}

static icepin_status read_row(void *state, AvroDecoder *decoder, icepin_error *error) {
    RowReader *reader = state;
    ManifestRow row;
    TRY(record_read(decoder, &reader->container.schema, row_slots, reader->arena, row.cells,
                    error));
    return keep_row(reader, &row, error);
}

icepin_status manifest_rows_of_list(Io io, const char *path, const Snapshot *snapshot, Arena *arena,
                                    Buffer *rows, icepin_error *error) {
    RowReader reader = {arena, rows, avro_container_make(&io.context->allocator)};
    size_t before = rows->size;
    icepin_status status =
        avro_container_read_file(&reader.container, io, path, read_row, &reader, error);
    avro_container_free(&reader.container);
    /* An Avro file that is cut after its header is still well formed. */
    if (status == ICEPIN_OK && rows->size == before && snapshot->adds_files)
        return FAIL(error, ICEPIN_CORRUPT,
                    "%s is truncated: it lists no manifests, but its snapshot added files", path);
    return error_in(status, path, error);
}

icepin_status manifest_rows_read(const SnapshotDraft *draft, Arena *arena, Buffer *rows,
                                 icepin_error *error) {
    const Snapshot *parent = draft->parent;
    if (parent && parent->manifest_list)
        return manifest_rows_of_list(draft->io, parent->manifest_list, parent, arena, rows, error);
    for (size_t i = 0; parent && i < parent->manifest_count; i++) {
        ManifestRow row = {{[ROW_PATH] = cell_of_bytes(slice_of(parent->manifests[i]))}};
        TRY(keep_row(&(RowReader){arena, rows}, &row, error));
    }
    return ICEPIN_OK;
}

static json_t *list_header(const SnapshotDraft *draft, int64_t first_row_id) {
    int32_t version = draft->metadata->format_version;
    return json_pack(version >= 3 ? "{sI so sI si sI}" : "{sI so sI si}", "snapshot-id",
                     (json_int_t)draft->id, "parent-snapshot-id",
                     draft->parent ? json_integer(draft->parent->id) : json_null(),
                     "sequence-number", (json_int_t)draft->sequence_number, "format-version",
                     version, "first-row-id", (json_int_t)first_row_id);
}

/* Existing files may lack IDs too, so there is room for all. */
static icepin_status assign_row_ids(RecordCell *cells, int64_t *next_row_id, icepin_error *error) {
    if (cells[ROW_HOLDS_DELETES].number || cells[ROW_FIRST_ROW_ID].is_set)
        return ICEPIN_OK;
    cells[ROW_FIRST_ROW_ID] = cell_of_number(*next_row_id);
    if (__builtin_add_overflow(*next_row_id, cells[ROW_ADDED_ROWS].number, next_row_id) ||
        __builtin_add_overflow(*next_row_id, cells[ROW_EXISTING_ROWS].number, next_row_id))
        return FAIL(error, ICEPIN_CORRUPT, "the table's row IDs are used up");
    return ICEPIN_OK;
}

icepin_status manifest_list_write(const SnapshotDraft *draft, const ManifestRow *rows, size_t count,
                                  const char *path, int64_t *next_row_id, icepin_error *error) {
    int32_t version = draft->metadata->format_version;
    AvroWriter writer = avro_writer_make(&draft->io.context->allocator);
    json_t *schema = record_schema("manifest_file", row_slots, version, NULL),
           *header = list_header(draft, *next_row_id);
    icepin_status status;
    TRY_OR_DONE(avro_writer_start(&writer, schema, header, error));
    for (size_t i = 0; i < count; i++) {
        ManifestRow row = rows[i];
        if (version >= 3)
            TRY_OR_DONE(assign_row_ids(row.cells, next_row_id, error));
        record_put(&writer.block, row_slots, version, row.cells);
        TRY_OR_DONE(avro_writer_end_record(&writer, error));
    }
    TRY_OR_DONE(avro_writer_finish(&writer, error));
    status = storage_write_file(draft->io.context, path, buffer_slice(&writer.file), WRITE_REPLACE,
                                error);
done:
    json_decref(schema);
    json_decref(header);
    avro_writer_free(&writer);
    return error_before_commit(status, error);
}
