/* From a name, a path or given metadata to the state of a table. */
#include "table/table.h"

#include <strings.h>

#include "base/hash.h"
#include "catalog/entry.h"
#include "column/parse.h"
#include "iceberg/locate.h"
#include "iceberg/snapshot.h"

static bool has_unquoted_slash(const char *source) {
    for (bool is_quoted = false; *source; source++) {
        is_quoted ^= *source == '"';
        if (*source == '/' && !is_quoted)
            return true;
    }
    return false;
}

static bool could_be_name(const char *source) {
    return !has_unquoted_slash(source) && strchr(source, '.') && source[0] != '.';
}

icepin_status path_mappings_copy(const icepin_path_mapping *mappings, size_t count, Arena *arena,
                                 icepin_path_mapping **out, icepin_error *error) {
    TRY(ARENA_NEW(arena, *out, count + 1, error));
    for (size_t i = 0; i < count; i++) {
        if (!mappings || !mappings[i].from || !mappings[i].to || !*mappings[i].from ||
            !*mappings[i].to)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "a path mapping needs both a prefix and its replacement");
        TRY(arena_text(arena, mappings[i].from, &(*out)[i].from, error));
        TRY(arena_text(arena, mappings[i].to, &(*out)[i].to, error));
    }
    return ICEPIN_OK;
}

static icepin_status parse_time(const char *text, Arena *arena, int64_t *milliseconds,
                                icepin_error *error) {
    Type micros = {.kind = TYPE_TIMESTAMP, .unit = UNIT_MICROS, .utc = true}, millis = micros;
    Value value;
    millis.unit = UNIT_MILLIS;
    if (value_parse((Type){TYPE_INT64}, slice_of(text), arena, &value, NULL) != ICEPIN_OK) {
        TRY(error_in(value_parse(micros, slice_of(text), arena, &value, error),
                     "the time to read the table as of", error));
        cast_value(CAST_COARSEN_TIME, micros, millis, &value);
    }
    *milliseconds = value.integer;
    return ICEPIN_OK;
}

static icepin_status choose_snapshot(TableState *state, const icepin_table_options *options,
                                     icepin_error *error) {
    SnapshotChoice choice = snapshot_choose_current(state->metadata);
    int64_t time;
    if (options->snapshot_id)
        TRY(snapshot_choose_id(state->metadata, *options->snapshot_id, &choice, error));
    if (options->ref)
        TRY(snapshot_choose_ref(state->metadata, options->ref, &choice, error));
    if (options->as_of) {
        TRY(parse_time(options->as_of, &state->arena, &time, error));
        TRY(snapshot_choose_time(state->metadata, time, &choice, error));
    }
    state->is_current = !options->snapshot_id && !options->ref && !options->as_of;
    TRY(arena_text(&state->arena, options->ref, &state->ref, error));
    state->snapshot = choice.snapshot;
    state->schema = &choice.schema->root;
    return ICEPIN_OK;
}

static icepin_status find_indexes(TableState *state, const icepin_table_options *options,
                                  icepin_error *error) {
    const char *uuid = state->metadata->uuid, *root = options->index_root;
    state->indexes.io.context = state->context;
    if (!uuid_is_plain(uuid))
        return ICEPIN_OK;
    if (!root && options->catalog)
        root = catalog_property(options->catalog, ICEPIN_INDEX_ROOT_PROPERTY);
    if (!root || !*root)
        TRY(path_join(&state->arena, state->folder, USUAL_INDEX_ROOT, &root, error));
    TRY(path_absolute(&state->arena, root, &root, error));
    state->indexes.table_uuid = uuid;
    return path_join(&state->arena, root, uuid, &state->indexes.folder, error);
}

/* `folder` is where a table that was opened by path lies, and otherwise NULL. */
static icepin_status adopt_metadata(TableState *state, const TableMetadata *metadata,
                                    const char *folder, const icepin_table_options *options,
                                    icepin_error *error) {
    icepin_path_mapping *mappings;
    TRY(ARENA_COPY(&state->arena, state->metadata, metadata, 1, error));
    TRY(path_mappings_copy(options->path_map, options->path_map_count, &state->arena, &mappings,
                           error));
    state->is_confined = options->is_confined;
    state->path_map = state->callers_map = (PathMap){mappings, options->path_map_count};
    if (!folder)
        TRY(table_adopt_copy(state, &folder, error));
    if (folder) {
        TRY(path_absolute(&state->arena, folder, &state->folder, error));
        mappings[state->path_map.count++] =
            (icepin_path_mapping){metadata->location, state->folder};
    } else {
        TRY(path_map_apply(state->path_map, metadata->location, &state->arena, &state->folder,
                           error));
    }
    TRY(error_in(choose_snapshot(state, options, error), state->name, error));
    TRY(error_in(field_check_limits(state->schema, &state->context->limits, error), state->name,
                 error));
    return find_indexes(state, options, error);
}

static icepin_status adopt_catalog(TableState *state, icepin_catalog *catalog,
                                   icepin_error *error) {
    state->catalog = catalog_retain(catalog);
    state->indexes.catalog = catalog->backend.list_indexes ? catalog : NULL;
    return name_parse(state->name, &state->arena, &state->indexes.table_name, error);
}

static icepin_status adopt_location(TableState *state, const icepin_entry *entry,
                                    const icepin_table_options *options, icepin_error *error) {
    const char *location = entry->location ? entry->location : state->name;
    TRY(adopt_catalog(state, options->catalog, error));
    TRY(entry_check_table(state->indexes.table_name, entry, error));
    TRY(path_map_apply((PathMap){options->path_map, options->path_map_count}, location,
                       &state->arena, &location, error));
    return arena_text(&state->arena, location, &state->metadata_location, error);
}

static icepin_status adopt_entry(TableState *state, const icepin_entry *entry, const json_t *json,
                                 const icepin_table_options *options, icepin_error *error) {
    TableMetadata metadata;
    TRY(adopt_location(state, entry, options, error));
    TRY(error_in(metadata_from_json(json, &state->arena, &metadata, error),
                 state->metadata_location, error));
    return adopt_metadata(state, &metadata, NULL, options, error);
}

static icepin_status adopt_text(TableState *state, const icepin_entry *entry, Slice text,
                                const icepin_table_options *options, icepin_error *error) {
    TRY(adopt_location(state, entry, options, error));
    TRY(metadata_pin(state->context, state->metadata_location, text, &state->metadata_pin, error));
    return adopt_metadata(state, cache_value(state->metadata_pin), NULL, options, error);
}

/* `is_path` says that a file has this name. What can only be a path or a glob, since the catalog
 * refuses it as a name, is ICEPIN_NO_SUCH_TABLE. */
static icepin_status open_by_name(TableState *state, bool is_path,
                                  const icepin_table_options *options, icepin_error *error) {
    const char *source = state->name;
    bool is_last_resort = options->is_name || (!is_path && !glob_is_pattern(source));
    SCOPED(arena_free) Arena scratch = {.allocator = state->arena.allocator};
    PathMap map = {options->path_map, options->path_map_count};
    icepin_name name;
    icepin_entry entry = {0};
    SCOPED(metadata_text_free) MetadataText text = {0};
    icepin_status status = name_parse(source, &scratch, &name, error);
    if (status == ICEPIN_OK)
        status = entry_load_text(options->catalog, name, map, &scratch, &entry, &text, error);
    if (entry.format && is_path)
        status = FAIL(error, ICEPIN_INVALID_ARGUMENT,
                      "'%s' is both a table in the catalog and a path; write ./%s for the path, "
                      "or run from another folder for the table",
                      source, source);
    else if (status == ICEPIN_INVALID_ARGUMENT && !entry.format && !is_last_resort)
        status = ICEPIN_NO_SUCH_TABLE;
    else if (status == ICEPIN_NO_SUCH_TABLE && is_last_resort && !options->is_name)
        entry_suggest(options->catalog, name, error);
    else if (status == ICEPIN_OK)
        status = adopt_text(state, &entry, text.content, options, error);
    return status;
}

typedef enum PathKind { PATH_FILE, PATH_FOLDER, PATH_GLOB } PathKind;

static icepin_status open_plain_files(TableState *state, PathKind kind,
                                      const icepin_table_options *options,
                                      const TextRules *text_rules, icepin_error *error) {
    Io io = {state->context};
    Paths paths = {&state->name, 1};
    ManagedTable managed = {0};
    if (kind != PATH_FILE)
        TRY(managed_table_find_files(io, state->name, kind == PATH_GLOB, &state->arena, &paths,
                                     &managed, error));
    if (paths.count == 0)
        return FAIL(
            error, ICEPIN_NO_SUCH_TABLE,
            kind == PATH_GLOB
                ? "no file matches '%s'"
                : "%s is not an Iceberg table, and holds no Parquet files, CSV or JSON Lines",
            state->name);
    if (options->snapshot_id || options->ref || options->as_of)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "%s is not an Iceberg table, and has no snapshots to choose from", state->name);
    state->schema = &state->plain.schema;
    PlainRequest request = {paths, kind != PATH_FILE, options->schema_resolution, text_rules};
    TRY(plain_files_open(io, &request, &state->arena, &state->plain, error));
    state->plain.managed = managed;
    return ICEPIN_OK;
}

static icepin_status open_by_path(TableState *state, bool is_folder,
                                  const icepin_table_options *options, const TextRules *text_rules,
                                  icepin_error *error) {
    LocatedTable located;
    icepin_status status =
        locate_table((Io){state->context}, state->name, &state->arena, &located, error);
    if (status == ICEPIN_NO_SUCH_TABLE)
        return open_plain_files(state, is_folder ? PATH_FOLDER : PATH_FILE, options, text_rules,
                                error);
    TRY(status);
    state->metadata_location = located.metadata_path;
    return adopt_metadata(state, &located.metadata, located.folder, options, error);
}

static icepin_status open_source(TableState *state, const icepin_table_options *options,
                                 const TextRules *text_rules, icepin_error *error) {
    const char *source = state->name;
    icepin_file_info info;
    if (text_rules->options.descriptor)
        return open_plain_files(state, PATH_FILE, options, text_rules, error);
    if (options->is_name)
        return open_by_name(state, false, options, error);
    icepin_status as_path = storage_stat((Io){state->context}, source, &info, error);
    if (as_path == ICEPIN_ACCESS_DENIED && options->catalog && !has_unquoted_slash(source))
        as_path = ICEPIN_NOT_FOUND;
    if (as_path != ICEPIN_OK && as_path != ICEPIN_NOT_FOUND)
        return as_path;
    if (options->catalog && !has_unquoted_slash(source) &&
        (as_path != ICEPIN_OK || could_be_name(source))) {
        icepin_status as_name = open_by_name(state, as_path == ICEPIN_OK, options, error);
        if (as_name != ICEPIN_NO_SUCH_TABLE || (as_path != ICEPIN_OK && !glob_is_pattern(source)))
            return as_name;
    }
    if (as_path == ICEPIN_OK)
        return open_by_path(state, info.is_folder, options, text_rules, error);
    if (glob_is_pattern(source))
        return open_plain_files(state, PATH_GLOB, options, text_rules, error);
    if (!could_be_name(source))
        return FAIL(error, ICEPIN_NO_SUCH_TABLE, "there is no table or file at '%s'", source);
    return FAIL(
        error, ICEPIN_NO_SUCH_TABLE,
        "there is no table or file at '%s'; if that is a table's name, give its catalog with %s",
        source, advice(state->context->front_end, ADVICE_CATALOG));
}

/* Loading the entry also gives storage the credentials that the catalog hands out. */
static icepin_status find_current_uuid(TableState *state, PathMap map, const char **out,
                                       icepin_error *error) {
    SCOPED(arena_free) Arena scratch = {.allocator = state->arena.allocator};
    icepin_entry entry;
    json_auto_t *json = NULL;
    TRY(entry_load(state->catalog, state->indexes.table_name, map, &scratch, &entry, &json, error));
    TRY(entry_check_table(state->indexes.table_name, &entry, error));
    return arena_text(&state->arena, json_text(json, "table-uuid"), out, error);
}

static icepin_status open_given_metadata(TableState *state, const icepin_table_options *options,
                                         icepin_error *error) {
    PathMap map = {options->path_map, options->path_map_count};
    Arena *arena = &state->arena;
    const char *location, *uuid = NULL;
    TableMetadata metadata;
    if (options->catalog) {
        TRY(adopt_catalog(state, options->catalog, error));
        TRY(find_current_uuid(state, map, &uuid, error));
    }
    TRY(arena_text(arena, options->metadata_location, &location, error));
    state->metadata_location = location;
    if (options->metadata_json)
        TRY(error_in(metadata_parse(slice_of(options->metadata_json), &state->context->limits,
                                    arena, &metadata, error),
                     location, error));
    else
        TRY(metadata_read((Io){state->context}, location, arena, &metadata, error));
    if (uuid && metadata.uuid && strcasecmp(uuid, metadata.uuid) != 0)
        return FAIL(error, ICEPIN_NO_SUCH_TABLE,
                    "'%s' in the catalog is now another table, not the one that %s describes; open "
                    "it again",
                    state->name, location);
    return adopt_metadata(state, &metadata, NULL, options, error);
}

/* `*out` is the caller's even after a failure. */
static icepin_status start_state(icepin_context *context, const char *name, TableState **out,
                                 icepin_error *error) {
    TRY(MEMORY_NEW(&context->allocator, *out, 1, error));
    **out = (TableState){.references = 1,
                         .context = context_retain(context),
                         .arena.allocator = &context->allocator};
    return arena_text(&(*out)->arena, name, &(*out)->name, error);
}

static icepin_status hand_over(icepin_status status, TableState *state, TableState **out) {
    if (status == ICEPIN_OK)
        *out = state;
    else
        table_state_release(&state);
    return status;
}

icepin_status table_state_of_source(icepin_context *context, const char *source,
                                    const icepin_table_options *options,
                                    const TextRules *text_rules, TableState **out,
                                    icepin_error *error) {
    TableState *state;
    icepin_status status = start_state(context, source, &state, error);
    if (status == ICEPIN_OK)
        status = options->metadata_location ? open_given_metadata(state, options, error)
                                            : open_source(state, options, text_rules, error);
    if (status == ICEPIN_OK && text_rules->lists_overrides && !state->plain.text)
        status = FAIL(error, ICEPIN_INVALID_ARGUMENT,
                      "%s has types of its own; a list in %s is only for CSV and JSON Lines",
                      source, advice(context->front_end, ADVICE_TEXT_SCHEMA));
    return hand_over(status, state, out);
}

icepin_status table_state_retype(TableState *origin, const TextTarget *target, TableState **out,
                                 icepin_error *error) {
    TableState *state;
    icepin_status status;
    TRY_OR_DONE(start_state(origin->context, origin->name, &state, error));
    origin->references++;
    state->origin = origin;
    state->schema = &state->plain.schema;
    status = plain_files_retype(state->context, &origin->plain, target, &state->arena,
                                &state->plain, error);
done:
    return hand_over(status, state, out);
}

icepin_status table_state_of_entry(const char *name, const icepin_entry *entry,
                                   const json_t *metadata, const icepin_table_options *options,
                                   TableState **out, icepin_error *error) {
    TableState *state;
    icepin_status status = start_state(options->catalog->context, name, &state, error);
    if (status == ICEPIN_OK)
        status = adopt_entry(state, entry, metadata, options, error);
    return hand_over(status, state, out);
}

void table_state_release(TableState **reference) {
    TableState *state = *reference;
    *reference = NULL;
    if (!state || --state->references > 0)
        return;
    icepin_context *context = state->context;
    icepin_catalog_close(state->catalog);
    cache_unpin(&state->metadata_pin);
    text_source_close(state->origin ? NULL : state->plain.text);
    table_state_release(&state->origin);
    arena_free(&state->arena);
    memory_release(&context->allocator, state);
    icepin_context_close(context);
}

ManifestScope table_scope(const TableState *state, Io io) {
    return (ManifestScope){io, state->metadata, state->schema, state->path_map, state->is_confined};
}

icepin_status table_plan(const TableState *state, Io io, const Filter *filter, Columns kept,
                         Arena *arena, FilePlan *out, icepin_error *error) {
    if (!state->metadata)
        return plain_files_plan(&state->plain, filter, arena, out, error);
    ManifestScope scope = table_scope(state, io);
    TRY(plan_files(&scope, state->snapshot, filter, kept, arena, out, error));
    for (size_t i = 0; i < out->count; i++)
        TRY(source_check_readable(out->tasks[i].file, error));
    return ICEPIN_OK;
}
