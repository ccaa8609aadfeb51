#include "iceberg/manifest_writer.h"

#include <math.h>

ManifestWriter manifest_writer_make(const Allocator *allocator) {
    return (ManifestWriter){.avro = avro_writer_make(allocator),
                            .partition.allocator = allocator,
                            .file.allocator = allocator,
                            .arena.allocator = allocator};
}

void manifest_writer_free(ManifestWriter *writer) {
    avro_writer_free(&writer->avro);
    buffer_free(&writer->partition);
    buffer_free(&writer->file);
    arena_free(&writer->arena);
}

static Type partition_type(const TableMetadata *metadata, const PartitionField *field) {
    return metadata_partition_type(metadata, &metadata->current_schema->root, field);
}

const PartitionField *manifest_unwritable_field(const TableMetadata *metadata,
                                                const PartitionSpec *spec) {
    for (const PartitionField *field = spec->fields; field < spec->fields + spec->field_count;
         field++)
        if (field->transform.kind != TRANSFORM_VOID &&
            partition_type(metadata, field).kind == TYPE_UNKNOWN)
            return field;
    return NULL;
}

static icepin_status bind_partition(ManifestWriter *writer, json_t *fields, icepin_error *error) {
    const PartitionSpec *spec = writer->spec;
    const PartitionField *unwritable = manifest_unwritable_field(writer->draft->metadata, spec);
    if (unwritable)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "partition field '%s' has an unknown transform or source, so its files cannot "
                    "be changed",
                    unwritable->name);
    TRY(ARENA_NEW(&writer->arena, writer->types, spec->field_count, error));
    TRY(ARENA_NEW(&writer->arena, writer->summaries, spec->field_count, error));
    for (size_t i = 0; i < spec->field_count; i++) {
        json_t *field;
        writer->types[i] = partition_type(writer->draft->metadata, &spec->fields[i]);
        writer->summaries[i] = STATS_OF_NOTHING;
        TRY(avro_optional_field(spec->fields[i].name, spec->fields[i].id, writer->types[i],
                                writer->arena.allocator, &field, error));
        TRY(json_append(fields, field, error));
    }
    return ICEPIN_OK;
}

static json_t *find_by_id(const json_t *table, const char *list_name, const char *key, int32_t id) {
    const json_t *list = json_member(table, list_name);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_integer_value(json_member(json_array_get(list, i), key)) == id)
            return json_array_get(list, i);
    return NULL;
}

static json_t *manifest_header(const ManifestWriter *writer, bool holds_deletes) {
    const json_t *table = writer->draft->table_json;
    const TableMetadata *metadata = writer->draft->metadata;
    int32_t schema_id = metadata->current_schema->id, spec_id = writer->spec->id;
    json_t *schema = find_by_id(table, "schemas", "schema-id", schema_id),
           *spec = json_member(find_by_id(table, "partition-specs", "spec-id", spec_id), "fields");
    return json_pack("{sO si sO si si ss}", "schema",
                     schema ? schema : json_member(table, "schema"), "schema-id", schema_id,
                     "partition-spec", spec ? spec : json_member(table, "partition-spec"),
                     "partition-spec-id", spec_id, "format-version", metadata->format_version,
                     "content", holds_deletes ? "deletes" : "data");
}

static void start_row(ManifestWriter *writer, bool holds_deletes) {
    writer->row = (ManifestRow){{[ROW_SPEC_ID] = cell_of_number(writer->spec->id),
                                 [ROW_HOLDS_DELETES] = cell_of_number(holds_deletes),
                                 [ROW_MIN_SEQUENCE_NUMBER] = cell_of_number(INT64_MAX),
                                 [ROW_SNAPSHOT_ID] = cell_of_number(writer->draft->id)}};
    for (size_t i = ROW_ADDED_FILES; i <= ROW_DELETED_ROWS; i++)
        writer->row.cells[i] = cell_of_number(0);
}

icepin_status manifest_writer_start(ManifestWriter *writer, const SnapshotDraft *draft,
                                    const PartitionSpec *spec, bool holds_deletes,
                                    icepin_error *error) {
    int32_t version = draft->metadata->format_version;
    arena_reset(&writer->arena);
    writer->draft = draft;
    writer->spec = spec;
    start_row(writer, holds_deletes);
    json_auto_t *fields = json_array();
    json_auto_t *header = manifest_header(writer, holds_deletes);
    json_auto_t *schema = NULL;
    TRY(bind_partition(writer, fields, error));
    schema = json_pack("{ss ss sO}", "type", "record", "name", "r102", "fields", fields);
    schema = record_schema("r2", file_slots, version, schema);
    schema = record_schema("manifest_entry", entry_slots, version, schema);
    return avro_writer_start(&writer->avro, schema, header, error);
}

static icepin_status summarize(Type type, Value value, Arena *arena, ColumnStats *summary,
                               icepin_error *error) {
    if (value.is_null) {
        summary->null_count++;
    } else if (type_class(type) == CLASS_REAL && isnan(value.real)) {
        summary->nan_count++;
    } else {
        bool is_first = summary->lower.is_null,
             is_lowest = is_first || value_compare(type, value, summary->lower) < 0,
             is_highest = is_first || value_compare(type, value, summary->upper) > 0;
        if (is_lowest || is_highest)
            TRY(value_keep(type, &value, arena, error));
        if (is_lowest)
            summary->lower = value;
        if (is_highest)
            summary->upper = value;
    }
    return ICEPIN_OK;
}

static icepin_status count_entry(RecordCell *row, const ManifestEntry *entry, icepin_error *error) {
    static const size_t offsets[] = {[ENTRY_ADDED] = 0, [ENTRY_EXISTING] = 1, [ENTRY_DELETED] = 2};
    int64_t status = entry->cells[ENTRY_STATUS].number,
            *rows = &row[ROW_ADDED_ROWS + offsets[status]].number,
            *least = &row[ROW_MIN_SEQUENCE_NUMBER].number;
    const RecordCell *sequence_number = &entry->cells[ENTRY_SEQUENCE_NUMBER];
    row[ROW_ADDED_FILES + offsets[status]].number++;
    if (status != ENTRY_DELETED && sequence_number->is_set)
        *least = MIN(*least, sequence_number->number);
    if (__builtin_add_overflow(*rows, entry->file[FILE_RECORD_COUNT].number, rows))
        return FAIL(error, ICEPIN_CORRUPT, "the record counts are out of range");
    return ICEPIN_OK;
}

icepin_status manifest_writer_add(ManifestWriter *writer, ManifestEntry *entry,
                                  icepin_error *error) {
    int32_t version = writer->draft->metadata->format_version;
    TRY(count_entry(writer->row.cells, entry, error));
    buffer_clear(&writer->partition);
    for (size_t i = 0; i < writer->spec->field_count; i++) {
        bool is_void = writer->spec->fields[i].transform.kind == TRANSFORM_VOID;
        Value value = is_void ? NULL_VALUE : entry->partition[i];
        avro_put_optional(&writer->partition, writer->types[i], value);
        TRY(summarize(writer->types[i], value, &writer->arena, &writer->summaries[i], error));
    }
    TRY(buffer_status(&writer->partition, error));
    entry->file[FILE_PARTITION] = cell_of_bytes(buffer_slice(&writer->partition));
    buffer_clear(&writer->file);
    record_put(&writer->file, file_slots, version, entry->file);
    TRY(buffer_status(&writer->file, error));
    entry->cells[ENTRY_FILE] = cell_of_bytes(buffer_slice(&writer->file));
    record_put(&writer->avro.block, entry_slots, version, entry->cells);
    return avro_writer_end_record(&writer->avro, error);
}

/* Readers disagree on the order of UUIDs, and take a summary without bounds to mean only nulls. So
 * a manifest of several UUIDs goes without summaries. */
static icepin_status finish_summaries(ManifestWriter *writer, Arena *arena, icepin_error *error) {
    buffer_clear(&writer->file);
    for (size_t i = 0; i < writer->spec->field_count; i++) {
        const ColumnStats *summary = &writer->summaries[i];
        Type type = writer->types[i];
        if (type.kind == TYPE_UUID && value_compare(type, summary->lower, summary->upper) != 0)
            return ICEPIN_OK;
        manifest_row_put_summary(&writer->file, type, summary);
    }
    return cell_of_items(&writer->file, writer->spec->field_count, arena,
                         &writer->row.cells[ROW_PARTITIONS], error);
}

icepin_status manifest_writer_finish(ManifestWriter *writer, const char *path, Arena *arena,
                                     ManifestRow *out, icepin_error *error) {
    TRY(avro_writer_finish(&writer->avro, error));
    TRY(finish_summaries(writer, arena, error));
    Slice content = buffer_slice(&writer->avro.file);
    *out = writer->row;
    out->cells[ROW_PATH] = cell_of_bytes(slice_of(path));
    out->cells[ROW_SIZE] = cell_of_number((int64_t)content.size);
    return error_before_commit(
        storage_write_file(writer->draft->io.context, path, content, WRITE_REPLACE, error), error);
}
