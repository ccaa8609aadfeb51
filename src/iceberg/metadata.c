#include "iceberg/metadata.h"

#include <inttypes.h>
#include <strings.h>

#include "base/hash.h"
#include "base/json.h"
#include "iceberg/metadata_json.h"
#include "iceberg/schema.h"
#include "storage/path.h"

enum { FIRST_PARTITION_FIELD_ID = 1000, NO_SNAPSHOT = -1 };

const char *metadata_property(const TableMetadata *metadata, const char *key) {
    for (size_t i = 0; i < metadata->property_count; i++)
        if (strcmp(metadata->properties[i].key, key) == 0)
            return metadata->properties[i].value;
    return NULL;
}

icepin_status metadata_write_folder(const json_t *table, const char *kind, Arena *arena,
                                    const char **out, icepin_error *error) {
    const char *key;
    TRY(arena_format(arena, &key, error, "write.%s.path", kind));
    const char *folder = json_text(json_member(table, "properties"), key);
    if (!folder || !*folder)
        TRY(path_join(arena, json_text(table, "location"), kind, &folder, error));
    return path_absolute(arena, folder, out, error);
}

const TableSchema *metadata_schema(const TableMetadata *metadata, int32_t id) {
    for (size_t i = 0; i < metadata->schema_count; i++)
        if (metadata->schemas[i].id == id)
            return &metadata->schemas[i];
    return NULL;
}

const PartitionSpec *metadata_spec(const TableMetadata *metadata, int32_t id) {
    for (size_t i = 0; i < metadata->spec_count; i++)
        if (metadata->specs[i].id == id)
            return &metadata->specs[i];
    return NULL;
}

const Snapshot *metadata_snapshot(const TableMetadata *metadata, int64_t id) {
    for (size_t i = 0; i < metadata->snapshot_count; i++)
        if (metadata->snapshots[i].id == id)
            return &metadata->snapshots[i];
    return NULL;
}

const Field *metadata_find_field(const TableMetadata *metadata, int32_t id, const Field **schema,
                                 FieldPath *path) {
    const TableSchema *newest = NULL;
    for (size_t i = metadata->schema_count; i-- > 0;) {
        const TableSchema *candidate = &metadata->schemas[i];
        if ((!newest || candidate->id > newest->id) && field_find_id(&candidate->root, id, NULL))
            newest = candidate;
    }
    if (schema)
        *schema = newest ? &newest->root : NULL;
    return newest ? field_find_id(&newest->root, id, path) : NULL;
}

bool metadata_was_ever_partitioned(const TableMetadata *metadata) {
    for (size_t i = 0; i < metadata->spec_count; i++)
        if (!partition_spec_is_unpartitioned(&metadata->specs[i]))
            return true;
    return false;
}

Type metadata_partition_type(const TableMetadata *metadata, const Field *schema,
                             const PartitionField *field) {
    const Field *source = field_find_id(schema, field->source_id, NULL);
    if (!source)
        source = metadata_find_field(metadata, field->source_id, NULL, NULL);
    if (!source || type_is_nested(source->type))
        return (Type){.kind = TYPE_UNKNOWN};
    return transform_result_type(field->transform, source->type);
}

bool partition_spec_is_unpartitioned(const PartitionSpec *spec) {
    for (size_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].transform.kind != TRANSFORM_VOID)
            return false;
    return true;
}

/* Version 1 may have just one, under "schema". */
static icepin_status parse_schemas(const json_t *root, Arena *arena, TableMetadata *metadata,
                                   icepin_error *error) {
    json_t *list, *only = json_member(root, "schema");
    TRY((only ? json_optional_array : json_need_array)(root, "schemas", &list, error));
    metadata->schema_count = list ? json_array_size(list) : 1;
    TRY(ARENA_NEW(arena, metadata->schemas, metadata->schema_count, error));
    for (size_t i = 0; i < metadata->schema_count; i++) {
        const json_t *json = list ? json_array_get(list, i) : only;
        TRY(json_optional_int32(json, "schema-id", 0, &metadata->schemas[i].id, error));
        TRY(schema_from_json(json, arena, &metadata->schemas[i].root, error));
    }
    int32_t current;
    if (list && (!only || json_member(root, "current-schema-id")))
        TRY(json_need_int32(root, "current-schema-id", &current, error));
    else
        TRY(json_optional_int32(only, "schema-id", 0, &current, error));
    metadata->current_schema = metadata_schema(metadata, current);
    if (!metadata->current_schema)
        return FAIL(error, ICEPIN_CORRUPT, "the current schema, %d, is not listed", current);
    return ICEPIN_OK;
}

static icepin_status parse_partition_field(const json_t *json, int32_t usual_id, Arena *arena,
                                           PartitionField *field, icepin_error *error) {
    const char *transform;
    TRY(json_need_text(json, "name", arena, &field->name, error));
    TRY(json_need_text(json, "transform", arena, &transform, error));
    TRY(json_optional_int32(json, "field-id", usual_id, &field->id, error));
    field->transform = transform_parse(transform);
    const json_t *sources = json_member(json, "source-ids");
    if (json_array_size(sources) > 1) {
        field->source_id = FIELD_ID_NONE;
        field->transform = (Transform){TRANSFORM_UNKNOWN, 0};
        return ICEPIN_OK;
    }
    if (!json_is_integer(json_array_get(sources, 0)))
        return json_need_int32(json, "source-id", &field->source_id, error);
    field->source_id = (int32_t)json_integer_value(json_array_get(sources, 0));
    return ICEPIN_OK;
}

static icepin_status parse_spec(const json_t *json, const char *fields_key, Arena *arena,
                                PartitionSpec *spec, icepin_error *error) {
    json_t *fields;
    TRY(json_need_array(json, fields_key, &fields, error));
    spec->field_count = json_array_size(fields);
    TRY(ARENA_NEW(arena, spec->fields, spec->field_count, error));
    for (size_t i = 0; i < spec->field_count; i++)
        TRY(parse_partition_field(json_array_get(fields, i), FIRST_PARTITION_FIELD_ID + (int32_t)i,
                                  arena, &spec->fields[i], error));
    return ICEPIN_OK;
}

/* Version 1 may have just the fields of one, under "partition-spec". */
static icepin_status parse_specs(const json_t *root, Arena *arena, TableMetadata *metadata,
                                 icepin_error *error) {
    json_t *list;
    TRY((metadata->format_version == 1 ? json_optional_array
                                       : json_need_array)(root, "partition-specs", &list, error));
    metadata->spec_count = list ? json_array_size(list) : 1;
    TRY(ARENA_NEW(arena, metadata->specs, metadata->spec_count, error));
    if (!list)
        return parse_spec(root, "partition-spec", arena, metadata->specs, error);
    for (size_t i = 0; i < metadata->spec_count; i++) {
        const json_t *json = json_array_get(list, i);
        TRY(json_need_int32(json, "spec-id", &metadata->specs[i].id, error));
        TRY(parse_spec(json, "fields", arena, &metadata->specs[i], error));
    }
    return ICEPIN_OK;
}

static icepin_status parse_snapshot(const json_t *json, Arena *arena, Snapshot *snapshot,
                                    icepin_error *error) {
    json_t *summary = json_member(json, "summary");
    const char *added = json_text(summary, "added-data-files"),
               *operation = json_text(summary, "operation");
    snapshot->is_append = operation && strcmp(operation, "append") == 0;
    snapshot->adds_files = added && *added >= '1' && *added <= '9';
    snapshot->is_encrypted = json_member(json, "key-id") != NULL;
    TRY(json_to_properties(summary, arena, &snapshot->summary, &snapshot->summary_count, error));
    TRY(json_need_integer(json, "snapshot-id", &snapshot->id, error));
    TRY(json_optional_integer(json, "parent-snapshot-id", snapshot->id, &snapshot->parent_id,
                              error));
    TRY(json_need_integer(json, "timestamp-ms", &snapshot->timestamp_ms, error));
    TRY(json_optional_integer(json, "sequence-number", 0, &snapshot->sequence_number, error));
    TRY(json_optional_int32(json, "schema-id", SCHEMA_ID_NONE, &snapshot->schema_id, error));
    if (json_member(json, "manifest-list") || !json_member(json, "manifests"))
        return json_need_text(json, "manifest-list", arena, &snapshot->manifest_list, error);
    return json_optional_texts(json, "manifests", arena, &snapshot->manifests,
                               &snapshot->manifest_count, error);
}

static icepin_status parse_snapshots(const json_t *root, Arena *arena, TableMetadata *metadata,
                                     icepin_error *error) {
    json_t *list;
    TRY(json_optional_array(root, "snapshots", &list, error));
    metadata->snapshot_count = json_array_size(list);
    TRY(ARENA_NEW(arena, metadata->snapshots, metadata->snapshot_count, error));
    for (size_t i = 0; i < metadata->snapshot_count; i++)
        TRY(parse_snapshot(json_array_get(list, i), arena, &metadata->snapshots[i], error));
    int64_t head, current;
    TRY(json_optional_integer(json_member(json_member(root, "refs"), "main"), "snapshot-id",
                              NO_SNAPSHOT, &head, error));
    TRY(json_optional_integer(root, "current-snapshot-id", head, &current, error));
    if (head != NO_SNAPSHOT && head != current)
        return FAIL(error, ICEPIN_CORRUPT,
                    "the current snapshot is %" PRId64 ", but the branch main is at %" PRId64,
                    current, head);
    metadata->current_snapshot = metadata_snapshot(metadata, current);
    if (current != NO_SNAPSHOT && !metadata->current_snapshot)
        return FAIL(error, ICEPIN_CORRUPT, "the current snapshot, %" PRId64 ", is not listed",
                    current);
    return ICEPIN_OK;
}

static icepin_status parse_snapshot_log(const json_t *root, Arena *arena, TableMetadata *metadata,
                                        icepin_error *error) {
    json_t *list;
    TRY(json_optional_array(root, "snapshot-log", &list, error));
    metadata->snapshot_log_count = json_array_size(list);
    TRY(ARENA_NEW(arena, metadata->snapshot_log, metadata->snapshot_log_count, error));
    for (size_t i = 0; i < metadata->snapshot_log_count; i++) {
        const json_t *json = json_array_get(list, i);
        SnapshotLogEntry *entry = &metadata->snapshot_log[i];
        TRY(json_need_integer(json, "timestamp-ms", &entry->timestamp_ms, error));
        TRY(json_need_integer(json, "snapshot-id", &entry->snapshot_id, error));
    }
    return ICEPIN_OK;
}

/* No read depends on this log, so what is malformed in it is passed over. */
static icepin_status parse_metadata_log(const json_t *root, Arena *arena, TableMetadata *metadata,
                                        icepin_error *error) {
    const json_t *list = json_member(root, "metadata-log");
    TRY(ARENA_NEW(arena, metadata->earlier_files, json_array_size(list), error));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *file = json_text(json_array_get(list, i), "metadata-file");
        if (file)
            TRY(arena_text(arena, file, &metadata->earlier_files[metadata->earlier_file_count++],
                           error));
    }
    return ICEPIN_OK;
}

static icepin_status parse_refs(json_t *refs, Arena *arena, TableMetadata *metadata,
                                icepin_error *error) {
    const char *name, *type;
    json_t *json;
    TRY(ARENA_NEW(arena, metadata->refs, json_object_size(refs), error));
    json_object_foreach(refs, name, json) {
        SnapshotRef *ref = &metadata->refs[metadata->ref_count++];
        TRY(arena_text(arena, name, &ref->name, error));
        TRY(json_need_integer(json, "snapshot-id", &ref->snapshot_id, error));
        TRY(json_need_text(json, "type", arena, &type, error));
        ref->is_branch = strcasecmp(type, "branch") == 0;
    }
    return ICEPIN_OK;
}

static icepin_status parse_properties(json_t *properties, Arena *arena, TableMetadata *metadata,
                                      icepin_error *error) {
    TRY(json_to_properties(properties, arena, &metadata->properties, &metadata->property_count,
                           error));
    const char *mapping = metadata_property(metadata, NAME_MAPPING_PROPERTY);
    return mapping ? name_mapping_parse(slice_of(mapping), arena, &metadata->name_mapping, error)
                   : ICEPIN_OK;
}

icepin_status metadata_from_json(const json_t *root, Arena *arena, TableMetadata *metadata,
                                 icepin_error *error) {
    *metadata = (TableMetadata){0};
    TRY(json_need_int32(root, "format-version", &metadata->format_version, error));
    if (metadata->format_version < 1 || metadata->format_version > NEWEST_FORMAT_VERSION)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "Iceberg format version %d is not supported; versions 1 to %d are",
                    metadata->format_version, NEWEST_FORMAT_VERSION);
    if (json_member(root, "view-uuid"))
        return FAIL(error, ICEPIN_UNSUPPORTED, "it describes a view, not a table");
    TRY(json_optional_text(root, "table-uuid", arena, &metadata->uuid, error));
    TRY(json_need_text(root, "location", arena, &metadata->location, error));
    TRY(json_optional_integer(root, "last-sequence-number", 0, &metadata->last_sequence_number,
                              error));
    TRY(parse_schemas(root, arena, metadata, error));
    TRY(parse_specs(root, arena, metadata, error));
    TRY(parse_snapshots(root, arena, metadata, error));
    TRY(parse_snapshot_log(root, arena, metadata, error));
    TRY(parse_metadata_log(root, arena, metadata, error));
    TRY(parse_refs(json_member(root, "refs"), arena, metadata, error));
    TRY(parse_properties(json_member(root, "properties"), arena, metadata, error));
    metadata->is_encrypted = json_array_size(json_member(root, "encryption-keys")) > 0 ||
                             metadata_property(metadata, "encryption.key-id");
    return ICEPIN_OK;
}

icepin_status metadata_parse(Slice content, const Limits *limits, Arena *arena, TableMetadata *out,
                             icepin_error *error) {
    json_auto_t *root = NULL;
    TRY(metadata_json_parse(content, limits, arena->allocator, &root, error));
    return metadata_from_json(root, arena, out, error);
}

typedef struct MetadataLoad {
    Slice content;
    const Limits *limits;
} MetadataLoad;

static icepin_status load_metadata(void *state, Arena *arena, void **value, icepin_error *error) {
    const MetadataLoad *load = state;
    TableMetadata *metadata;
    TRY(ARENA_NEW(arena, metadata, 1, error));
    *value = metadata;
    return metadata_parse(load->content, load->limits, arena, metadata, error);
}

icepin_status metadata_pin(icepin_context *context, const char *place, Slice content,
                           CacheEntry **pin, icepin_error *error) {
    CacheKey key = {load_metadata, place, hash_bytes(content, 0), hash_bytes(content, 1),
                    .in_passing = true};
    return error_in(
        cache_pin(&context->cache, key, &(MetadataLoad){content, &context->limits}, pin, error),
        place, error);
}

icepin_status metadata_read(Io io, const char *path, Arena *arena, TableMetadata *out,
                            icepin_error *error) {
    json_auto_t *root = NULL;
    TRY(metadata_json_read(io, path, &root, error));
    return error_in(metadata_from_json(root, arena, out, error), path, error);
}

icepin_status metadata_read_stamp(Io io, const char *path, Arena *arena, MetadataStamp *out,
                                  icepin_error *error) {
    json_auto_t *root = NULL;
    TRY(metadata_json_read(io, path, &root, error));
    out->last_updated_ms = json_integer_value(json_member(root, "last-updated-ms"));
    return arena_text(arena, json_string_value(json_member(root, "table-uuid")), &out->uuid, error);
}
