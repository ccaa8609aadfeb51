/* The public handle, which moves from state to state. */
#include "table/table.h"

#include "base/hash.h"
#include "catalog/entry.h"
#include "column/arrow_export.h"
#include "storage/settings.h"
#include "storage/vended.h"

struct icepin_table {
    icepin_context *context;
    Arena arena;
    const char *source;
    icepin_table_options options; /* With copies of what they point to. */
    TextRules text_rules;
    pthread_mutex_t mutex;
    TableState *state;
};

icepin_context *table_context(const icepin_table *table) {
    return table->context;
}

TableState *table_state_of(icepin_table *table) {
    LOCK_SCOPE(&table->mutex);
    TableState *state = table->state;
    state->references++;
    return state;
}

icepin_status table_state_open(const icepin_table *table, TableState **out, icepin_error *error) {
    if (table->text_rules.options.descriptor && table->state)
        return FAIL(error, ICEPIN_UNSUPPORTED, "%s was read to its end, and cannot be read again",
                    table->source);
    return table_state_of_source(table->context, table->source, &table->options, &table->text_rules,
                                 out, error);
}

icepin_status table_state_open_current(const icepin_table *table, TableState **out,
                                       icepin_error *error) {
    icepin_table_options options = table->options;
    options.snapshot_id = NULL;
    options.ref = options.as_of = NULL;
    return table_state_of_source(table->context, table->source, &options, &table->text_rules, out,
                                 error);
}

icepin_status table_state_on(const icepin_table *table, const char *location,
                             const json_t *metadata, TableState **out, icepin_error *error) {
    icepin_entry entry = {sizeof entry, .format = ICEPIN_FORMAT_ICEBERG, .location = location};
    return table_state_of_entry(table->source, &entry, metadata, &table->options, out, error);
}

static icepin_status keep_text_options(icepin_table *table, icepin_error *error) {
    icepin_text_options text;
    TRY(options_copy(&text, sizeof text, table->options.text, error));
    table->options.text = NULL;
    SCOPED(table_state_release)
    TableState *target = text.target ? table_state_of(text.target) : NULL;
    return text_rules_make(&text, target ? target->schema : NULL, &table->arena, &table->text_rules,
                           error);
}

static icepin_status keep_arguments(icepin_table *table, const char *source, icepin_error *error) {
    icepin_table_options *options = &table->options;
    icepin_path_mapping *mappings;
    if (!source || !*source)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "no table is named");
    if (!!options->snapshot_id + !!options->ref + !!options->as_of > 1)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "choose only one of a snapshot ID, a branch or tag, and a time");
    if (options->schema_resolution > ICEPIN_SCHEMA_UNION_BY_NAME)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the option `schema_resolution` is not an icepin_schema_resolution");
    if (options->is_name && !options->catalog)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a table's name needs a catalog");
    if (options->metadata_json && !options->metadata_location)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a table's metadata needs the location of its file");
    TRY(arena_text(&table->arena, source, &table->source, error));
    TRY(arena_text(&table->arena, options->metadata_location, &options->metadata_location, error));
    TRY(arena_text(&table->arena, options->metadata_json, &options->metadata_json, error));
    TRY(arena_text(&table->arena, options->ref, &options->ref, error));
    TRY(arena_text(&table->arena, options->as_of, &options->as_of, error));
    TRY(arena_text(&table->arena, options->index_root, &options->index_root, error));
    TRY(path_mappings_copy(options->path_map, options->path_map_count, &table->arena, &mappings,
                           error));
    options->path_map = mappings;
    TRY(keep_text_options(table, error));
    const int64_t *id = options->snapshot_id;
    return id ? ARENA_COPY(&table->arena, options->snapshot_id, id, 1, error) : ICEPIN_OK;
}

icepin_status icepin_table_open(icepin_context *context, const char *source,
                                const icepin_table_options *options, icepin_table **out,
                                icepin_error *error) {
    icepin_table_options chosen;
    icepin_table *table;
    *out = NULL;
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    TRY(MEMORY_NEW(&context->allocator, table, 1, error));
    *table = (icepin_table){.context = context_retain(context),
                            .arena.allocator = &context->allocator,
                            .options = chosen,
                            .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (chosen.catalog)
        catalog_retain(chosen.catalog);
    icepin_status status;
    TRY_OR_DONE(keep_arguments(table, source, error));
    TRY_OR_DONE(table_state_open(table, &table->state, error));
    if (chosen.catalog && chosen.metadata_location) { /* From now on it tells what is current. */
        table->options.metadata_location = NULL;
        table->options.is_name = true;
    }
    *out = table;
    table = NULL;
done:
    icepin_table_close(table);
    return status;
}

icepin_status icepin_table_refresh(icepin_table *table, icepin_error *error) {
    TableState *fresh;
    TRY(table_state_open(table, &fresh, error));
    pthread_mutex_lock(&table->mutex);
    TableState *old = table->state;
    table->state = fresh;
    pthread_mutex_unlock(&table->mutex);
    table_state_release(&old);
    return ICEPIN_OK;
}

icepin_status icepin_table_schema(icepin_table *table, struct ArrowSchema *out,
                                  icepin_error *error) {
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    return arrow_export_schema(table->context, state->schema, out, error);
}

bool icepin_table_snapshot_id(icepin_table *table, int64_t *out) {
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    if (state->snapshot)
        *out = state->snapshot->id;
    return state->snapshot != NULL;
}

const char *icepin_table_metadata_location(icepin_table *table) {
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    return state->metadata_location;
}

const char *icepin_table_uuid(icepin_table *table) {
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    return state->metadata ? state->metadata->uuid : NULL;
}

const char *icepin_table_name(icepin_table *table) {
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    return state->catalog ? state->name : NULL;
}

const char *icepin_table_inferred_types(icepin_table *table) {
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    return state->plain.inferred_types;
}

/* Those for the table's folder come first, and then the catalog's list of prefixes. */
static icepin_status list_storage_settings(const TableState *state, const icepin_catalog *catalog,
                                           Arena *arena, icepin_property_callback callback,
                                           void *callback_state, icepin_error *error) {
    icepin_entry entry = {0};
    if (state->catalog && path_object(state->folder, &(ObjectPath){0}))
        TRY(entry_find(state->catalog, state->indexes.table_name, arena, &entry, error));
    Properties handed_out = {(icepin_property *)entry.properties, entry.property_count}, merged,
               lists[] = {state->context->properties,
                          catalog ? catalog_properties(catalog) : (Properties){0},
                          {0}};
    icepin_property prefixes = {VENDED_SETTING, properties_find(handed_out, VENDED_SETTING)};
    VendedList vended;
    const char *inside = "";
    TRY(vended_parse(handed_out, arena, &vended, error));
    if (vended.count > 0)
        TRY(path_join(arena, state->folder, "", &inside, error));
    TRY(vended_choose(handed_out, vended, inside, arena, &lists[2], error));
    TRY(storage_settings_merge(lists, COUNT_OF(lists), arena, &merged, error));
    for (size_t i = 0; i < merged.count; i++)
        TRY(callback(callback_state, &merged.items[i], error));
    return prefixes.value ? callback(callback_state, &prefixes, error) : ICEPIN_OK;
}

icepin_status icepin_table_storage_settings(icepin_table *table, icepin_property_callback callback,
                                            void *state, icepin_error *error) {
    SCOPED(table_state_release) TableState *present = table_state_of(table);
    SCOPED(arena_free) Arena arena = {.allocator = &table->context->allocator};
    return list_storage_settings(present, table->options.catalog, &arena, callback, state, error);
}

icepin_status icepin_table_import_stamp(icepin_table *table, uint64_t *out, icepin_error *error) {
    SCOPED(table_state_release) TableState *present = table_state_of(table);
    SCOPED(arena_free) Arena arena = {.allocator = &table->context->allocator};
    FilePlan plan = {0};
    *out = 0;
    if (present->metadata && present->metadata->name_mapping)
        TRY(table_plan(present, (Io){table->context}, &(Filter){0}, (Columns){0}, &arena, &plan,
                       error));
    for (size_t i = 0; i < plan.count; i++) {
        const uint64_t *version = &plan.tasks[i].file->version;
        *out = hash_bytes((Slice){(const uint8_t *)version, sizeof *version}, *out);
    }
    return ICEPIN_OK;
}

void icepin_table_close(icepin_table *table) {
    if (!table)
        return;
    icepin_context *context = table->context;
    table_state_release(&table->state);
    icepin_catalog_close(table->options.catalog);
    arena_free(&table->arena);
    memory_release(&context->allocator, table);
    icepin_context_close(context);
}
