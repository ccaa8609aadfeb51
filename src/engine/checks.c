#include "engine/checks.h"

#include "engine/names.h"
#include "iceberg/manifest_list.h"
#include "table/table.h"

/* PyIceberg takes a partition's values as they come. It needs them where an imported file lacks a
 * column. */
static bool pyiceberg_misreads(const TableMetadata *metadata, const PartitionField *field,
                               Type type) {
    return metadata->name_mapping && field->transform.kind == TRANSFORM_IDENTITY &&
           (type.kind == TYPE_DECIMAL ||
            (type_class(type) == CLASS_BYTES && type.kind != TYPE_STRING));
}

/* Java's client parses each value in the type that it has in the current schema, and no NaN. It
 * also orders UUIDs as signed numbers, and reads nothing of a file whose partition then fails the
 * residual. */
static bool java_misreads(const TableMetadata *metadata, const PartitionField *field, Type type) {
    return !field_find_id(&metadata->current_schema->root, field->source_id, NULL) ||
           field->transform.kind == TRANSFORM_UNKNOWN || type_class(type) == CLASS_REAL ||
           type.kind == TYPE_UUID;
}

/* Spark does not apply a filter on whole partitions again, so its column must not be ambiguous. */
static icepin_status check_names(const TableMetadata *metadata, int32_t id, Arena *scratch,
                                 icepin_error *error) {
    const char *checked = "", *name;
    for (const TableSchema *it = metadata->schemas; it < metadata->schemas + metadata->schema_count;
         it++) {
        FieldPath path;
        if (!field_find_id(&it->root, id, &path))
            continue;
        TRY(field_path_name(&it->root, &path, scratch, &name, error));
        if (strcmp(name, checked) != 0 && name_has_other_meaning(&(NameScope){metadata}, name, id))
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "'%s' has been the name of two columns, and the table is partitioned by "
                        "one of them",
                        name);
        checked = name;
    }
    return ICEPIN_OK;
}

static icepin_status check_partition_field(const TableMetadata *metadata,
                                           const PartitionField *field, icepin_plan_client client,
                                           Arena *scratch, icepin_error *error) {
    Type type = metadata_partition_type(metadata, &metadata->current_schema->root, field);
    bool is_pyiceberg = client == ICEPIN_PLAN_CLIENT_PYICEBERG;
    if (is_pyiceberg ? pyiceberg_misreads(metadata, field, type)
                     : java_misreads(metadata, field, type))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the client cannot use the values of the partition field '%s' in a plan",
                    field->name);
    return is_pyiceberg ? ICEPIN_OK : check_names(metadata, field->source_id, scratch, error);
}

icepin_status client_check(const TableMetadata *metadata, icepin_plan_client client,
                           bool is_read_only, Arena *scratch, icepin_error *error) {
    if (!metadata || metadata->is_encrypted)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "only an Iceberg table that is not encrypted can be planned");
    if (client != ICEPIN_PLAN_CLIENT_PYICEBERG && !is_read_only && metadata->format_version >= 3)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the table has format version 3, and rows that are copied by a plan would lose "
                    "their lineage");
    if (client != ICEPIN_PLAN_CLIENT_PYICEBERG &&
        texts_equal(metadata_property(metadata, "icepin.scan-planning-mode"), "client"))
        return FAIL(error, ICEPIN_UNSUPPORTED, "the table has icepin.scan-planning-mode=client");
    for (size_t i = 0; i < metadata->spec_count; i++)
        for (size_t j = 0; j < metadata->specs[i].field_count; j++)
            TRY(check_partition_field(metadata, &metadata->specs[i].fields[j], client, scratch,
                                      error));
    return ICEPIN_OK;
}

icepin_status icepin_plan_check_client(icepin_table *table, icepin_plan_client client,
                                       bool is_read_only, icepin_error *error) {
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    SCOPED(arena_free) Arena scratch = {.allocator = &state->context->allocator};
    return client_check(state->metadata, client, is_read_only, &scratch, error);
}

icepin_status icepin_plan_check_storage(icepin_table *table, icepin_error *error) {
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    SCOPED(arena_free) Arena arena = {.allocator = &state->context->allocator};
    ManifestScope scope = table_scope(state, (Io){state->context});
    ManifestList list;
    icepin_file_info info;
    if (!state->metadata)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s is not an Iceberg table", state->name);
    TRY(manifest_list_read(&scope, state->snapshot, &arena, &list, error));
    return storage_stat(scope.io,
                        list.count > 0 ? list.manifests[list.count - 1].location
                                       : state->metadata_location,
                        &info, error);
}
