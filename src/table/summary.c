/* What metadata tells of a table or of plain files, without reading a row. */
#include "base/properties.h"
#include "column/format.h"
#include "column/meaning.h"
#include "iceberg/snapshot_summary.h"
#include "scan/reconcile.h"
#include "table/table.h"

struct icepin_summary {
    TableState *table;
    Arena arena;
    icepin_table_info info;
};

typedef struct Summarizer {
    icepin_summary *summary;
    Buffer listed; /* Column. */
    Columns columns;
    ColumnStats *stats;
    Buffer text;
} Summarizer;

static icepin_status list_columns(Summarizer *summarizer, const Field *parent, FieldPath *path,
                                  icepin_error *error) {
    for (uint32_t i = 0; i < parent->child_count; i++) {
        const Field *field = &parent->children[i];
        Column column;
        path->steps[path->depth++] = i;
        TRY(column_at(summarizer->summary->table->schema, path, &summarizer->summary->arena,
                      &column, error));
        TRY(buffer_append(&summarizer->listed, &column, sizeof column, error));
        if (field->type.kind == TYPE_STRUCT && field->type.alias == ALIAS_NONE)
            TRY(list_columns(summarizer, field, path, error));
        path->depth--;
    }
    return ICEPIN_OK;
}

static void add_file(Summarizer *summarizer, const ContentFile *file) {
    icepin_table_info *info = &summarizer->summary->info;
    info->data_files++;
    info->rows += (uint64_t)file->record_count;
    info->bytes += (uint64_t)file->size;
}

static icepin_status add_plain_file(void *state, const PlainFile *file, const ColumnStats *stats,
                                    icepin_error *error) {
    (void)error;
    Summarizer *summarizer = state;
    add_file(summarizer, &file->content);
    for (size_t i = 0; file->content.record_count > 0 && i < summarizer->columns.count; i++)
        stats_unite(summarizer->columns.items[i].field.type, &summarizer->stats[i], stats[i]);
    return ICEPIN_OK;
}

/* Engines name columns in properties such as primary-key. */
static bool is_secret(const char *key) {
    static const char *const of_columns[] = {"primary", "sort", "partition", "merge", "upsert"};
    for (size_t i = 0; i < COUNT_OF(of_columns); i++) {
        const char *word = strcasestr(key, of_columns[i]);
        if (word && strlen(word) <= strlen(of_columns[i]) + strlen("-key"))
            return false;
    }
    return property_names_secret(key);
}

static icepin_status describe_properties(icepin_summary *summary, icepin_error *error) {
    const TableMetadata *metadata = summary->table->metadata;
    icepin_property *shown;
    TRY(ARENA_COPY(&summary->arena, shown, metadata->properties, metadata->property_count, error));
    for (size_t i = 0; i < metadata->property_count; i++)
        if (is_secret(shown[i].key))
            shown[i].value = "(hidden)";
    summary->info.properties = shown;
    summary->info.property_count = metadata->property_count;
    return ICEPIN_OK;
}

static icepin_status describe_snapshot(icepin_summary *summary, icepin_error *error) {
    const Snapshot *snapshot = summary->table->snapshot;
    icepin_table_info *info = &summary->info;
    SCOPED(buffer_free) Buffer given = {.allocator = summary->arena.allocator};
    icepin_property *shown;
    info->summary = snapshot->summary;
    info->summary_count = snapshot->summary_count;
    TRY(summary_find_given(summary->table->metadata, snapshot, &given, error));
    info->snapshot_property_count = BUFFER_COUNT(&given, GivenProperty);
    TRY(ARENA_NEW(&summary->arena, shown, info->snapshot_property_count, error));
    for (size_t i = 0; i < info->snapshot_property_count; i++)
        shown[i] = BUFFER_ITEMS(&given, GivenProperty)[i].property;
    info->snapshot_properties = shown;
    return ICEPIN_OK;
}

static icepin_status add_table_files(Summarizer *summarizer, icepin_error *error) {
    const TableState *table = summarizer->summary->table;
    icepin_table_info *info = &summarizer->summary->info;
    ManifestScope scope = table_scope(table, (Io){table->context});
    FilePlan plan;
    TRY(plan_files(&scope, table->snapshot, &(Filter){0}, summarizer->columns,
                   &summarizer->summary->arena, &plan, error));
    info->metadata_location = table->metadata_location;
    info->location = table->metadata->location;
    info->uuid = table->metadata->uuid;
    info->format_version = table->metadata->format_version;
    TRY(describe_properties(summarizer->summary, error));
    if (table->snapshot)
        TRY(describe_snapshot(summarizer->summary, error));
    info->snapshot_id = table->snapshot ? &table->snapshot->id : NULL;
    info->delete_files = plan.tally.delete_files;
    for (const Task *task = plan.tasks; task < plan.tasks + plan.count; task++) {
        const ContentFile *file = task->file;
        add_file(summarizer, file);
        for (size_t i = 0; file->record_count > 0 && i < summarizer->columns.count; i++) {
            const Field *field = &summarizer->columns.items[i].field;
            stats_unite(field->type, &summarizer->stats[i],
                        file_column_stats(file, field, file->stats[i]));
        }
    }
    return ICEPIN_OK;
}

static icepin_status keep_text(Summarizer *summarizer, const char **out, icepin_error *error) {
    Slice text = buffer_slice(&summarizer->text);
    TRY(buffer_status(&summarizer->text, error));
    buffer_clear(&summarizer->text);
    return ARENA_COPY(&summarizer->summary->arena, *out, text.data, text.size, error);
}

static icepin_status keep_bound(Summarizer *summarizer, Type type, Value bound, const char **out,
                                icepin_error *error) {
    if (bound.is_null || (type.kind == TYPE_UUID && bound.bytes.size != type_width(type)))
        return ICEPIN_OK;
    value_format(type, bound, &summarizer->text);
    return keep_text(summarizer, out, error);
}

static void put_type(const Field *field, Buffer *out) {
    const Field *parts = field->type.kind == TYPE_MAP ? field->children : field;
    meaning_put_type(field, out);
    for (size_t i = 0; field->type.alias == ALIAS_NONE && i < parts->child_count; i++) {
        buffer_put_text(out, i ? ", " : "<");
        if (field->type.kind == TYPE_STRUCT)
            buffer_put_format(out, "%s: ", parts->children[i].name);
        put_type(&parts->children[i], out);
        buffer_put_text(out, i + 1 == parts->child_count ? ">" : "");
    }
}

static icepin_status describe_columns(Summarizer *summarizer, icepin_error *error) {
    icepin_summary *summary = summarizer->summary;
    const icepin_column_info **columns;
    TRY(ARENA_NEW(&summary->arena, columns, summarizer->columns.count, error));
    summary->info.columns = columns;
    summary->info.column_count = summarizer->columns.count;
    for (size_t i = 0; i < summarizer->columns.count; i++) {
        const Field *field = &summarizer->columns.items[i].field;
        const ColumnStats *stats = &summarizer->stats[i];
        icepin_column_info *column;
        TRY(ARENA_NEW(&summary->arena, column, 1, error));
        *column = (icepin_column_info){
            .name = field->name, .required = field->required, .null_count = stats->null_count};
        columns[i] = column;
        put_type(field, &summarizer->text);
        TRY(keep_text(summarizer, &column->type, error));
        TRY(keep_bound(summarizer, field->type, stats->lower, &column->lower_bound, error));
        TRY(keep_bound(summarizer, field->type, stats->upper, &column->upper_bound, error));
    }
    return ICEPIN_OK;
}

static icepin_status describe_differences(Summarizer *summarizer, icepin_error *error) {
    icepin_summary *summary = summarizer->summary;
    const PlainFiles *files = &summary->table->plain;
    const icepin_file_difference **differing;
    const char **differences;
    TRY(ARENA_NEW(&summary->arena, differences, files->layout_count, error));
    for (size_t i = 0; i < files->layout_count; i++) {
        schema_put_differences(&files->layouts[i]->schema, &files->schema, &files->folder_columns,
                               &summarizer->text);
        TRY(keep_text(summarizer, &differences[i], error));
    }
    TRY(ARENA_NEW(&summary->arena, differing, files->count, error));
    summary->info.differing_files = differing;
    for (size_t i = 0; i < files->count; i++) {
        const PlainFile *file = &files->files[i];
        icepin_file_difference difference = {file->content.path, differences[file->layout->number]};
        if (*difference.difference)
            TRY(ARENA_COPY(&summary->arena, differing[summary->info.differing_file_count],
                           &difference, 1, error));
        summary->info.differing_file_count += *difference.difference != '\0';
    }
    return ICEPIN_OK;
}

static icepin_status summarize(Summarizer *summarizer, icepin_error *error) {
    icepin_summary *summary = summarizer->summary;
    const TableState *table = summary->table;
    TRY(list_columns(summarizer, table->schema, &(FieldPath){0}, error));
    summarizer->columns = (Columns){BUFFER_ITEMS(&summarizer->listed, Column),
                                    BUFFER_COUNT(&summarizer->listed, Column)};
    TRY(ARENA_NEW(&summary->arena, summarizer->stats, summarizer->columns.count, error));
    for (size_t i = 0; i < summarizer->columns.count; i++)
        summarizer->stats[i] = STATS_OF_NOTHING;
    if (table->metadata)
        TRY(add_table_files(summarizer, error));
    else
        TRY(plain_files_visit(&table->plain, summarizer->columns, &summary->arena, add_plain_file,
                              summarizer, error));
    TRY(describe_columns(summarizer, error));
    return describe_differences(summarizer, error);
}

icepin_status icepin_summary_open(icepin_table *table, icepin_summary **out, icepin_error *error) {
    Buffer empty = {.allocator = &table_context(table)->allocator};
    icepin_summary *summary;
    *out = NULL;
    TRY(MEMORY_NEW(empty.allocator, summary, 1, error));
    *summary = (icepin_summary){.table = table_state_of(table), .arena.allocator = empty.allocator};
    Summarizer summarizer = {.summary = summary, .listed = empty, .text = empty};
    icepin_status status = summarize(&summarizer, error);
    buffer_free(&summarizer.listed);
    buffer_free(&summarizer.text);
    if (status == ICEPIN_OK)
        *out = summary;
    else
        icepin_summary_close(summary);
    return status;
}

const icepin_table_info *icepin_summary_describe(const icepin_summary *summary) {
    return &summary->info;
}

void icepin_summary_close(icepin_summary *summary) {
    if (!summary)
        return;
    TableState *table = summary->table;
    arena_free(&summary->arena);
    memory_release(&table->context->allocator, summary);
    table_state_release(&table);
}
