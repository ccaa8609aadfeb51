/* Opening plain files. */
#include "scan/plain.h"

#include "base/hash.h"
#include "base/json.h"
#include "parquet/statistics.h"
#include "scan/folder_columns.h"
#include "scan/reconcile.h"
#include "storage/path.h"

typedef struct FooterWorker {
    Arena arena;
    Buffer signature;
    FileLayout *last; /* Neighbouring files mostly have one layout. */
} FooterWorker;

typedef struct FooterReader {
    Io io;
    Paths paths;
    PlainFiles *files;
    FooterWorker *workers;
    const TypedText *texts; /* For each file, or NULL for Parquet. */
    FileLayout **layout_of; /* For each file. */
    atomic_size_t opened;

    pthread_mutex_t mutex; /* Guards the rest. */
    Interner signatures;
    Buffer layouts; /* A pointer for each signature. */
} FooterReader;

static icepin_status add_layout(FooterReader *reader, FooterWorker *worker, const Field *schema,
                                icepin_error *error) {
    size_t number;
    TRY(buffer_reserve(&reader->layouts, sizeof(FileLayout *), error));
    if (!interner_find(&reader->signatures, buffer_slice(&worker->signature), &number)) {
        FileLayout *layout;
        TRY(ARENA_NEW(&worker->arena, layout, 1, error));
        TRY(field_copy(schema, &worker->arena, &layout->schema, error));
        TRY(interner_add(&reader->signatures, buffer_slice(&worker->signature), &number, error));
        buffer_put(&reader->layouts, &layout, sizeof layout);
    }
    worker->last = BUFFER_ITEMS(&reader->layouts, FileLayout *)[number];
    return ICEPIN_OK;
}

static icepin_status find_layout(FooterReader *reader, FooterWorker *worker, const Field *schema,
                                 icepin_error *error) {
    if (worker->last && field_equal(&worker->last->schema, schema))
        return ICEPIN_OK;
    buffer_clear(&worker->signature);
    field_put_signature(schema, &worker->signature);
    TRY(buffer_status(&worker->signature, error));
    LOCK_SCOPE(&reader->mutex);
    return add_layout(reader, worker, schema, error);
}

/* Nodes are numbered depth first, so the last field that is reached has the highest. */
static size_t count_nodes(const Field *field) {
    return field->child_count ? count_nodes(&field->children[field->child_count - 1])
                              : field->source + 1;
}

static icepin_status collect_stats(const ParquetFooter *footer, const Field *field, Arena *arena,
                                   ColumnStats *all, icepin_error *error) {
    ColumnStats *stats = &all[field->source];
    *stats = UNKNOWN_STATS;
    for (size_t i = 0; field->type.kind == TYPE_STRUCT && i < field->child_count; i++)
        TRY(collect_stats(footer, &field->children[i], arena, all, error));
    if (type_is_nested(field->type))
        return ICEPIN_OK;
    *stats = STATS_OF_NOTHING;
    for (size_t i = 0; i < footer->row_group_count; i++)
        stats_unite(field->type, stats,
                    parquet_chunk_stats(footer, i, parquet_column_of(footer, field)));
    TRY(value_keep(field->type, &stats->lower, arena, error));
    return value_keep(field->type, &stats->upper, arena, error);
}

/* An index of times or of texts is data, even without a name. So is one of several levels. */
static icepin_status find_row_numbers(const ParquetFooter *footer, bool *out, icepin_error *error) {
    const Field *field = field_child(&footer->schema.root, PANDAS_INDEX_COLUMN);
    json_auto_t *json = NULL;
    if (!field || !type_is_integer(field->type) || field->meaning)
        return ICEPIN_OK;
    icepin_status status = json_parse(parquet_property(footer, "pandas"), &json, error);
    if (status != ICEPIN_OK)
        return status == ICEPIN_OUT_OF_MEMORY ? status : ICEPIN_OK;
    const json_t *levels = json_member(json, "index_columns");
    const char *name = json_string_value(json_array_get(levels, 0));
    *out = json_array_size(levels) == 1 && name && strcmp(name, field->name) == 0;
    return ICEPIN_OK;
}

static icepin_status suggest_text(const FooterReader *reader, const char *path,
                                  icepin_status status, icepin_error *error) {
    if (status != ICEPIN_CORRUPT || !error || text_ends_with(path, ".parquet"))
        return status;
    if (reader->paths.count > 1 && text_format_of_path(path) != ICEPIN_INPUT_DETECT)
        return FAIL(error, status,
                    "%s; files are read as text only if all are, so choose them with a glob",
                    error->message);
    return FAIL(error, status, "%s; if it is CSV or JSON Lines, say so with %s", error->message,
                advice(reader->io.context->front_end, ADVICE_TEXT_FORMAT));
}

static icepin_status read_footer(void *state, size_t item, size_t worker_number,
                                 icepin_error *error) {
    FooterReader *reader = state;
    FooterWorker *worker = &reader->workers[worker_number];
    PlainFile *file = &reader->files->files[item];
    const char *path = reader->paths.items[item], *location;
    SCOPED(parquet_file_close) ParquetFile parquet = {0};
    TRY(context_check_cancelled(reader->io.context, error));
    TRY(path_absolute(&worker->arena, path, &location, error));
    TRY(suggest_text(reader, path, parquet_file_open(reader->io, location, &parquet, error),
                     error));
    const ParquetFooter *footer = parquet.footer;
    file->content = (ContentFile){.format = CONTENT_PARQUET,
                                  .path = path,
                                  .location = location,
                                  .size = (int64_t)parquet.input.size,
                                  .record_count = (int64_t)footer->row_count};
    file->modified_ms = parquet.input.modified_ms;
    TRY(find_row_numbers(footer, &file->has_row_numbers, error));
    TRY(find_layout(reader, worker, &footer->schema.root, error));
    file->layout = reader->layout_of[item] = worker->last;
    TRY(ARENA_NEW(&worker->arena, file->stats, count_nodes(&footer->schema.root), error));
    TRY(collect_stats(footer, &footer->schema.root, &worker->arena, file->stats, error));
    context_progress(reader->io.context, "reading footers", ++reader->opened, reader->paths.count);
    return ICEPIN_OK;
}

static icepin_status adopt_text(void *state, size_t item, size_t worker_number,
                                icepin_error *error) {
    FooterReader *reader = state;
    FooterWorker *worker = &reader->workers[worker_number];
    const TypedText *text = &reader->texts[item];
    TRY(find_layout(reader, worker, &text->schema, error));
    reader->layout_of[item] = worker->last;
    reader->files->files[item] = (PlainFile){{.format = CONTENT_TEXT,
                                              .path = text->file->path,
                                              .location = text->file->location,
                                              .size = (int64_t)text->file->size,
                                              .record_count = (int64_t)text->file->row_count},
                                             text->file->modified_ms,
                                             text->has_row_numbers,
                                             worker->last,
                                             .text = text};
    return ICEPIN_OK;
}

/* Numbers the layouts by their first files, whichever thread came upon them first. */
static icepin_status order_layouts(const FooterReader *reader, Arena *arena, icepin_error *error) {
    PlainFiles *files = reader->files;
    TRY(ARENA_NEW(arena, files->layouts, reader->signatures.count, error));
    for (size_t i = 0; i < files->count; i++) {
        FileLayout *layout = reader->layout_of[i];
        if (!layout->first_path) {
            layout->first_path = files->files[i].content.path;
            layout->number = files->layout_count;
            files->layouts[files->layout_count++] = layout;
        }
    }
    return ICEPIN_OK;
}

static icepin_status read_footers(Io io, Paths paths, const TypedText *texts, Arena *arena,
                                  PlainFiles *out, icepin_error *error) {
    Pool *pool = storage_pool(io.context, texts ? "" : paths.items[0]);
    FooterReader reader = {.io = {io.context, io.counters, true, .files_change = true},
                           .paths = paths,
                           .files = out,
                           .texts = texts,
                           .mutex = PTHREAD_MUTEX_INITIALIZER,
                           .signatures = interner_make(arena->allocator),
                           .layouts.allocator = arena->allocator};
    TRY(ARENA_NEW(arena, out->files, paths.count, error));
    TRY(ARENA_NEW(arena, reader.layout_of, paths.count, error));
    TRY(ARENA_NEW(arena, reader.workers, pool->width, error));
    for (size_t i = 0; i < pool->width; i++)
        reader.workers[i].arena.allocator = reader.workers[i].signature.allocator =
            arena->allocator;
    icepin_status status =
        pool_for_each(pool, paths.count, texts ? adopt_text : read_footer, &reader, error);
    if (status == ICEPIN_OK)
        status = order_layouts(&reader, arena, error);
    for (size_t i = 0; i < pool->width; i++) {
        arena_adopt(arena, &reader.workers[i].arena);
        buffer_free(&reader.workers[i].signature);
    }
    interner_free(&reader.signatures);
    buffer_free(&reader.layouts);
    return status;
}

/* A file's own column wins over its folder's name, which writers spell in many ways. */
static icepin_status partition_layout(const PlainFiles *files, FileLayout *layout, Arena *arena,
                                      icepin_error *error) {
    const Field *columns = &files->folder_columns;
    TRY(ARENA_NEW(arena, layout->spec.fields, columns->child_count, error));
    TRY(ARENA_NEW(arena, layout->partition_types, columns->child_count, error));
    for (size_t i = 0; i < columns->child_count; i++) {
        const char *name = columns->children[i].name;
        if (folder_column_in(&layout->schema, name))
            continue;
        const Field *column = folder_column_in(&files->schema, name);
        layout->partition_types[layout->spec.field_count] = column->type;
        layout->spec.fields[layout->spec.field_count++] =
            (PartitionField){column->name, FIELD_ID_NONE, FIELD_ID_NONE, {TRANSFORM_IDENTITY}};
    }
    return ICEPIN_OK;
}

static icepin_status partition_file(PlainFile *file, Arena *arena, icepin_error *error) {
    const FileLayout *layout = file->layout;
    Value *values;
    TRY(ARENA_NEW(arena, values, layout->spec.field_count, error));
    for (size_t i = 0; i < layout->spec.field_count; i++) {
        Field column = {.name = layout->spec.fields[i].name, .type = layout->partition_types[i]};
        TRY(folder_column_value(file->content.path, &column, arena, &values[i], error));
    }
    file->content.spec = &layout->spec;
    file->content.partition_types = layout->partition_types;
    file->content.partition = values;
    return ICEPIN_OK;
}

/* Writers name the parts of lists and maps as they like. Iceberg's names are the ones that survive
 * the schema's JSON, so with them a partition has the same schema wherever it runs. */
static void name_parts(Field *field) {
    if (field->type.kind == TYPE_LIST)
        field->children->name = "element";
    if (field->type.kind == TYPE_MAP) {
        field->children->name = "entries";
        field->children->children[0].name = "key";
        field->children->children[1].name = "value";
    }
    for (size_t i = 0; i < field->child_count; i++)
        name_parts(&field->children[i]);
}

static icepin_status reconcile_layouts(icepin_context *context, const PlainFiles *files,
                                       const bool *is_chosen, icepin_schema_resolution rule,
                                       Arena *arena, Field *out, icepin_error *error) {
    FileSchema *schemas;
    Field reconciled;
    size_t count = 0;
    TRY(ARENA_NEW(arena, schemas, files->layout_count, error));
    for (size_t i = 0; i < files->layout_count; i++)
        if (!is_chosen || is_chosen[i])
            schemas[count++] =
                (FileSchema){&files->layouts[i]->schema, files->layouts[i]->first_path};
    TRY(schemas_reconcile(context, schemas, count, &files->folder_columns, rule, arena, &reconciled,
                          error));
    TRY(field_copy(&reconciled, arena, out, error));
    name_parts(out);
    return ICEPIN_OK;
}

icepin_status plain_files_unite(icepin_context *context, const PlainFiles *files,
                                const bool *is_chosen, Arena *arena, Field *out,
                                icepin_error *error) {
    return reconcile_layouts(context, files, is_chosen, ICEPIN_SCHEMA_UNION_BY_NAME, arena, out,
                             error);
}

bool plain_files_is_from_folders(const PlainFiles *files, const char *name) {
    if (!folder_column_in(&files->folder_columns, name))
        return false;
    for (size_t i = 0; i < files->layout_count; i++)
        if (folder_column_in(&files->layouts[i]->schema, name))
            return false;
    return true;
}

bool plain_files_number_rows(const PlainFiles *files) {
    for (const PlainFile *file = files->files; file < files->files + files->count; file++)
        if (!file->has_row_numbers && field_child(&file->layout->schema, PANDAS_INDEX_COLUMN))
            return false;
    return true;
}

icepin_status plain_files_check_live(const PlainFiles *files, icepin_error *error) {
    return files->managed.format ? managed_table_refuse(files->managed, error) : ICEPIN_OK;
}

static icepin_status type_text(icepin_context *context, const TextTarget *target, Arena *arena,
                               PlainFiles *out, icepin_error *error) {
    const TextSource *source = out->text;
    TypedText *texts;
    TRY(ARENA_NEW(arena, texts, source->count, error));
    TRY(text_type_files(context, &source->rules, target, source->files, source->count, arena, texts,
                        &out->inferred_types, error));
    return read_footers((Io){context}, (Paths){.count = source->count}, texts, arena, out, error);
}

static icepin_status settle_schema(icepin_context *context, Arena *arena, PlainFiles *out,
                                   icepin_error *error) {
    TRY(reconcile_layouts(context, out, NULL, out->rule, arena, &out->schema, error));
    for (size_t i = 0; i < out->layout_count; i++)
        TRY(partition_layout(out, out->layouts[i], arena, error));
    for (size_t i = 0; i < out->count; i++)
        TRY(partition_file(&out->files[i], arena, error));
    return ICEPIN_OK;
}

icepin_status plain_files_open(Io io, const PlainRequest *request, Arena *arena, PlainFiles *out,
                               icepin_error *error) {
    Paths paths = request->paths;
    bool is_text;
    *out = (PlainFiles){.count = paths.count, .rule = request->rule};
    TRY(text_source_is_meant(io, paths, request->text_rules, &is_text, error));
    if (is_text)
        TRY(text_source_open(io, paths, request->text_rules, arena, &out->text, error));
    TRY(is_text ? type_text(io.context, NULL, arena, out, error)
                : read_footers(io, paths, NULL, arena, out, error));
    TRY(folder_columns_find(paths.items, request->has_folder_columns ? paths.count : 0,
                            out->rule == ICEPIN_SCHEMA_STRICT, io.context->front_end, arena,
                            &out->folder_columns, error));
    return settle_schema(io.context, arena, out, error);
}

icepin_status plain_files_retype(icepin_context *context, const PlainFiles *files,
                                 const TextTarget *target, Arena *arena, PlainFiles *out,
                                 icepin_error *error) {
    *out = (PlainFiles){.folder_columns = files->folder_columns,
                        .count = files->count,
                        .managed = files->managed,
                        .rule = ICEPIN_SCHEMA_UNION_BY_NAME,
                        .text = files->text};
    TRY(type_text(context, target, arena, out, error));
    return settle_schema(context, arena, out, error);
}

bool plain_files_blame(icepin_context *context, const PlainFiles *files, uint64_t row,
                       icepin_error *error) {
    const PlainFile *file = files->files, *end = file + files->count;
    size_t line;
    for (; file < end && row >= (uint64_t)file->content.record_count; file++)
        row -= (uint64_t)file->content.record_count;
    if (!error || file == end || !file->text ||
        text_line_of_row((Io){context, .files_change = true}, file->text, row, &line, NULL) !=
            ICEPIN_OK)
        return false;
    error_set(error, error->status, "%s: line %zu: %s", file->content.path, line, error->message);
    return true;
}
