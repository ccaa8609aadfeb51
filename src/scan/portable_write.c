#include "base/hash.h"
#include "iceberg/schema.h"
#include "scan/equality_deletes.h"
#include "scan/mapping.h"
#include "scan/portable.h"

const char *const portable_formats[] = {"parquet", "avro", "orc", "puffin"};
const char *const portable_reaches[] = {"vector", "file-positions", "partition-positions",
                                        "partition-equality", "global-equality"};

/* Longer lists of equality deletes are written once, however many tasks have their ends. */
enum { LONGEST_OWN_LIST = 8 };

typedef struct PortableWriter {
    const Allocator *allocator;
    const ScanSpec *spec;
    json_t *mappings;
    Interner layout_numbers;
    json_t *delete_files;
    Interner delete_numbers; /* Of their addresses, so that each is written once. */
    Interner history_numbers;
    Buffer shared_lists; /* For each of those, the longest DeleteList. */
    bool has_equality_deletes;
} PortableWriter;

/* These take over `value`, which is NULL if it could not be made. */

static icepin_status refuse(icepin_error *error) {
    return FAIL(error, ICEPIN_OUT_OF_MEMORY,
                "out of memory, or a path or a name in the partition is not UTF-8");
}

static icepin_status set(json_t *object, const char *name, json_t *value, icepin_error *error) {
    return json_object_set_new(object, name, value) == 0 ? ICEPIN_OK : refuse(error);
}

static icepin_status add(json_t *array, json_t *value, icepin_error *error) {
    return json_array_append_new(array, value) == 0 ? ICEPIN_OK : refuse(error);
}

/* Gives a new array that `object` owns. */
static icepin_status set_array(json_t *object, const char *name, json_t **out,
                               icepin_error *error) {
    return set(object, name, *out = json_array(), error);
}

/* Gives a new object that `array` owns. */
static icepin_status add_file(json_t *array, const ContentFile *file, json_t **out,
                              icepin_error *error) {
    TRY(source_check_readable(file, error));
    if (file->format == CONTENT_TEXT)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "%s: a scan of text cannot be handed to another process; load it into a table",
                    file->path);
    *out = json_pack("{ss ss ss sI sI}", "path", file->path, "location", file->location, "format",
                     portable_formats[file->format], "size", (json_int_t)file->size, "record-count",
                     (json_int_t)file->record_count);
    return add(array, *out, error);
}

static icepin_status add_delete_file(PortableWriter *writer, const ContentFile *file,
                                     icepin_error *error) {
    json_t *json, *ids;
    TRY(add_file(writer->delete_files, file, &json, error));
    if (file->format == CONTENT_PUFFIN) {
        TRY(set(json, "content-offset", json_integer(file->content_offset), error));
        TRY(set(json, "content-size", json_integer(file->content_size), error));
    }
    TRY(set_array(json, "equality-ids", &ids, error));
    for (size_t i = 0; i < file->equality_id_count; i++)
        TRY(add(ids, json_integer(file->equality_ids[i]), error));
    return ICEPIN_OK;
}

static icepin_status add_numbers(PortableWriter *writer, json_t *numbers, DeleteList list,
                                 icepin_error *error) {
    for (size_t i = 0, number; i < list.count; i++) {
        TRY(interner_add(&writer->delete_numbers,
                         (Slice){(const uint8_t *)&list.files[i], sizeof list.files[i]}, &number,
                         error));
        if (number == json_array_size(writer->delete_files))
            TRY(add_delete_file(writer, list.files[i], error));
        TRY(add(numbers, json_integer((json_int_t)number), error));
    }
    return ICEPIN_OK;
}

static icepin_status share_list(PortableWriter *writer, json_t *deletes, const char *name,
                                DeleteList list, icepin_error *error) {
    uintptr_t address = (uintptr_t)list.history;
    size_t number;
    TRY(interner_add(&writer->history_numbers, (Slice){(const uint8_t *)&address, sizeof address},
                     &number, error));
    if (number == BUFFER_COUNT(&writer->shared_lists, DeleteList))
        TRY(buffer_append(&writer->shared_lists, &list, sizeof list, error));
    DeleteList *longest = &BUFFER_ITEMS(&writer->shared_lists, DeleteList)[number];
    *longest = list.count > longest->count ? list : *longest;
    return set(deletes, name,
               json_pack("{sI sI}", "list", (json_int_t)number, "last", (json_int_t)list.count),
               error);
}

static icepin_status set_deletes(PortableWriter *writer, json_t *json, const Task *task,
                                 icepin_error *error) {
    json_t *deletes = json_object(), *numbers;
    TRY(set(json, "deletes", deletes, error));
    writer->has_equality_deletes = writer->has_equality_deletes || task_has_equality_deletes(task);
    for (DeleteReach reach = 0; reach < DELETE_REACH_COUNT; reach++) {
        DeleteList list = task->deletes.lists[reach];
        if (list.history && list.count > LONGEST_OWN_LIST) {
            TRY(share_list(writer, deletes, portable_reaches[reach], list, error));
        } else if (list.count > 0) {
            TRY(set_array(deletes, portable_reaches[reach], &numbers, error));
            TRY(add_numbers(writer, numbers, list, error));
        }
    }
    return ICEPIN_OK;
}

static icepin_status set_shared_lists(PortableWriter *writer, json_t *json, icepin_error *error) {
    json_t *lists = NULL, *numbers;
    for (size_t i = 0; i < BUFFER_COUNT(&writer->shared_lists, DeleteList); i++) {
        if (i == 0)
            TRY(set_array(json, "equality-lists", &lists, error));
        TRY(add(lists, numbers = json_array(), error));
        TRY(add_numbers(writer, numbers, BUFFER_ITEMS(&writer->shared_lists, DeleteList)[i],
                        error));
    }
    return ICEPIN_OK;
}

static icepin_status set_constants(const PortableWriter *writer, json_t *json,
                                   const ContentFile *file, icepin_error *error) {
    json_t *constants, *value;
    TRY(set_array(json, "constants", &constants, error));
    for (size_t i = 0; file->spec && i < file->spec->field_count; i++) {
        int32_t id = file->spec->fields[i].source_id;
        if (id != FIELD_ID_NONE ? partition_constant(file, id) != &file->partition[i]
                                : writer->spec->metadata != NULL)
            continue;
        TRY(value_to_json(file->partition_types[i], file->partition[i], writer->allocator, &value,
                          error));
        TRY(add(constants,
                json_pack("{so ss so}", id == FIELD_ID_NONE ? "column" : "field-id",
                          id == FIELD_ID_NONE ? json_string(file->spec->fields[i].name)
                                              : json_integer(id),
                          "type", type_name(file->partition_types[i]).text, "value", value),
                error));
    }
    return ICEPIN_OK;
}

static icepin_status add_mapping(const PortableWriter *writer, const Task *task,
                                 icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = writer->allocator};
    AdapterRules rules = {.by_name = true};
    const char *text = task->mapping;
    json_t *mapping;
    if (!text) {
        TRY(task_constants(task->file, &arena, &rules, error));
        TRY(mapping_text(writer->spec, &task->layout->schema, &rules, &arena, &text, error));
    }
    TRY(json_parse(slice_of(text), &mapping, error));
    return add(writer->mappings, mapping, error);
}

/* Plain files of one schema share a mapping. */
static icepin_status set_mapping(PortableWriter *writer, json_t *json, const Task *task,
                                 icepin_error *error) {
    const void *shared = task->layout ? (const void *)task->layout : task->mapping;
    size_t number;
    if (!shared)
        return ICEPIN_OK;
    TRY(interner_add(&writer->layout_numbers, (Slice){(const uint8_t *)&shared, sizeof shared},
                     &number, error));
    if (number == json_array_size(writer->mappings))
        TRY(add_mapping(writer, task, error));
    return set(json, "mapping", json_integer((json_int_t)number), error);
}

static icepin_status add_split(json_t *splits, const Split *split, icepin_error *error) {
    const GroupRows *content = &split->content;
    json_t *rows, *json = json_pack("{sI sI sI}", "stored-bytes", (json_int_t)content->stored_bytes,
                                    "decoded-bytes", (json_int_t)content->decoded_bytes,
                                    "row-groups", (json_int_t)split->row_groups);
    TRY(add(splits, json, error));
    TRY(set_array(json, "rows", &rows, error));
    for (const RowRange *range = content->rows.ranges;
         range < content->rows.ranges + content->rows.count; range++)
        TRY(add(rows, json_pack("[II]", (json_int_t)range->start, (json_int_t)range->end), error));
    return ICEPIN_OK;
}

/* JSON's integers are signed, so the bits of two of these may stand as negative numbers. */
static icepin_status set_fingerprint(json_t *json, Fingerprint known, icepin_error *error) {
    if (known.size > 0)
        TRY(set(json, "indexed-size", json_integer((json_int_t)known.size), error));
    if (known.version == 0)
        return ICEPIN_OK;
    return set(json, "fingerprint",
               json_pack("{sI sI sI}", "version", (json_int_t)known.version, "columns",
                         (json_int_t)known.columns, "checksum", (json_int_t)known.checksum),
               error);
}

static icepin_status set_tasks(PortableWriter *writer, json_t *json, Splits splits,
                               icepin_error *error) {
    json_t *tasks, *task_json, *splits_json = NULL;
    TRY(set_array(json, "delete-files", &writer->delete_files, error));
    TRY(set_array(json, "mappings", &writer->mappings, error));
    TRY(set_array(json, "tasks", &tasks, error));
    for (size_t i = 0; i < splits.count; i++) {
        const Task *task = splits.items[i].task;
        if (i == 0 || task != splits.items[i - 1].task) {
            TRY(add_file(tasks, task->file, &task_json, error));
            TRY(set(task_json, "indexed", json_boolean(task->is_indexed), error));
            TRY(set_fingerprint(task_json, task_fingerprint(task), error));
            TRY(set_constants(writer, task_json, task->file, error));
            TRY(set_mapping(writer, task_json, task, error));
            TRY(set_deletes(writer, task_json, task, error));
            TRY(set_array(task_json, "splits", &splits_json, error));
        }
        TRY(add_split(splits_json, &splits.items[i], error));
    }
    return set_shared_lists(writer, json, error);
}

static icepin_status set_columns(json_t *json, Columns columns, icepin_error *error) {
    json_t *array;
    TRY(set_array(json, "columns", &array, error));
    for (const Column *column = columns.items; column < columns.items + columns.count; column++) {
        json_t *entry = column->schema ? json_array() : json_string(column->field.name);
        TRY(add(array, entry, error));
        for (size_t i = 0; i < column->path.depth; i++)
            TRY(add(entry, json_integer(column->path.steps[i]), error));
    }
    return ICEPIN_OK;
}

static icepin_status set_filter(json_t *json, const Filter *filter, const Allocator *allocator,
                                icepin_error *error) {
    if (filter->root.kind == FILTER_TRUE)
        return ICEPIN_OK;
    SCOPED(buffer_free) Buffer text = {.allocator = allocator};
    filter_format(filter, &text);
    TRY(buffer_status(&text, error));
    return set(json, "filter", json_string(buffer_text(&text)), error);
}

/* Equality deletes may name columns that only the table's other schemas have. */
static icepin_status set_table(const PortableWriter *writer, json_t *json,
                               const TableMetadata *metadata, icepin_error *error) {
    const char *mapping = metadata_property(metadata, NAME_MAPPING_PROPERTY);
    json_t *table = json_pack(mapping ? "{ss}" : "{}", "name-mapping", mapping), *schemas, *schema;
    TRY(set(json, "table", table, error));
    TRY(set_array(table, "schemas", &schemas, error));
    for (size_t i = 0; writer->has_equality_deletes && i < metadata->schema_count; i++) {
        TRY(schema_to_json(&metadata->schemas[i].root, writer->allocator, &schema, error));
        TRY(add(schemas, schema, error));
        TRY(set(schema, "schema-id", json_integer(metadata->schemas[i].id), error));
    }
    return ICEPIN_OK;
}

icepin_status portable_write(const PortablePartition *partition, Buffer *out, icepin_error *error) {
    const ScanSpec *spec = &partition->spec;
    PortableWriter writer = {.allocator = out->allocator,
                             .spec = spec,
                             .layout_numbers = interner_make(out->allocator),
                             .delete_numbers = interner_make(out->allocator),
                             .history_numbers = interner_make(out->allocator),
                             .shared_lists.allocator = out->allocator};
    json_t *json = json_object(), *schema;
    icepin_status status;
    /* The filter says all that there is to say of a key of one column. */
    if (spec->keys && (spec->keys->columns.count > 1 ||
                       columns_find(spec->columns, &key_number_column) < spec->columns.count))
        TRY_OR_DONE(
            FAIL(error, ICEPIN_UNSUPPORTED,
                 "a scan with _key, or with keys of several columns, cannot be written as JSON"));
    TRY_OR_DONE(set(json, "icepin-partition-version", json_integer(PORTABLE_VERSION), error));
    TRY_OR_DONE(schema_to_json(spec->schema, out->allocator, &schema, error));
    TRY_OR_DONE(set(json, "schema", schema, error));
    TRY_OR_DONE(set_columns(json, spec->columns, error));
    TRY_OR_DONE(set_filter(json, &spec->filter, out->allocator, error));
    if (partition->limit <= INT64_MAX)
        TRY_OR_DONE(set(json, "limit", json_integer((json_int_t)partition->limit), error));
    if (partition->string_views)
        TRY_OR_DONE(set(json, "string-views", json_true(), error));
    TRY_OR_DONE(set_tasks(&writer, json, partition->splits, error));
    if (spec->metadata)
        TRY_OR_DONE(set_table(&writer, json, spec->metadata, error));
    status = json_write(json, JSON_COMPACT, out, error);
done:
    json_decref(json);
    interner_free(&writer.layout_numbers);
    interner_free(&writer.delete_numbers);
    interner_free(&writer.history_numbers);
    buffer_free(&writer.shared_lists);
    return status;
}
