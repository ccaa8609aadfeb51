/* An import is planned against one state of the table. If a rival then adds one of its files, or
 * changes the schema or the name mapping, all of it is done again. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "column/field_finder.h"
#include "iceberg/schema.h"
#include "import/file.h"
#include "import/folders.h"
#include "import/history.h"
#include "import/recheck.h"
#include "import/vanished.h"
#include "write/schema.h"
#include "write/write.h"

#define GC_PROPERTY "gc.enabled"

enum { MOST_ATTEMPTS = 100 };

typedef struct Import {
    icepin_catalog *catalog;
    const char *name;
    const icepin_import_options *options;
    const PlainFiles *plain;
    icepin_write_report report;
    bool was_overtaken;
    bool has_created; /* The table, which the catalog would not stage. */

    Arena arena;
    Arena *worker_arenas;
    LoadedTable base;
    LoadedTable extended; /* The base with the new schema. It borrows the base's JSON. */
    json_t *schema_json;
    json_t *updates;
    ImportTarget target;
    ImportHistory history;
    ImportFile *files; /* Those that are new. */
    size_t file_count;
    ContentFile **in_place; /* The entries of those that the table has, or had, where they lie. */
    size_t in_place_count;
    DataWriter writer;
} Import;

/* The columns of a new table are optional, since nothing is known of the files to come. */
static icepin_status load_or_stage(Import *import, icepin_error *error) {
    const icepin_import_options *given = import->options;
    icepin_status status =
        catalog_load_table(import->catalog, import->name, &import->arena, &import->base, error);
    if (status != ICEPIN_NO_SUCH_TABLE)
        return status;
    icepin_table_create_options options = {.location = given->location,
                                           .format_version = given->format_version,
                                           .properties = given->properties,
                                           .property_count = given->property_count};
    SchemaMaker maker = {&import->arena, NEWEST_FORMAT_VERSION, .all_optional = true};
    Field root = field_struct(import->plain->schema.children, import->plain->schema.child_count),
          schema;
    TRY(table_schema_adopt(&maker, &root, &schema, error));
    status = table_define(import->catalog, import->name, &options, &schema, import->plain, true,
                          &import->arena, &import->base, error);
    import->was_overtaken = status == ICEPIN_ALREADY_EXISTS;
    import->has_created = status == ICEPIN_OK && import->base.location;
    return status;
}

static icepin_status check_same_names(Import *import, const Field *has, const Field *other,
                                      const char *whose, icepin_error *error) {
    FieldFinder finder = {other, &import->arena};
    for (size_t i = 0; i < has->child_count; i++) {
        const Field *field = &has->children[i], *match = field_finder_name(&finder, field->name);
        if (!match)
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "the schemas differ: column '%s' is only in %s; to merge them, use %s",
                        field->name, whose,
                        advice(import->catalog->context->front_end, ADVICE_UNION_BY_NAME));
        TRY(check_same_names(import, field, match, whose, error));
    }
    return ICEPIN_OK;
}

/* A column that the table has dropped does not come back for the sake of files that it knows. */
static icepin_status unite_new_files(Import *import, Field *out, icepin_error *error) {
    bool *is_chosen;
    TRY(ARENA_NEW(&import->arena, is_chosen, import->plain->layout_count, error));
    for (size_t i = 0; i < import->file_count; i++)
        is_chosen[import->files[i].plain->layout->number] = true;
    return plain_files_unite(import->catalog->context, import->plain,
                             import->file_count > 0 ? is_chosen : NULL, &import->arena, out, error);
}

static icepin_status extend_schema(Import *import, icepin_error *error) {
    const LoadedTable *base = &import->base;
    const Field *schema = &base->metadata.current_schema->root;
    icepin_schema_resolution rule = import->options->schema_resolution;
    SchemaMaker maker = {&import->arena, base->metadata.format_version, .all_optional = true,
                         .promotes = rule == ICEPIN_SCHEMA_UNION_BY_NAME};
    Field given;
    json_t *json = import->schema_json = json_deep_copy(table_schema_json(base));
    TableSchema *extended;
    TRY(json ? ICEPIN_OK : OUT_OF_MEMORY(error));
    TRY(json_need_int32(base->json, "last-column-id", &maker.last_id, error));
    TRY(unite_new_files(import, &given, error));
    if (rule == ICEPIN_SCHEMA_STRICT) {
        TRY(check_same_names(import, &given, schema, "the files", error));
        TRY(check_same_names(import, schema, &given, "the table", error));
    } else {
        TRY(table_schema_extend(&maker, schema, &given, json, error));
    }
    TRY(ARENA_NEW(&import->arena, extended, 1, error));
    TRY(schema_from_json(json, &import->arena, &extended->root, error));
    import->extended = *base;
    import->extended.metadata.current_schema = extended;
    import->target = (ImportTarget){&extended->root, json, NULL, &import->writer};
    if (json_equal(json, table_schema_json(base)))
        return ICEPIN_OK;
    TRY(json_append(import->updates,
                    json_pack("{ss sO si}", "action", "add-schema", "schema", json,
                              "last-column-id", maker.last_id),
                    error));
    return json_append(import->updates,
                       json_pack("{ss si}", "action", "set-current-schema", "schema-id", -1),
                       error);
}

static icepin_status set_property(Import *import, const char *key, const char *value,
                                  icepin_error *error) {
    if (texts_equal(metadata_property(&import->base.metadata, key), value))
        return ICEPIN_OK;
    return json_append(import->updates,
                       json_pack("{ss s{ss}}", "action", "set-properties", "updates", key, value),
                       error);
}

static icepin_status extend_mapping(Import *import, icepin_error *error) {
    const char *text = metadata_property(&import->base.metadata, NAME_MAPPING_PROPERTY);
    TRY(name_mapping_extend(text, import->target.schema, &import->arena, &text, error));
    TRY(name_mapping_parse(slice_of(text), &import->arena, &import->target.mapping, error));
    return set_property(import, NAME_MAPPING_PROPERTY, text, error);
}

/* The table would keep the old rows of a file that was rewritten, and never get the new ones. */
static icepin_status check_unchanged(icepin_context *context, const PlainFile *plain,
                                     const char *path, ImportStamp then, icepin_error *error) {
    ImportStamp now;
    if (then.size != plain->content.size)
        return FAIL(error, ICEPIN_CONFLICT,
                    "%s has changed: it had %" PRId64
                    " bytes when it was imported, and has %" PRId64
                    " now; put it back, or drop the table and import anew",
                    path, then.size, plain->content.size);
    if (!then.has_checksum || (then.modified_ms != 0 && then.modified_ms == plain->modified_ms))
        return ICEPIN_OK;
    TRY(import_stamp_of(context, path, &now, error));
    if (now.checksum == then.checksum)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_CONFLICT,
                "%s has changed since it was imported, though not in size; put it back, or drop "
                "the table and import anew",
                path);
}

static icepin_status sort_out_file(Import *import, const PlainFile *plain, icepin_error *error) {
    const ContentFile *content = &plain->content;
    const char *path;
    TRY(storage_resolve(import->catalog->context, content->location, &import->arena, &path, error));
    if (!text_is_utf8(slice_of(path)))
        return FAIL(error, ICEPIN_UNSUPPORTED, "the path %s is not UTF-8; rename the file", path);
    KnownFile *known = import_history_find(&import->history, path);
    if (known || (known = import_history_find(&import->history, content->location))) {
        import->report.files_known++;
        if (known->entry && !known->is_copied && !known->is_there)
            import->in_place[import->in_place_count++] = known->entry;
        known->is_there = true;
        return check_unchanged(import->catalog->context, plain, path, known->stamp, error);
    }
    if (content->record_count == 0)
        return ICEPIN_OK;
    import->files[import->file_count++] = (ImportFile){plain, path};
    return import_history_add(&import->history, path, content->size, error);
}

/* A file whose rows were deleted or compacted is known only through old snapshots. Once those have
 * expired, any file that is old enough may be that one, and would bring its rows a second time. */
static icepin_status keep_tally(Import *import, icepin_error *error) {
    const TableMetadata *metadata = &import->base.metadata;
    const char *text = metadata_property(metadata, IMPORT_TALLY_PROPERTY);
    char *end;
    uint64_t count = strtoull(text ? text : "", &end, 10);
    int64_t before = *end == ',' ? strtoll(end + 1, NULL, 10) : 0, latest = before;
    bool has_forgotten = import->history.is_cut && import->history.imported < count;
    count = has_forgotten ? count : import->history.imported;
    for (const ImportFile *file = import->files; file < import->files + import->file_count;
         file++) {
        if (has_forgotten && file->plain->modified_ms <= before)
            return FAIL(
                error, ICEPIN_CONFLICT,
                "%s may have been imported before: the snapshots that recorded earlier imports "
                "have expired; name only newer files, or append this one if it is new",
                file->path);
        latest = MAX(latest, file->plain->modified_ms);
        count += file->misfit || !path_within(file->path, metadata->location);
    }
    TRY(arena_format(&import->arena, &text, error, "%" PRIu64 ",%" PRId64, count, latest));
    return set_property(import, IMPORT_TALLY_PROPERTY, text, error);
}

/* An erasure must name the originals, also when no snapshot tells of them any more. If the first
 * file of a folder is taken in place alone, only it is noted, since the folder may hold anything.
 */
static icepin_status note_folders(Import *import, bool of_copies, icepin_error *error) {
    const char *key = of_copies ? IMPORT_FOLDERS_PROPERTY : IMPORT_PLACES_PROPERTY,
               *lines = metadata_property(&import->base.metadata, key), *first = NULL;
    size_t size = 0;
    for (const ImportFile *file = import->files; file < import->files + import->file_count;
         file++) {
        if ((file->misfit != NULL) != of_copies || import_noted_above(lines, file->path))
            continue;
        if (!first)
            size = import_root_size(first = file->path);
        while (size > 0 && (first[size] != '/' || strncmp(first, file->path, size + 1) != 0))
            size--;
    }
    if (!first)
        return ICEPIN_OK;
    if (!of_copies && import->file_count == 1 && !import_noted_beside(lines, first, size))
        size = strlen(first);
    TRY(arena_format(&import->arena, &lines, error, "%s%.*s\n", lines ? lines : "", (int)size,
                     first));
    return set_property(import, key, lines, error);
}

static icepin_status check_fit(void *state, size_t item, size_t worker, icepin_error *error) {
    Import *import = state;
    TRY(context_check_cancelled(import->catalog->context, error));
    return import_file_check_fit(&import->target, &import->files[item],
                                 &import->worker_arenas[worker], error);
}

static icepin_status take_files(Import *import, icepin_error *error) {
    icepin_context *context = import->catalog->context;
    TRY(data_writer_init(&import->writer, context, &import->extended, import->target.schema,
                         error));
    TRY(ARENA_NEW(&import->arena, import->worker_arenas, context->pool.width, error));
    for (size_t i = 0; i < context->pool.width; i++)
        import->worker_arenas[i].allocator = &context->allocator;
    TRY(pool_for_each(&context->pool, import->file_count, check_fit, import, error));
    TRY(keep_tally(import, error));
    TRY(note_folders(import, true, error));
    TRY(note_folders(import, false, error));
    for (size_t i = 0; i < import->file_count; i++) {
        const ImportFile *file = &import->files[i];
        TRY(file->misfit ? import_file_rewrite(&import->target, file, error)
                         : buffer_append(&import->writer.files.finished, &file->in_place,
                                         sizeof file->in_place, error));
        context_progress(context, "importing files", i + 1, import->file_count);
    }
    return ICEPIN_OK;
}

static icepin_status check_rivals(void *state, const LoadedTable *table, const Snapshot *head,
                                  icepin_error *error) {
    const Import *import = state;
    const TableMetadata *before = &import->base.metadata, *now = &table->metadata;
    bool clashes = before->current_schema->id != now->current_schema->id ||
                   !texts_equal(metadata_property(before, NAME_MAPPING_PROPERTY),
                                metadata_property(now, NAME_MAPPING_PROPERTY)) ||
                   !texts_equal(metadata_property(before, IMPORT_FOLDERS_PROPERTY),
                                metadata_property(now, IMPORT_FOLDERS_PROPERTY)) ||
                   !texts_equal(metadata_property(before, IMPORT_PLACES_PROPERTY),
                                metadata_property(now, IMPORT_PLACES_PROPERTY));
    icepin_status status = ICEPIN_OK;
    if (!clashes && head &&
        (!before->current_snapshot || before->current_snapshot->id != head->id)) {
        ImportHistory history;
        status = import_history_read(import->catalog->context, table, &history, error);
        for (size_t i = 0; status == ICEPIN_OK && !clashes && i < import->file_count; i++)
            clashes = import_history_find(&history, import->files[i].path) != NULL;
        import_history_free(&history);
    }
    return clashes
               ? FAIL(error, ICEPIN_CONFLICT, "others keep changing the table; import again later")
               : status;
}

static void report_rewrites(Import *import) {
    for (size_t i = 0; i < import->file_count; i++) {
        const ImportFile *file = &import->files[i];
        if (!file->misfit)
            continue;
        import->report.files_rewritten++;
        context_warn(import->catalog->context, "%s was rewritten into the table: %s", file->path,
                     file->misfit);
    }
}

static icepin_status attempt(Import *import, icepin_error *error) {
    TableCommit commit = {.base = &import->base,
                          .snapshot_properties =
                              &(icepin_property){IMPORT_SNAPSHOT_PROPERTY, "true"},
                          .snapshot_property_count = 1,
                          .updates = import->updates = json_array(),
                          .check = check_rivals,
                          .check_state = import};
    TRY(import->updates ? ICEPIN_OK : OUT_OF_MEMORY(error));
    TRY(load_or_stage(import, error));
    TRY(table_commit_check(import->name, &commit, error));
    TRY(import_history_read(import->catalog->context, &import->base, &import->history, error));
    TRY(ARENA_NEW(&import->arena, import->files, import->plain->count, error));
    TRY(ARENA_NEW(&import->arena, import->in_place, import->plain->count, error));
    for (size_t i = 0; i < import->plain->count; i++)
        TRY(sort_out_file(import, &import->plain->files[i], error));
    TRY(import_recheck(import->catalog->context, &import->base, import->in_place,
                       import->in_place_count, error));
    if (import->file_count == 0 && import->base.location && !import->has_created)
        return ICEPIN_OK;
    if (!import->options->ignore_vanished)
        TRY(import_check_vanished(import->catalog->context, &import->history, import->files,
                                  import->file_count, error));
    TRY(extend_schema(import, error));
    TRY(extend_mapping(import, error));
    TRY(set_property(import, GC_PROPERTY, "false", error));
    TRY(take_files(import, error));
    icepin_status status = table_add_files(import->catalog, import->name, commit,
                                           &import->writer.files.finished, &import->report, error);
    import->was_overtaken = status == ICEPIN_CONFLICT || status == ICEPIN_ALREADY_EXISTS;
    if (status == ICEPIN_OK)
        report_rewrites(import);
    return status;
}

static void import_close(Import *import, icepin_status outcome) {
    data_writer_close(&import->writer, outcome);
    import_history_free(&import->history);
    json_decref(import->updates);
    json_decref(import->schema_json);
    loaded_table_free(&import->base);
    for (size_t i = 0; import->worker_arenas && i < import->catalog->context->pool.width; i++)
        arena_free(&import->worker_arenas[i]);
    arena_free(&import->arena);
}

static icepin_status import_files(icepin_catalog *catalog, const char *name,
                                  const PlainFiles *plain, const icepin_import_options *options,
                                  icepin_write_report *report, icepin_error *error) {
    if (plain->text)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "%s is text, and only Parquet files can stay where they lie; create the table "
                    "from its rows, or append them",
                    plain->files->content.path);
    TRY(plain_files_check_live(plain, error));
    bool has_created = false;
    for (int attempts = 1;; attempts++) {
        Import import = {catalog,
                         name,
                         options,
                         plain,
                         ICEPIN_WRITE_REPORT_INIT,
                         .arena.allocator = &catalog->context->allocator};
        icepin_status status = attempt(&import, error);
        if (status == ICEPIN_OK)
            *report = import.report;
        import_close(&import, status);
        has_created |= import.has_created;
        if (!import.was_overtaken || attempts == MOST_ATTEMPTS)
            return has_created ? table_tell_unstaged(catalog->context, name, status, error)
                               : status;
    }
}

icepin_status icepin_table_import(icepin_catalog *catalog, const char *name, const char *source,
                                  const icepin_import_options *options, icepin_write_report *report,
                                  icepin_error *error) {
    icepin_import_options ours;
    icepin_write_report outcome = ICEPIN_WRITE_REPORT_INIT;
    icepin_table_options opening = ICEPIN_TABLE_OPTIONS_INIT;
    icepin_table *files;
    TRY(options_copy(&ours, sizeof ours, options, error));
    TRY(report_check(report, error));
    if (!name || !*name)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "no table is named");
    opening.schema_resolution = ours.schema_resolution == ICEPIN_SCHEMA_FIRST_FILE_WINS
                                    ? ICEPIN_SCHEMA_UNION_BY_NAME
                                    : ours.schema_resolution;
    TRY(icepin_table_open(catalog->context, source, &opening, &files, error));
    TableState *state = table_state_of(files);
    icepin_status status =
        state->metadata
            ? FAIL(error, ICEPIN_INVALID_ARGUMENT,
                   "%s is an Iceberg table already; register it, or create a table from its rows",
                   source)
            : import_files(catalog, name, &state->plain, &ours, &outcome, error);
    report_copy(report, &outcome, sizeof outcome);
    table_state_release(&state);
    icepin_table_close(files);
    return status;
}
