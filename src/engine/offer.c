/* Whether a client should be asked to use our plans of a table. */
#include "iceberg/manifest_list.h"
#include "icepin/plan.h"
#include "table/table.h"

/* PyIceberg takes a partition's values as they come. It needs them where an imported file lacks a
 * column. */
static bool pyiceberg_misreads(const TableMetadata *metadata, const PartitionField *field,
                               Type type) {
    return metadata->name_mapping && field->transform.kind == TRANSFORM_IDENTITY &&
           (type.kind == TYPE_DECIMAL ||
            (type_class(type) == CLASS_BYTES && type.kind != TYPE_STRING));
}

/* Java's client parses each value in the type that it has in the current schema, and no NaN. */
static bool java_misreads(const TableMetadata *metadata, const PartitionField *field, Type type) {
    return !field_find_id(&metadata->current_schema->root, field->source_id, NULL) ||
           field->transform.kind == TRANSFORM_UNKNOWN || type_class(type) == CLASS_REAL;
}

static icepin_status check_partition_field(const TableMetadata *metadata,
                                           const PartitionField *field, icepin_plan_client client,
                                           icepin_error *error) {
    Type type = metadata_partition_type(metadata, &metadata->current_schema->root, field);
    if (!(client == ICEPIN_CLIENT_PYICEBERG ? pyiceberg_misreads : java_misreads)(metadata, field,
                                                                                  type))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_UNSUPPORTED,
                "the client cannot read the values of the partition field '%s' from a plan",
                field->name);
}

icepin_status icepin_plan_check_client(icepin_table *table, icepin_plan_client client,
                                       bool is_read_only, icepin_error *error) {
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    const TableMetadata *metadata = state->metadata;
    if (!metadata || metadata->is_encrypted)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "only an Iceberg table that is not encrypted can be planned");
    if (client != ICEPIN_CLIENT_PYICEBERG && !is_read_only && metadata->format_version >= 3)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "a plan has no sequence numbers, so rows that are copied by it would lose "
                    "their lineage");
    for (const PartitionSpec *spec = metadata->specs; spec < metadata->specs + metadata->spec_count;
         spec++)
        for (size_t i = 0; i < spec->field_count; i++)
            TRY(check_partition_field(metadata, &spec->fields[i], client, error));
    return ICEPIN_OK;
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
