#include "import/recheck.h"

#include "column/field_finder.h"
#include "import/inspect.h"
#include "scan/borrowed.h"

typedef struct Recheck {
    icepin_context *context;
    const TableMetadata *metadata;
    Arena arena;
    Interner paths; /* Of the files that are newer than their import. */
    Buffer fields;  /* const Field *: those that a manifest may have metrics of. */
    Buffer files;   /* ContentFile: the entry for each path, with those metrics. */
} Recheck;

static void put_fields(const Field *parent, Buffer *out) {
    for (size_t i = 0; i < parent->child_count; i++) {
        const Field *field = &parent->children[i];
        if (field->type.alias != ALIAS_NONE)
            continue;
        if (field->type.kind == TYPE_STRUCT)
            put_fields(field, out);
        else if (type_class(field->type) != CLASS_NONE)
            buffer_put(out, (const void *)&field, sizeof(const Field *));
    }
}

static icepin_status keep_entry(void *state, const ContentFile *file, icepin_error *error) {
    Recheck *recheck = state;
    ContentFile *kept = BUFFER_ITEMS(&recheck->files, ContentFile);
    size_t number;
    if (!interner_find(&recheck->paths, slice_of(file->path), &number) || kept[number].path)
        return ICEPIN_OK;
    return content_file_keep(file, &recheck->arena, &kept[number], error);
}

static bool counts_agree(int64_t recorded, int64_t seen) {
    return recorded == COUNT_UNKNOWN || recorded == seen;
}

/* Bounds of text and bytes may have been cut short, and those of floats have either zero. */
static bool bounds_agree(Type type, ColumnStats recorded, ColumnStats seen) {
    if (recorded.lower.is_null || recorded.upper.is_null)
        return true;
    if (seen.lower.is_null || seen.upper.is_null)
        return false;
    if (type_class(type) == CLASS_REAL)
        return recorded.lower.real == seen.lower.real && recorded.upper.real == seen.upper.real;
    if (type_is_variable(type))
        return slice_starts_with(seen.lower.bytes, recorded.lower.bytes) &&
               value_compare(type, seen.upper, recorded.upper) <= 0;
    return value_compare(type, seen.lower, recorded.lower) == 0 &&
           value_compare(type, seen.upper, recorded.upper) == 0;
}

/* `stored` may be NULL. */
static bool column_agrees(const ParquetFooter *footer, const Inspection *inspection,
                          const Field *stored, Type type, ColumnStats recorded) {
    if (!stored || stored->type.kind == TYPE_UNKNOWN || type_is_nested(stored->type))
        return recorded.lower.is_null && recorded.null_count == recorded.value_count;
    ColumnStats seen = cast_stats(cast_between(stored->type, type), stored->type, type,
                                  inspection->stats[parquet_column_of(footer, stored)]);
    return counts_agree(recorded.null_count, seen.null_count) &&
           (type_class(type) != CLASS_REAL || counts_agree(recorded.nan_count, seen.nan_count)) &&
           bounds_agree(type, recorded, seen);
}

static icepin_status compare_file(const Recheck *recheck, const ContentFile *entry, Source *source,
                                  Arena *arena, icepin_error *error) {
    const ParquetFooter *footer = source->parquet.footer;
    Field schema = footer->schema.root;
    FieldFinder finder = {&schema, arena};
    Inspection inspection;
    if (!schema_has_ids(&schema) && recheck->metadata->name_mapping)
        TRY(name_mapping_apply(recheck->metadata->name_mapping, &footer->schema.root, arena,
                               &schema, error));
    TRY(import_inspect(source, arena, &inspection, error));
    bool agrees = footer->row_count == (uint64_t)entry->record_count;
    for (size_t i = 0; agrees && i < entry->stats_count; i++) {
        const Field *field = entry->stats_fields[i], *stored = field_finder_id(&finder, field->id);
        agrees = column_agrees(footer, &inspection,
                               stored ? stored : field_find_id(&schema, field->id, NULL),
                               field->type, entry->stats[i]);
    }
    return agrees ? ICEPIN_OK
                  : FAIL(error, ICEPIN_CONFLICT,
                         "%s has changed since it was imported, though not in size, and the "
                         "table's metrics of it are now false; put it back, or drop the table and "
                         "import anew",
                         entry->path);
}

static icepin_status recheck_file(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Recheck *recheck = state;
    const ContentFile *entry = &BUFFER_ITEMS(&recheck->files, ContentFile)[item];
    SCOPED(arena_free) Arena arena = {.allocator = recheck->arena.allocator};
    SCOPED(source_close) Source source = {0};
    TRY(source_open(&source, (Io){recheck->context, NULL, true, .files_change = true},
                    entry->location, CONTENT_PARQUET, error));
    return compare_file(recheck, entry, &source, &arena, error);
}

static icepin_status run(Recheck *recheck, const LoadedTable *table, ContentFile *const *entries,
                         size_t count, icepin_error *error) {
    const TableMetadata *metadata = recheck->metadata;
    ManifestScope scope = {{recheck->context, .is_thorough = true}, metadata};
    TRY(borrowed_look_at(&scope, metadata->current_snapshot, entries, count, error));
    for (size_t i = 0; i < count; i++) {
        if (!entries[i]->is_rewritten)
            continue;
        TRY(interner_add(&recheck->paths, slice_of(entries[i]->path), &(size_t){0}, error));
        TRY(buffer_append(&recheck->files, &(ContentFile){0}, sizeof(ContentFile), error));
    }
    if (recheck->paths.count == 0)
        return ICEPIN_OK;
    put_fields(&metadata->current_schema->root, &recheck->fields);
    TRY(buffer_status(&recheck->fields, error));
    TRY(import_history_visit(recheck->context, table, BUFFER_ITEMS(&recheck->fields, const Field *),
                             BUFFER_COUNT(&recheck->fields, const Field *), keep_entry, recheck,
                             error));
    return pool_for_each(&recheck->context->pool, recheck->paths.count, recheck_file, recheck,
                         error);
}

icepin_status import_recheck(icepin_context *context, const LoadedTable *table,
                             ContentFile *const *entries, size_t count, icepin_error *error) {
    const Allocator *allocator = &context->allocator;
    Recheck recheck = {context,
                       &table->metadata,
                       .arena.allocator = allocator,
                       .paths = interner_make(allocator),
                       .fields.allocator = allocator,
                       .files.allocator = allocator};
    icepin_status status = run(&recheck, table, entries, count, error);
    buffer_free(&recheck.files);
    buffer_free(&recheck.fields);
    interner_free(&recheck.paths);
    arena_free(&recheck.arena);
    return status;
}
