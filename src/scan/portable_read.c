#include <inttypes.h>

#include "iceberg/delete_history.h"
#include "iceberg/schema.h"
#include "scan/mapping.h"
#include "scan/portable.h"

typedef struct PortableReader {
    Arena *arena;
    const ScanSpec *spec;
    ContentFile *delete_files;
    size_t delete_file_count;
    DeleteList *shared_lists;
    size_t shared_list_count;
    const char **mappings;
    size_t mapping_count;
} PortableReader;

static icepin_status bad(const char *name, icepin_error *error) {
    return FAIL(error, ICEPIN_CORRUPT, "\"%s\" is not valid", name);
}

/* A misspelled member must not pass for an optional one that is absent. `names` ends with NULL. */
static icepin_status check_members(const json_t *object, const char *what, const char *const *names,
                                   icepin_error *error) {
    size_t known = 0;
    for (; *names; names++)
        known += json_object_get(object, *names) != NULL;
    if (known == json_object_size(object))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_CORRUPT, "%s has a member that is not known", what);
}

/* An integer from 0 up to, but not including, `limit`. */
static icepin_status read_count(const json_t *json, const char *name, uint64_t limit, uint64_t *out,
                                icepin_error *error) {
    *out = (uint64_t)json_integer_value(json);
    return json_is_integer(json) && *out < limit ? ICEPIN_OK : bad(name, error);
}

static icepin_status read_size(const json_t *object, const char *name, uint64_t *out,
                               icepin_error *error) {
    return read_count(json_member(object, name), name, INT64_MAX, out, error);
}

static icepin_status read_file(const json_t *json, Arena *arena, ContentFile *out,
                               icepin_error *error) {
    const char *format;
    TRY(json_need_text(json, "path", arena, &out->path, error));
    TRY(json_need_text(json, "location", arena, &out->location, error));
    TRY(json_need_integer(json, "size", &out->size, error));
    TRY(json_need_integer(json, "record-count", &out->record_count, error));
    TRY(json_need_text(json, "format", arena, &format, error));
    for (out->format = 0; out->format < COUNT_OF(portable_formats); out->format++)
        if (strcmp(format, portable_formats[out->format]) == 0)
            return ICEPIN_OK;
    return bad("format", error);
}

static icepin_status read_delete_file(const json_t *json, Arena *arena, ContentFile *out,
                                      icepin_error *error) {
    json_t *array;
    int32_t *ids;
    TRY(read_file(json, arena, out, error));
    if (out->format == CONTENT_PUFFIN) {
        TRY(json_need_integer(json, "content-offset", &out->content_offset, error));
        TRY(json_need_integer(json, "content-size", &out->content_size, error));
    }
    TRY(json_need_array(json, "equality-ids", &array, error));
    TRY(ARENA_NEW(arena, ids, json_array_size(array), error));
    out->equality_ids = ids;
    out->content = json_array_size(array) ? CONTENT_EQUALITY_DELETES : CONTENT_POSITION_DELETES;
    for (uint64_t id; out->equality_id_count < json_array_size(array);
         ids[out->equality_id_count++] = (int32_t)id)
        TRY(read_count(json_array_get(array, out->equality_id_count), "equality-ids", INT32_MAX,
                       &id, error));
    return ICEPIN_OK;
}

static icepin_status read_list(const PortableReader *reader, const json_t *numbers, bool by_value,
                               DeleteList *out, icepin_error *error) {
    const ContentFile **files;
    TRY(ARENA_NEW(reader->arena, files, json_array_size(numbers), error));
    *out = (DeleteList){files, json_array_size(numbers)};
    for (uint64_t i = 0, number; i < out->count; i++) {
        TRY(read_count(json_array_get(numbers, i), "deletes", reader->delete_file_count, &number,
                       error));
        files[i] = &reader->delete_files[number];
    }
    return by_value && out->count > 0 ? delete_history_make(out, reader->arena, error) : ICEPIN_OK;
}

static icepin_status read_shared_lists(PortableReader *reader, const json_t *json,
                                       icepin_error *error) {
    json_t *lists;
    TRY(json_optional_array(json, "equality-lists", &lists, error));
    reader->shared_list_count = json_array_size(lists);
    TRY(ARENA_NEW(reader->arena, reader->shared_lists, reader->shared_list_count, error));
    for (size_t i = 0; i < reader->shared_list_count; i++)
        TRY(read_list(reader, json_array_get(lists, i), true, &reader->shared_lists[i], error));
    return ICEPIN_OK;
}

static icepin_status read_list_end(const PortableReader *reader, const json_t *json,
                                   DeleteList *out, icepin_error *error) {
    uint64_t number, last;
    TRY(check_members(json, "a list of deletes", (const char *[]){"list", "last", NULL}, error));
    TRY(read_count(json_member(json, "list"), "list", reader->shared_list_count, &number, error));
    DeleteList whole = reader->shared_lists[number];
    TRY(read_count(json_member(json, "last"), "last", whole.count + 1, &last, error));
    *out = delete_list_after(whole, whole.count - last);
    return ICEPIN_OK;
}

static icepin_status read_deletes(const PortableReader *reader, const json_t *json, Deletes *out,
                                  icepin_error *error) {
    size_t known = 0;
    for (DeleteReach reach = 0; reach < DELETE_REACH_COUNT; reach++) {
        const json_t *list = json_member(json, portable_reaches[reach]);
        bool by_value = reach >= DELETES_PARTITION_EQUALITY,
             is_shared = by_value && json_is_object(list);
        TRY(is_shared ? read_list_end(reader, list, &out->lists[reach], error)
                      : read_list(reader, list, by_value, &out->lists[reach], error));
        out->count += out->lists[reach].count;
        known += is_shared || json_is_array(list);
    }
    bool is_sound = json_is_object(json) && known == json_object_size(json) &&
                    (out->count == 0 || reader->spec->metadata);
    return is_sound ? ICEPIN_OK : bad("deletes", error);
}

/* A table's constants go by field ID, and may be for a column that it has dropped. */
static icepin_status find_constant_column(const PortableReader *reader, const json_t *json,
                                          PartitionField *field, const Field **out,
                                          icepin_error *error) {
    const ScanSpec *spec = reader->spec;
    *field = (PartitionField){.source_id = FIELD_ID_NONE, .transform.kind = TRANSFORM_IDENTITY};
    if (!spec->metadata) {
        TRY(json_need_text(json, "column", reader->arena, &field->name, error));
        *out = field_child(spec->schema, field->name);
        return *out ? ICEPIN_OK : bad("constants", error);
    }
    TRY(json_need_int32(json, "field-id", &field->source_id, error));
    *out = field_find_id(spec->schema, field->source_id, NULL);
    if (!*out)
        *out = metadata_find_field(spec->metadata, field->source_id, NULL, NULL);
    return field->source_id >= 0 && field->source_id < FIELD_ID_POS ? ICEPIN_OK
                                                                    : bad("constants", error);
}

static icepin_status read_constant(const PortableReader *reader, const json_t *json,
                                   PartitionField *field, Type *type, Value *value,
                                   icepin_error *error) {
    const char *name;
    const Field *column;
    TRY(find_constant_column(reader, json, field, &column, error));
    TRY(json_need_text(json, "type", reader->arena, &name, error));
    if (!json_object_get(json, "value") || !type_parse(name, type) || type_is_nested(*type) ||
        (column && !type_equal(column->type, *type)))
        return bad("constants", error);
    return value_from_json(*type, json_object_get(json, "value"), reader->arena, value, error);
}

/* The constants become a spec of identity partitions. */
static icepin_status read_constants(const PortableReader *reader, const json_t *json,
                                    ContentFile *file, icepin_error *error) {
    json_t *array;
    PartitionSpec *spec;
    Type *types;
    Value *values;
    TRY(json_need_array(json, "constants", &array, error));
    TRY(ARENA_NEW(reader->arena, spec, 1, error));
    spec->field_count = json_array_size(array);
    TRY(ARENA_NEW(reader->arena, spec->fields, spec->field_count, error));
    TRY(ARENA_NEW(reader->arena, types, spec->field_count, error));
    TRY(ARENA_NEW(reader->arena, values, spec->field_count, error));
    for (size_t i = 0; i < spec->field_count; i++)
        TRY(read_constant(reader, json_array_get(array, i), &spec->fields[i], &types[i], &values[i],
                          error));
    file->spec = spec;
    file->partition_types = types;
    file->partition = values;
    return ICEPIN_OK;
}

static icepin_status read_split(const json_t *json, Arena *arena, Split *out, icepin_error *error) {
    json_t *rows;
    RowRange *ranges;
    TRY(read_size(json, "stored-bytes", &out->content.stored_bytes, error));
    TRY(read_size(json, "decoded-bytes", &out->content.decoded_bytes, error));
    TRY(read_size(json, "row-groups", &out->row_groups, error));
    TRY(json_need_array(json, "rows", &rows, error));
    TRY(ARENA_NEW(arena, ranges, json_array_size(rows), error));
    out->content.rows = (RowRanges){ranges, json_array_size(rows)};
    out->content.is_divisible = out->task->file->format == CONTENT_PARQUET;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        TRY(read_count(json_array_get(json_array_get(rows, i), 1), "rows", INT64_MAX,
                       &ranges[i].end, error));
        TRY(read_count(json_array_get(json_array_get(rows, i), 0), "rows", ranges[i].end,
                       &ranges[i].start, error));
        if (i > 0 && ranges[i].start < ranges[i - 1].end)
            return bad("rows", error);
    }
    return json_array_size(rows) > 0 ? ICEPIN_OK : bad("rows", error);
}

static icepin_status read_fingerprint(const json_t *task, Fingerprint *out, icepin_error *error) {
    const json_t *json = json_member(task, "fingerprint");
    int64_t version, columns, checksum;
    if (json_member(task, "indexed-size"))
        TRY(read_size(task, "indexed-size", &out->size, error));
    if (!json)
        return ICEPIN_OK;
    TRY(json_need_integer(json, "version", &version, error));
    TRY(json_need_integer(json, "columns", &columns, error));
    TRY(json_need_integer(json, "checksum", &checksum, error));
    *out = (Fingerprint){out->size, (uint64_t)version, (uint64_t)columns, (uint32_t)checksum};
    return ICEPIN_OK;
}

static icepin_status read_task(const PortableReader *reader, const json_t *json, Splits *splits,
                               icepin_error *error) {
    Task *task;
    ContentFile *file;
    json_t *array;
    TRY(ARENA_NEW(reader->arena, task, 1, error));
    TRY(ARENA_NEW(reader->arena, file, 1, error));
    *task = (Task){.file = file, .is_indexed = json_is_true(json_member(json, "indexed"))};
    TRY(read_file(json, reader->arena, file, error));
    TRY(read_constants(reader, json, file, error));
    TRY(read_fingerprint(json, &task->indexed, error));
    if (!reader->spec->metadata) {
        uint64_t number;
        TRY(read_count(json_member(json, "mapping"), "mapping", reader->mapping_count, &number,
                       error));
        task->mapping = reader->mappings[number];
    }
    TRY(read_deletes(reader, json_member(json, "deletes"), &task->deletes, error));
    TRY(json_need_array(json, "splits", &array, error));
    for (size_t i = 0; i < json_array_size(array); i++) {
        Split *split = &splits->items[splits->count++];
        *split = (Split){.task = task, .starts_file = i == 0};
        TRY(read_split(json_array_get(array, i), reader->arena, split, error));
        if (i == 0)
            task->indexed_rows = split->content.rows;
        else if (split->content.rows.ranges->start <
                 split[-1].content.rows.ranges[split[-1].content.rows.count - 1].end)
            return bad("rows", error);
    }
    return ICEPIN_OK;
}

static icepin_status read_mappings(PortableReader *reader, const json_t *json,
                                   icepin_error *error) {
    json_t *mappings;
    TRY(json_need_array(json, "mappings", &mappings, error));
    reader->mapping_count = json_array_size(mappings);
    TRY(ARENA_NEW(reader->arena, reader->mappings, reader->mapping_count, error));
    for (size_t i = 0; i < reader->mapping_count; i++)
        TRY(mapping_keep(json_array_get(mappings, i), reader->arena, &reader->mappings[i], error));
    return ICEPIN_OK;
}

static icepin_status read_tasks(PortableReader *reader, const json_t *json, Splits *out,
                                icepin_error *error) {
    json_t *deletes, *tasks;
    TRY(json_need_array(json, "delete-files", &deletes, error));
    reader->delete_file_count = json_array_size(deletes);
    TRY(ARENA_NEW(reader->arena, reader->delete_files, reader->delete_file_count, error));
    for (size_t i = 0; i < reader->delete_file_count; i++)
        TRY(read_delete_file(json_array_get(deletes, i), reader->arena, &reader->delete_files[i],
                             error));
    TRY(read_shared_lists(reader, json, error));
    TRY(read_mappings(reader, json, error));
    TRY(json_need_array(json, "tasks", &tasks, error));
    size_t split_count = 0;
    for (size_t i = 0; i < json_array_size(tasks); i++)
        split_count += json_array_size(json_member(json_array_get(tasks, i), "splits"));
    TRY(ARENA_NEW(reader->arena, out->items, split_count, error));
    for (size_t i = 0; i < json_array_size(tasks); i++)
        TRY(read_task(reader, json_array_get(tasks, i), out, error));
    return ICEPIN_OK;
}

static icepin_status read_column(const json_t *json, const Field *schema, Arena *arena, Column *out,
                                 icepin_error *error) {
    if (json_is_string(json)) {
        *out = strcmp(json_string_value(json), file_column.field.name) == 0 ? file_column
                                                                            : position_column;
        return strcmp(json_string_value(json), out->field.name) == 0 ? ICEPIN_OK
                                                                     : bad("columns", error);
    }
    FieldPath path = {.depth = json_array_size(json)};
    if (path.depth == 0 || path.depth > FIELD_MOST_DEPTH)
        return bad("columns", error);
    const Field *field = schema;
    for (uint64_t i = 0, step; i < path.depth; i++) {
        TRY(read_count(json_array_get(json, i), "columns",
                       field->type.kind == TYPE_STRUCT ? field->child_count : 0, &step, error));
        path.steps[i] = (uint32_t)step;
        field = &field->children[step];
    }
    return column_at(schema, &path, arena, out, error);
}

static icepin_status read_table(const json_t *json, const Field *schema, Arena *arena,
                                const TableMetadata **out, icepin_error *error) {
    TableMetadata *metadata;
    json_t *schemas;
    TRY(check_members(json, "the table", (const char *[]){"schemas", "name-mapping", NULL}, error));
    TRY(ARENA_NEW(arena, metadata, 1, error));
    TRY(json_need_array(json, "schemas", &schemas, error));
    metadata->schema_count = json_array_size(schemas);
    TRY(ARENA_NEW(arena, metadata->schemas, metadata->schema_count + 1, error));
    for (size_t i = 0; i < metadata->schema_count; i++) {
        TRY(json_need_int32(json_array_get(schemas, i), "schema-id", &metadata->schemas[i].id,
                            error));
        TRY(schema_from_json(json_array_get(schemas, i), arena, &metadata->schemas[i].root, error));
    }
    metadata->schemas[metadata->schema_count] = (TableSchema){SCHEMA_ID_NONE, *schema};
    metadata->current_schema = &metadata->schemas[metadata->schema_count];
    *out = metadata;
    if (!json_member(json, "name-mapping"))
        return ICEPIN_OK;
    icepin_property *mapping;
    TRY(ARENA_NEW(arena, mapping, 1, error));
    metadata->properties = mapping;
    metadata->property_count = 1;
    mapping->key = NAME_MAPPING_PROPERTY;
    TRY(json_need_text(json, "name-mapping", arena, &mapping->value, error));
    return name_mapping_parse(slice_of(metadata->properties->value), arena, &metadata->name_mapping,
                              error);
}

static icepin_status read_spec(const json_t *json, const Limits *limits, Arena *arena,
                               ScanSpec *out, icepin_error *error) {
    Field *schema;
    Column *columns;
    json_t *array;
    const char *filter = NULL;
    TRY(ARENA_NEW(arena, schema, 1, error));
    TRY(schema_from_json(json_member(json, "schema"), arena, schema, error));
    TRY(field_check_limits(schema, limits, error));
    TRY(json_need_array(json, "columns", &array, error));
    TRY(ARENA_NEW(arena, columns, json_array_size(array), error));
    *out = (ScanSpec){.schema = schema, .columns = {columns, json_array_size(array)}};
    for (size_t i = 0; i < out->columns.count; i++)
        TRY(read_column(json_array_get(array, i), schema, arena, &columns[i], error));
    size_t repeat;
    TRY(columns_find_repeat(out->columns, schema, arena, &repeat, error));
    if (repeat < out->columns.count)
        return bad("columns", error);
    if (json_member(json, "filter"))
        TRY(json_need_text(json, "filter", arena, &filter, error));
    TRY(filter_bind(schema, filter, NULL, limits, arena, &out->filter, error));
    const json_t *table = json_member(json, "table");
    return table ? read_table(table, schema, arena, &out->metadata, error) : ICEPIN_OK;
}

static icepin_status read_partition(const json_t *json, const Limits *limits, Arena *arena,
                                    PortablePartition *out, icepin_error *error) {
    static const char *const members[] = {"icepin-partition-version",
                                          "schema",
                                          "columns",
                                          "filter",
                                          "limit",
                                          "string-views",
                                          "table",
                                          "delete-files",
                                          "equality-lists",
                                          "mappings",
                                          "tasks",
                                          NULL};
    int64_t version;
    TRY(json_need_integer(json, "icepin-partition-version", &version, error));
    if (version != PORTABLE_VERSION)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "version %" PRId64 " is not supported; this icepin reads version %d", version,
                    PORTABLE_VERSION);
    TRY(check_members(json, "the partition", members, error));
    if (json_member(json, "limit"))
        TRY(read_count(json_member(json, "limit"), "limit", INT64_MAX + UINT64_C(1), &out->limit,
                       error));
    const json_t *views = json_member(json, "string-views");
    if (views && !json_is_boolean(views))
        return bad("string-views", error);
    out->string_views = json_is_true(views);
    TRY(read_spec(json, limits, arena, &out->spec, error));
    return read_tasks(&(PortableReader){arena, &out->spec}, json, &out->splits, error);
}

icepin_status portable_read(Slice text, const Limits *limits, Arena *arena, PortablePartition *out,
                            icepin_error *error) {
    json_auto_t *json = NULL;
    *out = (PortablePartition){.limit = UINT64_MAX};
    icepin_status status = json_parse(text, &json, error);
    if (status == ICEPIN_OK)
        status = read_partition(json, limits, arena, out, error);
    return error_in(status, "the partition's JSON", error);
}
