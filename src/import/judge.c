#include "import/file.h"

#include "column/meaning.h"
#include "import/inspect.h"
#include "parquet/arrow_hints.h"
#include "parquet/statistics.h"
#include "scan/folder_columns.h"
#include "write/conform.h"
#include "write/schema.h"

typedef struct Judge {
    const ImportTarget *target;
    const ParquetFooter *footer;
    bool has_ids;
    Arena *arena;
    Arena *scratch;
    WriteDefaults defaults;
    const char *misfit; /* The first that was found. */
} Judge;

#define MISFIT(judge, error, ...)                                                                  \
    ((judge)->misfit ? ICEPIN_OK                                                                   \
                     : arena_format((judge)->arena, &(judge)->misfit, error, __VA_ARGS__))

/* Readers take small signed integers as ints. In other units than the table's, times are compared
 * with a row group's bounds unconverted, so that rows go missing. */
static icepin_status judge_primitive(Judge *judge, const Field *field, const Field *stored,
                                     icepin_error *error) {
    const ParquetColumn *column =
        &judge->footer->schema.columns[parquet_column_of(judge->footer, stored)];
    Type type = stored->type;
    if (column->unsupported)
        return FAIL(error, ICEPIN_UNSUPPORTED, "column '%s' is %s", column->name,
                    column->unsupported);
    if (column->conversion == CONVERSION_INT96)
        return MISFIT(judge, error, "column '%s' is stored as INT96", column->name);
    if (column->conversion == CONVERSION_MILLISECOND_TIME)
        return MISFIT(judge, error, "column '%s' is a time in milliseconds", column->name);
    if (column->is_json)
        return MISFIT(judge, error, "column '%s' is marked as JSON", column->name);
    if (column->is_retyped)
        return MISFIT(judge, error, "only its metadata says that column '%s' is a %s", column->name,
                      meaning_name(stored).text);
    if (type.kind == TYPE_INT8 || type.kind == TYPE_INT16)
        type.kind = TYPE_INT32;
    if (type.kind != TYPE_UNKNOWN &&
        (type_equal(type, field->type) || type_promotes(type, field->type)))
        return ICEPIN_OK;
    return MISFIT(judge, error, "column '%s' is of type %s, which Iceberg does not read as %s",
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

static icepin_status judge_struct(Judge *judge, const Field *field, const Field *stored,
                                  icepin_error *error);

static icepin_status judge_field(Judge *judge, const Field *field, const Field *stored,
                                 icepin_error *error) {
    TRY(meaning_check_fit(stored, field, stored->name, error));
    if (stored->id != field->id)
        return MISFIT(judge, error,
                      judge->has_ids
                          ? "its field ID for '%s' is not the table's"
                          : "the table's name mapping does not lead from '%s' to that column",
                      stored->name);
    if (field->required && may_hold_nulls(judge->footer, stored))
        return MISFIT(judge, error, "column '%s' is required, but may hold nulls", stored->name);
    if (!type_is_nested(stored->type))
        return judge_primitive(judge, field, stored, error);
    if (!type_equal(stored->type, field->type))
        return MISFIT(judge, error, "column '%s' is a %s", stored->name,
                      type_name(stored->type).text);
    if (field->type.kind == TYPE_STRUCT)
        return judge_struct(judge, field, stored, error);
    if (field->type.kind == TYPE_LIST)
        return judge_field(judge, field->children, stored->children, error);
    for (size_t i = 0; i < 2; i++)
        TRY(judge_field(judge, &field->children->children[i], &stored->children->children[i],
                        error));
    return ICEPIN_OK;
}

static icepin_status judge_struct(Judge *judge, const Field *field, const Field *stored,
                                  icepin_error *error) {
    FieldFinder in_table = {field, judge->scratch}, in_file = {stored, judge->scratch};
    for (size_t i = 0; i < stored->child_count; i++) {
        const Field *child = &stored->children[i],
                    *match = field_finder_match(&in_table, &in_file, child->name);
        if (field_finder_name(&in_file, child->name) != child)
            TRY(MISFIT(judge, error, "it has column '%s' twice", child->name));
        TRY(match ? judge_field(judge, match, child, error)
                  : MISFIT(judge, error, "column '%s' is not in the table", child->name));
    }
    for (size_t i = 0; i < field->child_count; i++) {
        const Field *child = &field->children[i];
        if (!field_finder_name(&in_file, child->name) &&
            (child->required || child->initial_default ||
             conform_write_default(judge->defaults, child->id)))
            TRY(MISFIT(judge, error, "it lacks column '%s', which must have a value", child->name));
    }
    return ICEPIN_OK;
}

/* Java has no codec for Brotli. PyArrow restores the Arrow types that a file notes for itself. */
static icepin_status judge_storage(Judge *judge, icepin_error *error) {
    const ParquetFooter *footer = judge->footer;
    for (size_t i = 0; i < footer->row_group_count; i++)
        for (size_t j = 0; j < footer->schema.column_count; j++)
            if (footer->row_groups[i].chunks[j].compression == COMPRESSION_BROTLI)
                return MISFIT(judge, error, "it is compressed with Brotli");
    const char *type;
    TRY(arrow_hints_find_foreign(footer, judge->arena->allocator, &type, error));
    return type ? MISFIT(judge, error, "its Arrow schema has %s", type) : ICEPIN_OK;
}

static icepin_status judge_place(Judge *judge, const PlainFile *plain, icepin_error *error) {
    const Field *schema = judge->target->schema;
    if (judge->target->writer->files.spec->field_count > 0)
        return MISFIT(judge, error, "the table is partitioned");
    for (size_t i = 0; strchr(plain->content.path, '=') && i < schema->child_count; i++) {
        const char *name = schema->children[i].name;
        if (folder_column_is_given(plain->content.path, name) &&
            !folder_column_in(&plain->layout->schema, name))
            return MISFIT(judge, error, "column '%s' is only in the name of its folder", name);
    }
    return ICEPIN_OK;
}

static icepin_status judge_open_file(const ImportTarget *target, ImportFile *file, Source *source,
                                     Arena *scratch, Arena *arena, icepin_error *error) {
    const ParquetFile *parquet = &source->parquet;
    Survey survey = {0};
    const DataFiles *files = &target->writer->files;
    Field stored = parquet->footer->schema.root;
    Judge judge = {target, parquet->footer, schema_has_ids(&stored), arena, scratch};
    if (parquet->input.size != (uint64_t)file->plain->content.size)
        return FAIL(error, ICEPIN_IO_ERROR, "it is changing; import it once it is complete");
    if (!judge.has_ids)
        TRY(name_mapping_apply(target->mapping, &parquet->footer->schema.root, scratch, &stored,
                               error));
    TRY(conform_list_defaults(target->schema_json, scratch, &judge.defaults, error));
    TRY(judge_place(&judge, file->plain, error));
    TRY(judge_struct(&judge, target->schema, &stored, error));
    TRY(judge_storage(&judge, error));
    if (!judge.misfit)
        TRY(import_survey(source, scratch, &survey, error));
    if (survey.misfit)
        TRY(MISFIT(&judge, error, "%s", survey.misfit));
    file->misfit = judge.misfit;
    file->in_place = (NewFile){.path = file->path, .spec_id = files->spec->id};
    return file->misfit ? ICEPIN_OK
                        : metrics_measure_seen(&files->metrics, parquet, &stored, survey.stats,
                                               arena, &file->in_place, error);
}

icepin_status import_file_judge(const ImportTarget *target, ImportFile *file, Arena *arena,
                                icepin_error *error) {
    Io io = {target->writer->files.context, NULL, true};
    Arena scratch = {.allocator = arena->allocator};
    Source source;
    TRY(source_open(&source, io, file->path, CONTENT_PARQUET, error));
    icepin_status status = judge_open_file(target, file, &source, &scratch, arena, error);
    source_close(&source);
    arena_free(&scratch);
    return error_in(status, file->path, error);
}
