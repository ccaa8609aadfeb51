#include "import/file.h"

#include "column/meaning.h"
#include "import/inspect.h"
#include "parquet/arrow_hints.h"
#include "parquet/statistics.h"
#include "scan/folder_columns.h"
#include "write/conform.h"
#include "write/schema.h"

typedef struct FitCheck {
    const ImportTarget *target;
    const ParquetFooter *footer;
    bool has_ids;
    Arena *arena;
    Arena *scratch;
    WriteDefaults defaults;
    const char *misfit; /* The first that was found. */
} FitCheck;

#define MISFIT(check, error, ...)                                                                  \
    ((check)->misfit ? ICEPIN_OK                                                                   \
                     : arena_format((check)->arena, &(check)->misfit, error, __VA_ARGS__))

/* Readers take small signed integers as ints. In other units than the table's, times are compared
 * with a row group's bounds unconverted, so that rows go missing. */
static icepin_status check_primitive(FitCheck *check, const Field *field, const Field *stored,
                                     icepin_error *error) {
    const ParquetColumn *column =
        &check->footer->schema.columns[parquet_column_of(check->footer, stored)];
    Type type = stored->type;
    if (column->unsupported)
        return FAIL(error, ICEPIN_UNSUPPORTED, "column '%s' is %s", column->name,
                    column->unsupported);
    if (column->conversion == CONVERSION_INT96)
        return MISFIT(check, error, "column '%s' is stored as INT96", column->name);
    if (column->conversion == CONVERSION_MILLISECOND_TIME)
        return MISFIT(check, error, "column '%s' is a time in milliseconds", column->name);
    if (column->is_json)
        return MISFIT(check, error, "column '%s' is marked as JSON", column->name);
    if (column->is_retyped)
        return MISFIT(check, error, "only its metadata says that column '%s' is a %s", column->name,
                      meaning_name(stored).text);
    if (type.kind == TYPE_INT8 || type.kind == TYPE_INT16)
        type.kind = TYPE_INT32;
    if (type.kind != TYPE_UNKNOWN &&
        (type_equal(type, field->type) || type_promotes(type, field->type)))
        return ICEPIN_OK;
    return MISFIT(check, error, "column '%s' is of type %s, which Iceberg does not read as %s",
                  column->name, type_name(stored->type).text, type_name(field->type).text);
}

static bool may_hold_nulls(const ParquetFooter *footer, const Field *stored) {
    if (stored->required || type_is_nested(stored->type))
        return !stored->required;
    for (size_t i = 0; i < footer->row_group_count; i++)
        if (parquet_chunk_stats(footer, i, parquet_column_of(footer, stored)).null_count != 0)
            return true;
    return false;
}

static icepin_status check_struct(FitCheck *check, const Field *field, const Field *stored,
                                  icepin_error *error);

static icepin_status check_field(FitCheck *check, const Field *field, const Field *stored,
                                 icepin_error *error) {
    TRY(meaning_check_fit(stored, field, stored->name, error));
    if (stored->id != field->id)
        return MISFIT(check, error,
                      check->has_ids
                          ? "its field ID for '%s' is not the table's"
                          : "the table's name mapping does not map '%s' to the column of that name",
                      stored->name);
    if (field->required && may_hold_nulls(check->footer, stored))
        return MISFIT(check, error, "column '%s' is required, but may hold nulls", stored->name);
    if (!type_is_nested(stored->type))
        return check_primitive(check, field, stored, error);
    if (!type_equal(stored->type, field->type))
        return MISFIT(check, error, "column '%s' is a %s", stored->name,
                      type_name(stored->type).text);
    if (field->type.kind == TYPE_STRUCT)
        return check_struct(check, field, stored, error);
    if (field->type.kind == TYPE_LIST)
        return check_field(check, field->children, stored->children, error);
    for (size_t i = 0; i < 2; i++)
        TRY(check_field(check, &field->children->children[i], &stored->children->children[i],
                        error));
    return ICEPIN_OK;
}

static icepin_status check_struct(FitCheck *check, const Field *field, const Field *stored,
                                  icepin_error *error) {
    FieldFinder in_table = {field, check->scratch}, in_file = {stored, check->scratch};
    for (size_t i = 0; i < stored->child_count; i++) {
        const Field *child = &stored->children[i],
                    *match = field_finder_match(&in_table, &in_file, child->name);
        if (field_finder_name(&in_file, child->name) != child)
            TRY(MISFIT(check, error, "it has column '%s' twice", child->name));
        TRY(match ? check_field(check, match, child, error)
                  : MISFIT(check, error, "column '%s' is not in the table", child->name));
    }
    for (size_t i = 0; i < field->child_count; i++) {
        const Field *child = &field->children[i];
        if (!field_finder_name(&in_file, child->name) &&
            (child->required || child->initial_default ||
             conform_write_default(check->defaults, child->id)))
            TRY(MISFIT(check, error, "it lacks column '%s', which must have a value", child->name));
    }
    return ICEPIN_OK;
}

/* Java has no codec for Brotli. PyArrow restores the Arrow types that a file notes for itself. */
static icepin_status check_storage(FitCheck *check, icepin_error *error) {
    const ParquetFooter *footer = check->footer;
    for (size_t i = 0; i < footer->row_group_count; i++)
        for (size_t j = 0; j < footer->schema.column_count; j++)
            if (footer->row_groups[i].chunks[j].compression == COMPRESSION_BROTLI)
                return MISFIT(check, error, "it is compressed with Brotli");
    const char *type;
    TRY(arrow_hints_find_foreign(footer, check->arena->allocator, &type, error));
    return type ? MISFIT(check, error, "its Arrow schema has %s", type) : ICEPIN_OK;
}

static icepin_status check_place(FitCheck *check, const PlainFile *plain, icepin_error *error) {
    const Field *schema = check->target->schema;
    if (check->target->writer->files.spec->field_count > 0)
        return MISFIT(check, error, "the table is partitioned");
    for (size_t i = 0; strchr(plain->content.path, '=') && i < schema->child_count; i++) {
        const char *name = schema->children[i].name;
        if (folder_column_is_given(plain->content.path, name) &&
            !folder_column_in(&plain->layout->schema, name))
            return MISFIT(check, error, "column '%s' is only in the name of its folder", name);
    }
    return ICEPIN_OK;
}

static icepin_status check_open_file(const ImportTarget *target, ImportFile *file, Source *source,
                                     Arena *scratch, Arena *arena, icepin_error *error) {
    const ParquetFile *parquet = &source->parquet;
    Inspection inspection = {0};
    const DataFiles *files = &target->writer->files;
    Field stored = parquet->footer->schema.root;
    FitCheck check = {target, parquet->footer, schema_has_ids(&stored), arena, scratch};
    if (parquet->input.size != (uint64_t)file->plain->content.size)
        return FAIL(error, ICEPIN_IO_ERROR, "it is changing; import it once it is complete");
    if (!check.has_ids)
        TRY(name_mapping_apply(target->mapping, &parquet->footer->schema.root, scratch, &stored,
                               error));
    TRY(conform_list_defaults(target->schema_json, scratch, &check.defaults, error));
    TRY(check_place(&check, file->plain, error));
    TRY(check_struct(&check, target->schema, &stored, error));
    TRY(check_storage(&check, error));
    if (!check.misfit)
        TRY(import_inspect(source, scratch, &inspection, error));
    if (inspection.misfit)
        TRY(MISFIT(&check, error, "%s", inspection.misfit));
    file->misfit = check.misfit;
    file->in_place = (NewFile){.path = file->path, .spec_id = files->spec->id};
    return file->misfit ? ICEPIN_OK
                        : metrics_measure_seen(&files->metrics, parquet, &stored, inspection.stats,
                                               arena, &file->in_place, error);
}

icepin_status import_file_check_fit(const ImportTarget *target, ImportFile *file, Arena *arena,
                                    icepin_error *error) {
    Io io = {target->writer->files.context, NULL, true};
    SCOPED(arena_free) Arena scratch = {.allocator = arena->allocator};
    SCOPED(source_close) Source source = {0};
    if (strpbrk(file->path, "#?") && path_object(file->path, &(ObjectPath){0})) {
        file->misfit = "its path has a # or a ?, at which other readers would cut it off";
        return ICEPIN_OK;
    }
    TRY(source_open(&source, io, file->path, CONTENT_PARQUET, error));
    return error_in(check_open_file(target, file, &source, &scratch, arena, error), file->path,
                    error);
}
