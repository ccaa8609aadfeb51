#include "engine/request.h"

#include <inttypes.h>

#include "engine/checks.h"

static icepin_status read_flag(const json_t *json, const char *name, bool *out,
                               icepin_error *error) {
    const json_t *flag = json_member(json, name);
    if (flag && !json_is_boolean(flag))
        return INVALID(error, "\"%s\" must be true or false", name);
    *out = flag ? json_is_true(flag) : *out;
    return ICEPIN_OK;
}

/* NULL if it is absent. */
static icepin_status read_names(const json_t *json, const char *member, const json_t **out,
                                icepin_error *error) {
    *out = json_member(json, member);
    bool is_valid = !*out || json_is_array(*out);
    for (size_t i = 0; i < json_array_size(*out); i++)
        is_valid = is_valid && json_is_string(json_array_get(*out, i));
    return is_valid ? ICEPIN_OK : INVALID(error, "\"%s\" must be a list of names", member);
}

static icepin_status read_id(const json_t *json, const char *name, int64_t *out,
                             icepin_error *error) {
    const json_t *id = json_member(json, name);
    *out = json_integer_value(id);
    return json_is_integer(id) ? ICEPIN_OK
                               : INVALID(error, "\"%s\" must be given as an integer", name);
}

static icepin_status use_snapshot(int64_t id, ScanRequest *request, icepin_error *error) {
    request->snapshot = metadata_snapshot(request->names.metadata, id);
    if (request->snapshot)
        return ICEPIN_OK;
    return INVALID(error,
                   "the table has no snapshot %" PRId64 "; if it has expired since the table was "
                   "loaded, load the table again, as with REFRESH TABLE in Spark",
                   id);
}

static icepin_status read_snapshot(const json_t *json, const char *name, ScanRequest *request,
                                   icepin_error *error) {
    int64_t id;
    TRY(read_id(json, name, &id, error));
    return use_snapshot(id, request, error);
}

static icepin_status use_loaded_snapshot(const icepin_plan_options *options, ScanRequest *request,
                                         icepin_error *error) {
    if (!options->has_loaded_snapshot)
        return ICEPIN_OK;
    request->snapshot = NULL;
    return options->loaded_snapshot_id == -1
               ? ICEPIN_OK
               : use_snapshot(options->loaded_snapshot_id, request, error);
}

/* The start itself may have expired. As in Iceberg's libraries, other operations are passed over.
 */
static icepin_status list_appends(ScanRequest *request, int64_t start, Arena *arena,
                                  icepin_error *error) {
    const TableMetadata *metadata = request->names.metadata;
    const Snapshot *snapshot = request->snapshot;
    int64_t id = snapshot->id;
    request->is_incremental = request->wants_deleted_rows = true;
    TRY(ARENA_NEW(arena, request->appends, metadata->snapshot_count, error));
    request->appends += metadata->snapshot_count;
    for (size_t steps = 0; id != start; steps++) {
        if (!snapshot || snapshot->parent_id == id || steps == metadata->snapshot_count)
            return INVALID(error, "snapshot %" PRId64 " is no ancestor of snapshot %" PRId64, start,
                           request->snapshot->id);
        if (snapshot->is_append) {
            *--request->appends = snapshot;
            request->append_count++;
        }
        id = snapshot->parent_id;
        snapshot = metadata_snapshot(metadata, id);
    }
    return ICEPIN_OK;
}

static icepin_status choose_snapshots(const json_t *json, const icepin_plan_options *options,
                                      ScanRequest *request, Arena *arena, icepin_error *error) {
    bool has_one = json_member(json, "snapshot-id");
    int64_t start;
    if (!json_member(json, "start-snapshot-id") && !json_member(json, "end-snapshot-id"))
        return has_one ? read_snapshot(json, "snapshot-id", request, error)
                       : use_loaded_snapshot(options, request, error);
    if (has_one)
        return INVALID(error, "a scan has either a \"snapshot-id\", or a start and an end");
    TRY(read_id(json, "start-snapshot-id", &start, error));
    TRY(read_snapshot(json, "end-snapshot-id", request, error));
    return list_appends(request, start, arena, error);
}

/* Spark asks for the snapshot's schema in every query, and yet writes its filter in the current one
 * unless it travels in time. */
static icepin_status choose_schema(const json_t *json, ScanRequest *request, icepin_error *error) {
    NameScope *names = &request->names;
    const TableMetadata *metadata = names->metadata;
    const Field *current = &metadata->current_schema->root;
    bool wants_own = false;
    TRY(read_flag(json, "use-snapshot-schema", &wants_own, error));
    TRY(read_flag(json, "case-sensitive", &names->is_case_sensitive, error));
    const TableSchema *own = wants_own && request->snapshot
                                 ? metadata_schema(metadata, request->snapshot->schema_id)
                                 : NULL;
    bool is_java = request->client == ICEPIN_PLAN_CLIENT_JAVA;
    names->schema =
        !own || (is_java && request->snapshot == metadata->current_snapshot) ? current : &own->root;
    names->is_wary = request->client != ICEPIN_PLAN_CLIENT_OTHER;
    request->is_spark = is_java && wants_own && !names->is_case_sensitive;
    return ICEPIN_OK;
}

static const char *name_at(const json_t *list, size_t place) {
    return json_string_value(json_array_get(list, place));
}

/* The two lists are nearly always in one order, so each search starts where the last has ended. */
static bool selects_all_of(const NameScope *names, const json_t *select, const Field *schema) {
    size_t count = json_array_size(select), place = 0;
    for (size_t i = 0; i < schema->child_count; i++) {
        size_t tried = 0;
        for (; tried < count && !name_lies_in(names, name_at(select, place), &schema->children[i]);
             tried++)
            place = (place + 1) % count;
        if (tried == count)
            return false;
    }
    return true;
}

/* Names that start with _ may be Iceberg's metadata columns. */
static icepin_status read_select(const json_t *json, ScanRequest *request, icepin_error *error) {
    const TableMetadata *metadata = request->names.metadata;
    const json_t *select;
    TRY(read_names(json, "select", &select, error));
    bool is_java = request->client == ICEPIN_PLAN_CLIENT_JAVA, is_for_all = !select;
    for (size_t i = 0; i < json_array_size(select); i++) {
        const char *name = name_at(select, i);
        if (is_java && metadata->format_version >= 3 &&
            strcmp(name, "_last_updated_sequence_number") == 0)
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "a plan has no sequence numbers, so _last_updated_sequence_number would "
                        "read as null");
        if (*name != '_' && strcmp(name, "*") != 0)
            TRY(error_in(names_check(&request->names, name, error), "\"select\"", error));
        is_for_all = is_for_all || strcmp(name, "_file") == 0;
        request->wants_deleted_rows |= strcmp(name, "_deleted") == 0;
    }
    for (size_t i = metadata->schema_count; is_java && !is_for_all && i-- > 0;)
        is_for_all = selects_all_of(&request->names, select, &metadata->schemas[i].root);
    request->is_java_for_all = is_java && is_for_all;
    return ICEPIN_OK;
}

static icepin_status put_primitive(const Field *schema, const Field *field, Arena *arena,
                                   Buffer *columns, icepin_error *error) {
    Column column;
    if (!field || type_class(field->type) == CLASS_NONE)
        return ICEPIN_OK;
    for (size_t i = 0; i < BUFFER_COUNT(columns, Column); i++)
        if (BUFFER_ITEMS(columns, Column)[i].field.id == field->id)
            return ICEPIN_OK;
    TRY(column_with_id(schema, field->id, arena, &column, error));
    return buffer_append(columns, &column, sizeof column, error);
}

/* Java's request does not show that its caller wants all statistics. Spark does, in two cases: to
 * see if a DELETE can drop whole files, and to answer min, max and count over whole partitions. */
static icepin_status offer_stats(const ScanRequest *request, Arena *arena, Buffer *columns,
                                 icepin_error *error) {
    const Field *schema = request->names.schema;
    Columns filtered = request->filter.columns;
    bool may_aggregate = true;
    for (const Column *it = filtered.items; it < filtered.items + filtered.count; it++) {
        may_aggregate = may_aggregate && is_partition_source(request->names.metadata, it->field.id);
        TRY(put_primitive(schema, &it->field, arena, columns, error));
    }
    for (size_t i = 0; may_aggregate && i < schema->child_count; i++)
        TRY(put_primitive(schema, &schema->children[i], arena, columns, error));
    return ICEPIN_OK;
}

static icepin_status choose_stats(const json_t *json, ScanRequest *request, Arena *arena,
                                  icepin_error *error) {
    SCOPED(buffer_free) Buffer columns = {.allocator = arena->allocator};
    const NameScope *names = &request->names;
    const json_t *wanted;
    TRY(read_names(json, "stats-fields", &wanted, error));
    request->has_asked_for_stats = wanted != NULL;
    for (size_t i = 0; i < json_array_size(wanted); i++) {
        const Field *field = NULL;
        TRY(error_in(names_check(names, name_at(wanted, i), error), "\"stats-fields\"", error));
        if (names_find(names, name_at(wanted, i), &field, NULL) == ICEPIN_OK)
            TRY(put_primitive(names->schema, field, arena, &columns, error));
    }
    if (!wanted && request->is_java_for_all)
        TRY(offer_stats(request, arena, &columns, error));
    return BUFFER_KEEP(&columns, arena, request->stats.items, request->stats.count, error);
}

/* Java's client goes on asking for plans of a table that it has loaded, however that changes. */
static icepin_status check_again(const ScanRequest *request, const icepin_plan_options *options,
                                 Arena *arena, icepin_error *error) {
    if (request->client != ICEPIN_PLAN_CLIENT_JAVA)
        return ICEPIN_OK;
    icepin_status status =
        client_check(request->names.metadata, request->client,
                     options->is_read_only || !request->is_java_for_all, arena, error);
    return status != ICEPIN_UNSUPPORTED
               ? status
               : error_in(status, "load the table again, as with REFRESH TABLE in Spark", error);
}

icepin_status scan_request_bind(const json_t *json, const TableMetadata *metadata,
                                const Snapshot *snapshot, const icepin_plan_options *options,
                                Arena *arena, ScanRequest *out, icepin_error *error) {
    *out = (ScanRequest){options->client, snapshot, .names = {metadata, .is_case_sensitive = true}};
    if (!json_is_object(json))
        return INVALID(error, "a request for a plan is a JSON object");
    TRY(choose_snapshots(json, options, out, arena, error));
    TRY(choose_schema(json, out, error));
    TRY(read_select(json, out, error));
    TRY(check_again(out, options, arena, error));
    out->may_be_write = out->is_java_for_all && !options->is_read_only;
    TRY(expression_bind(json_member(json, "filter"), &out->names, out->client, arena, &out->filter,
                        error));
    return choose_stats(json, out, arena, error);
}
