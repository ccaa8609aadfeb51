#include "base/text.h"
#include "iceberg/schema.h"
#include "write/partition_by.h"
#include "write/schema.h"
#include "write/write.h"

#define VERSION_PROPERTY "format-version"

static icepin_status choose_version(const icepin_table_create_options *options, int *out,
                                    icepin_error *error) {
    *out = options->format_version;
    for (size_t i = 0; i < options->property_count; i++) {
        icepin_property property = options->properties[i];
        if (strcmp(property.key, VERSION_PROPERTY) != 0 || options->format_version != 0)
            continue;
        *out = strcmp(property.value, "2") == 0 ? 2 : strcmp(property.value, "3") == 0 ? 3 : -1;
    }
    *out = *out ? *out : 2;
    if (*out != 2 && *out != 3)
        return FAIL(error, ICEPIN_UNSUPPORTED, "tables are written in format version 2 or 3 only");
    return ICEPIN_OK;
}

static icepin_status put_properties(const icepin_table_create_options *options, json_t *properties,
                                    icepin_error *error) {
    for (size_t i = 0; i < options->property_count; i++) {
        const icepin_property *property = options->properties ? &options->properties[i] : NULL;
        if (!property || !property->key || !property->value ||
            !text_is_utf8(slice_of(property->key)) || !text_is_utf8(slice_of(property->value)))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "a table's property needs both a key and a value, in UTF-8");
        TRY(json_set(properties, property->key, json_string(property->value), error));
    }
    return ICEPIN_OK;
}

/* Each metadata file lists all snapshots, so those of a table with small commits soon outweigh its
 * rows. The ten that stay give a reader time to open the one that the catalog has just named. */
static icepin_status put_default_properties(json_t *properties, icepin_error *error) {
    static const char deletes[] = "write.metadata.delete-after-commit.enabled";
    if (json_member(properties, deletes))
        return ICEPIN_OK;
    TRY(json_set(properties, deletes, json_string("true"), error));
    return json_set_if_absent(properties, "write.metadata.previous-versions-max", json_string("10"),
                              error);
}

/* JSON goes to the catalog as it is, with its docs, defaults and identifier fields. */
static icepin_status put_schema_json(const char *text, SchemaMaker *maker, json_t *request,
                                     Field *schema, icepin_error *error) {
    json_t *json;
    TRY(json_parse(slice_of(text), &json, error));
    TRY(json_set(request, "schema", json, error));
    TRY(schema_from_json(json, maker->arena, schema, error));
    maker->is_callers_json = true;
    return table_schema_adopt(maker, schema, &(Field){0}, error);
}

static icepin_status put_schema(const Field *given, const PlainFiles *files, SchemaMaker *maker,
                                json_t *request, Field *schema, icepin_error *error) {
    Field root = field_struct(given->children, given->child_count);
    json_t *json;
    if (given->type.kind != TYPE_STRUCT)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the schema is not a struct of columns");
    if (files && maker->format_version < 3)
        TRY(table_schema_drop_nulls(&root, &files->files->layout->schema, maker->arena, error));
    TRY(table_schema_adopt(maker, &root, schema, error));
    TRY(schema_to_json(schema, maker->arena->allocator, &json, error));
    return json_set(request, "schema", json, error);
}

static icepin_status fill_request(const icepin_table_create_options *options, const Field *given,
                                  const PlainFiles *files, const Limits *limits, Arena *arena,
                                  json_t *request, icepin_error *error) {
    json_t *properties = json_member(request, "properties");
    SchemaMaker maker = {arena};
    Field schema;
    TRY(put_properties(options, properties, error));
    TRY(put_default_properties(properties, error));
    TRY(choose_version(options, &maker.format_version, error));
    TRY(json_set(properties, VERSION_PROPERTY, json_sprintf("%d", maker.format_version), error));
    if (options->schema_json)
        TRY(error_in_request(
            error_in(put_schema_json(options->schema_json, &maker, request, &schema, error),
                     "the schema", error),
            error));
    else
        TRY(put_schema(given, files, &maker, request, &schema, error));
    TRY(field_check_limits(&schema, limits, error));
    if (options->partition_by)
        TRY(partition_by_parse(options->partition_by, &schema, arena,
                               json_member(json_member(request, "partition-spec"), "fields"),
                               error));
    if (!options->location)
        return ICEPIN_OK;
    const char *location;
    TRY(path_absolute(arena, options->location, &location, error));
    if (!*options->location || !text_is_utf8(slice_of(location)))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a table's location must be a path, in UTF-8");
    return json_set(request, "location", json_string(location), error);
}

icepin_status table_define(icepin_catalog *catalog, const char *name,
                           const icepin_table_create_options *options, const Field *schema,
                           const PlainFiles *files, bool only_stage, Arena *arena, LoadedTable *out,
                           icepin_error *error) {
    json_auto_t *request = json_pack("{s{} s{si s[]} sb}", "properties", "partition-spec",
                                     "spec-id", 0, "fields", "stage-create", only_stage);
    TRY(request ? ICEPIN_OK : OUT_OF_MEMORY(error));
    TRY(fill_request(options, schema, files, &catalog->context->limits, arena, request, error));
    icepin_status status = catalog_create_table(catalog, name, request, arena, out, error);
    /* Servers that stage nothing say so in various ways. Any other refusal will come again. */
    if (!only_stage || !catalog_is_server(catalog) ||
        (status != ICEPIN_INVALID_ARGUMENT && status != ICEPIN_UNSUPPORTED))
        return status;
    TRY(json_set(request, "stage-create", json_false(), error));
    return catalog_create_table(catalog, name, request, arena, out, error);
}

icepin_status table_tell_unstaged(icepin_context *context, const char *name, icepin_status status,
                                  icepin_error *error) {
    icepin_error note;
    if (status == ICEPIN_OK)
        return ICEPIN_OK;
    error_set(&note, status,
              "%s was created first, since the catalog does not support staged creation%s", name,
              status == ICEPIN_OUTCOME_UNKNOWN
                  ? ""
                  : ", and has none of the rows: add them to it, or drop it");
    /* Nobody reads the message of a cancellation. */
    if (status == ICEPIN_CANCELLED || !error) {
        context_warn(context, "%s", note.message);
        return status;
    }
    icepin_error cause = *error;
    return FAIL(error, status, "%.1400s; %s", cause.message, note.message);
}

static icepin_status check_options(const char *name, const icepin_table_create_options *options,
                                   icepin_error *error) {
    if (!name || !*name)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "no table is named");
    if (options->schema && options->schema_json)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "give the schema in Arrow or in JSON, not both");
    if (!options->schema && !options->schema_json && !options->rows)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a table needs a schema, or rows that have one");
    return ICEPIN_OK;
}

/* Leaves `out` alone if the schema is to be that of the rows. */
static icepin_status read_given_schema(const icepin_table_create_options *options, Arena *arena,
                                       Field *out, icepin_error *error) {
    json_auto_t *json = NULL;
    if (options->schema)
        return arrow_import_schema(options->schema, arena, out, &(ArrowLayout){0}, error);
    if (!options->schema_json)
        return ICEPIN_OK;
    icepin_status status = json_parse(slice_of(options->schema_json), &json, error);
    if (status == ICEPIN_OK)
        status = schema_from_json(json, arena, out, error);
    return error_in_request(error_in(status, "the schema", error), error);
}

icepin_status icepin_table_create(icepin_catalog *catalog, const char *name,
                                  const icepin_table_create_options *options,
                                  icepin_write_report *report, icepin_error *error) {
    icepin_table_create_options ours;
    icepin_write_report outcome = ICEPIN_WRITE_REPORT_INIT;
    TRY(options_copy(&ours, sizeof ours, options, error));
    TRY(report_check(report, error));
    TRY(check_options(name, &ours, error));
    SCOPED(arena_free) Arena arena = {.allocator = &catalog->context->allocator};
    SCOPED(row_stream_close) RowStream rows = {0};
    SCOPED(loaded_table_free) LoadedTable table = {0};
    Field schema = {0};
    icepin_status status;
    TRY_OR_DONE(read_given_schema(&ours, &arena, &schema, error));
    if (ours.rows)
        TRY_OR_DONE(row_stream_open(&rows, ours.rows,
                                    &(TextTarget){schema.children ? &schema : NULL},
                                    arena.allocator, error));
    TRY_OR_DONE(table_define(catalog, name, &ours, ours.schema ? &schema : &rows.schema,
                             ours.schema ? NULL : rows.gaps.files, ours.rows != NULL, &arena,
                             &table, error));
    if (ours.rows)
        status =
            table_add_rows(catalog, name, (TableCommit){&table}, &rows, false, &outcome, error);
    if (table.location)
        status = table_tell_unstaged(catalog->context, name, status, error);
done:
    report_copy(report, &outcome, sizeof outcome);
    return status;
}
