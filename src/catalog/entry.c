#include "catalog/entry.h"

#include <stdlib.h>

#include "base/spelling.h"
#include "catalog/namespace.h"
#include "catalog/restriction.h"
#include "catalog/storage_access.h"
#include "iceberg/metadata_json.h"

enum { MOST_READS = 8, MOST_NAMESPACES_SEARCHED = 24 };

icepin_status entry_keep(void *kept, const icepin_entry *entry, icepin_error *error) {
    Arena *arena = ((KeptEntry *)kept)->arena;
    icepin_entry copy = {sizeof copy};
    Properties properties;
    TRY(arena_text(arena, entry->name, &copy.name, error));
    TRY(arena_text(arena, entry->format ? entry->format : ICEPIN_FORMAT_ICEBERG, &copy.format,
                   error));
    TRY(arena_text(arena, entry->location, &copy.location, error));
    TRY(arena_text(arena, entry->metadata_json, &copy.metadata_json, error));
    PropertyList list = property_list_make(arena);
    icepin_status status = ICEPIN_OK;
    for (size_t i = 0; status == ICEPIN_OK && i < entry->property_count; i++)
        status = property_list_add(&list, &entry->properties[i], error);
    TRY(property_list_finish(&list, status, &properties, error));
    copy.properties = properties.items;
    copy.property_count = properties.count;
    *((KeptEntry *)kept)->entry = copy;
    return ICEPIN_OK;
}

/* Java's catalogs can have tables outside any namespace, for which the REST protocol has no path.
 */
static bool can_hold_entries(const icepin_catalog *catalog, icepin_name namespace_name) {
    return namespace_name.count > 0 || !catalog_is_server(catalog);
}

icepin_status entry_find(icepin_catalog *catalog, icepin_name name, Arena *arena, icepin_entry *out,
                         icepin_error *error) {
    const icepin_backend *backend = &catalog->backend;
    icepin_status status = ICEPIN_NO_SUCH_NAMESPACE;
    *out = (icepin_entry){0};
    if (can_hold_entries(catalog, name_parent(name)))
        status =
            backend->load_entry(backend->state, name, entry_keep, &(KeptEntry){arena, out}, error);
    if (status == ICEPIN_NO_SUCH_NAMESPACE)
        return FAIL(error, ICEPIN_NO_SUCH_TABLE, "there is no table '%s' in the catalog %s",
                    NAME_TEXT(name), backend->label);
    TRY(status);
    if (!out->format || (!out->location && !out->metadata_json))
        return FAIL(error, ICEPIN_CORRUPT, "the catalog %s has no location for '%s'",
                    backend->label, NAME_TEXT(name));
    out->name = name_last(name);
    return storage_access_add(catalog, name, out, error);
}

void metadata_text_free(MetadataText *text) {
    buffer_free(&text->file);
}

static icepin_status read_text(icepin_catalog *catalog, const icepin_entry *entry, PathMap map,
                               Arena *arena, MetadataText *out, icepin_error *error) {
    if (entry->metadata_json) {
        *out = (MetadataText){slice_of(entry->metadata_json), "the table's metadata in the catalog",
                              out->file};
        return ICEPIN_OK;
    }
    out->file.allocator = &catalog->context->allocator;
    buffer_clear(&out->file);
    TRY(path_map_apply(map, entry->location, arena, &out->place, error));
    TRY(error_in(storage_read_file((Io){catalog->context}, out->place, &out->file, error),
                 out->place, error));
    out->content = buffer_slice(&out->file);
    return ICEPIN_OK;
}

/* A file that is gone may have been deleted by a commit, or a purge, since its name was read. */
static icepin_status load(icepin_catalog *catalog, icepin_name name, PathMap map, Arena *arena,
                          icepin_entry *out, MetadataText *text, icepin_error *error) {
    TRY(entry_find(catalog, name, arena, out, error));
    for (int reads = 1; entry_is_table(out); reads++) {
        const char *location = out->location;
        icepin_error failure;
        icepin_status status = read_text(catalog, out, map, arena, text, &failure);
        if (status == ICEPIN_OK)
            break;
        if (status != ICEPIN_NOT_FOUND || reads == MOST_READS)
            return error_copy(error, &failure);
        TRY(entry_find(catalog, name, arena, out, error));
        if (!location || (out->location && strcmp(out->location, location) == 0))
            return error_copy(error, &failure);
    }
    return ICEPIN_OK;
}

icepin_status entry_load_text(icepin_catalog *catalog, icepin_name name, PathMap map, Arena *arena,
                              icepin_entry *out, MetadataText *text, icepin_error *error) {
    TRY(load(catalog, name, map, arena, out, text, error));
    return entry_is_table(out) ? restriction_check(catalog, name, out, error) : ICEPIN_OK;
}

static icepin_status parse(const icepin_context *context, const icepin_entry *entry,
                           const MetadataText *text, json_t **out, icepin_error *error) {
    if (!entry_is_table(entry))
        return ICEPIN_OK;
    return error_in(
        metadata_json_parse(text->content, &context->limits, &context->allocator, out, error),
        text->place, error);
}

icepin_status entry_inspect(icepin_catalog *catalog, icepin_name name, Arena *arena,
                            icepin_entry *out, json_t **metadata, icepin_error *error) {
    SCOPED(metadata_text_free) MetadataText text = {0};
    *metadata = NULL;
    TRY(load(catalog, name, (PathMap){0}, arena, out, &text, error));
    return parse(catalog->context, out, &text, metadata, error);
}

icepin_status entry_load(icepin_catalog *catalog, icepin_name name, PathMap map, Arena *arena,
                         icepin_entry *out, json_t **metadata, icepin_error *error) {
    SCOPED(metadata_text_free) MetadataText text = {0};
    *metadata = NULL;
    TRY(entry_load_text(catalog, name, map, arena, out, &text, error));
    return parse(catalog->context, out, &text, metadata, error);
}

icepin_status entry_check_table(icepin_name name, const icepin_entry *entry, icepin_error *error) {
    if (entry_is_table(entry))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_UNSUPPORTED,
                "'%s' is a %s dataset, not an Iceberg table; icepin keeps its location, %s, but "
                "cannot read or change it",
                NAME_TEXT(name), entry->format, entry->location);
}

icepin_status entry_check_name(icepin_name name, icepin_error *error) {
    if (name.count > 1)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "the name '%s' has no namespace; write it as NAMESPACE.%s", NAME_TEXT(name),
                NAME_TEXT(name));
}

icepin_status entry_spell_metadata(icepin_entry *entry, const json_t *metadata, Arena *arena,
                                   icepin_error *error) {
    if (entry->metadata_json || !metadata)
        return ICEPIN_OK;
    return json_to_text(metadata, JSON_COMPACT, arena, &entry->metadata_json, error);
}

typedef struct CatalogEntries {
    icepin_entry *items;
    size_t count;
} CatalogEntries;

typedef struct EntryList {
    Arena *arena;
    Buffer items;
} EntryList;

static icepin_status add_to_list(void *state, const icepin_entry *entry, icepin_error *error) {
    EntryList *list = state;
    icepin_entry copy;
    TRY(entry_keep(&(KeptEntry){list->arena, &copy}, entry, error));
    copy.metadata_json = NULL;
    return buffer_append(&list->items, &copy, sizeof copy, error);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const icepin_entry *)a)->name, ((const icepin_entry *)b)->name);
}

static icepin_status list_entries(icepin_catalog *catalog, icepin_name namespace_name, Arena *arena,
                                  CatalogEntries *out, icepin_error *error) {
    const icepin_backend *backend = &catalog->backend;
    EntryList list = {arena, {.allocator = arena->allocator}};
    *out = (CatalogEntries){0};
    if (!can_hold_entries(catalog, namespace_name))
        return ICEPIN_OK;
    icepin_status status =
        backend->list_entries(backend->state, namespace_name, add_to_list, &list, error);
    size_t count = BUFFER_COUNT(&list.items, icepin_entry);
    if (status == ICEPIN_OK)
        status = ARENA_COPY(arena, out->items, list.items.data, count, error);
    buffer_free(&list.items);
    TRY(status);
    out->count = sort_unique(out->items, count, sizeof *out->items, compare_names);
    return ICEPIN_OK;
}

typedef struct EntryWalk {
    icepin_catalog *catalog;
    Arena *arena;
    EntryVisitor visit;
    void *state;
    Buffer namespaces; /* icepin_name: all that were met, of which the later are still to visit. */
} EntryWalk;

/* Some servers refuse to list below the one level that they have. */
static icepin_status unless_out_of_sight(icepin_status status) {
    bool is_out_of_sight = status == ICEPIN_NO_SUCH_NAMESPACE || status == ICEPIN_ACCESS_DENIED ||
                           status == ICEPIN_UNSUPPORTED || status == ICEPIN_INVALID_ARGUMENT;
    return is_out_of_sight ? ICEPIN_OK : status;
}

static icepin_status visit_namespace(EntryWalk *walk, icepin_name here, icepin_error *error) {
    CatalogEntries entries;
    Properties children;
    icepin_name name;
    TRY(context_check_cancelled(walk->catalog->context, error));
    TRY(unless_out_of_sight(list_entries(walk->catalog, here, walk->arena, &entries, error)));
    for (size_t i = 0; i < entries.count; i++) {
        TRY(name_child(here, entries.items[i].name, walk->arena, &name, error));
        TRY(walk->visit(walk->state, name, &entries.items[i], error));
    }
    TRY(unless_out_of_sight(
        namespace_children(walk->catalog, here, walk->arena, &children, error)));
    for (size_t i = 0; i < children.count; i++) {
        TRY(name_child(here, children.items[i].key, walk->arena, &name, error));
        TRY(buffer_append(&walk->namespaces, &name, sizeof name, error));
    }
    return ICEPIN_OK;
}

icepin_status entry_visit_all(icepin_catalog *catalog, icepin_name start, size_t most_namespaces,
                              Arena *arena, EntryVisitor visit, void *state, icepin_error *error) {
    EntryWalk walk = {catalog, arena, visit, state, {.allocator = arena->allocator}};
    icepin_status status = buffer_append(&walk.namespaces, &start, sizeof start, error);
    for (size_t i = 0; status == ICEPIN_OK &&
                       i < MIN(most_namespaces, BUFFER_COUNT(&walk.namespaces, icepin_name));
         i++)
        status = visit_namespace(&walk, BUFFER_ITEMS(&walk.namespaces, icepin_name)[i], error);
    buffer_free(&walk.namespaces);
    return status;
}

typedef struct NameGuess {
    Arena arena;
    icepin_name typed;
    Suggestion near;
    const char *namesake; /* In another namespace. */
} NameGuess;

static icepin_status consider(void *state, icepin_name name, const icepin_entry *entry,
                              icepin_error *error) {
    NameGuess *guess = state;
    const char *text;
    TRY(arena_text(&guess->arena, NAME_TEXT(name), &text, error));
    if (strcmp(entry->name, name_last(guess->typed)) == 0 && guess->typed.count == 1)
        guess->namesake = text;
    else
        suggestion_consider(&guess->near, text);
    return ICEPIN_OK;
}

void entry_suggest(icepin_catalog *catalog, icepin_name name, icepin_error *error) {
    if (!error)
        return;
    NameText typed = name_text(name);
    NameGuess guess = {catalog_scratch(catalog), name, {.typed = typed.text}};
    icepin_error cause = *error;
    icepin_status status =
        entry_visit_all(catalog, name_parent(name), 1, &guess.arena, consider, &guess, error);
    if (status == ICEPIN_OK && !guess.near.best)
        status = entry_visit_all(catalog, (icepin_name){0}, MOST_NAMESPACES_SEARCHED, &guess.arena,
                                 consider, &guess, error);
    const char *meant = guess.namesake ? guess.namesake : guess.near.best;
    *error = cause;
    if (status == ICEPIN_OK && meant)
        error_set(error, cause.status, "%s; did you mean '%s'?", cause.message, meant);
    arena_free(&guess.arena);
}

icepin_status icepin_catalog_list_tables(icepin_catalog *catalog, const char *namespace_name,
                                         icepin_entry_callback callback, void *state,
                                         icepin_error *error) {
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    icepin_name parsed;
    CatalogEntries entries;
    TRY(name_parse_parent(namespace_name, &arena, &parsed, error));
    TRY(list_entries(catalog, parsed, &arena, &entries, error));
    for (size_t i = 0; callback && i < entries.count; i++)
        TRY(callback(state, &entries.items[i], error));
    return ICEPIN_OK;
}

static icepin_status give_table(icepin_catalog *catalog, const char *name, bool takes_restricted,
                                icepin_entry_callback callback, void *state, icepin_error *error) {
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    icepin_name parsed;
    icepin_entry entry;
    json_auto_t *metadata = NULL;
    TRY(name_parse(name, &arena, &parsed, error));
    TRY(takes_restricted
            ? entry_inspect(catalog, parsed, &arena, &entry, &metadata, error)
            : entry_load(catalog, parsed, (PathMap){0}, &arena, &entry, &metadata, error));
    TRY(entry_spell_metadata(&entry, metadata, &arena, error));
    return callback ? callback(state, &entry, error) : ICEPIN_OK;
}

icepin_status icepin_catalog_load_table(icepin_catalog *catalog, const char *name,
                                        icepin_entry_callback callback, void *state,
                                        icepin_error *error) {
    return give_table(catalog, name, false, callback, state, error);
}

icepin_status icepin_catalog_inspect_table(icepin_catalog *catalog, const char *name,
                                           icepin_entry_callback callback, void *state,
                                           icepin_error *error) {
    return give_table(catalog, name, true, callback, state, error);
}

icepin_status icepin_catalog_table_exists(icepin_catalog *catalog, const char *name, bool *out,
                                          icepin_error *error) {
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    icepin_name parsed;
    icepin_entry entry;
    icepin_status status = name_parse(name, &arena, &parsed, error);
    if (status == ICEPIN_OK)
        status = entry_find(catalog, parsed, &arena, &entry, error);
    *out = status == ICEPIN_OK;
    return status == ICEPIN_NO_SUCH_TABLE ? ICEPIN_OK : status;
}

icepin_status icepin_catalog_rename_table(icepin_catalog *catalog, const char *name,
                                          const char *new_name, icepin_error *error) {
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    icepin_name from, to;
    icepin_entry entry;
    TRY(name_parse(name, &arena, &from, error));
    TRY(name_parse(new_name, &arena, &to, error));
    TRY(entry_check_name(to, error));
    TRY(entry_find(catalog, from, &arena, &entry, error));
    return name_equal(from, to)
               ? FAIL(error, ICEPIN_ALREADY_EXISTS, "'%s' has that name already", name)
               : catalog->backend.rename_entry(catalog->backend.state, from, to, error);
}
