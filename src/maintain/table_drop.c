/* Dropping an entry of a catalog. What its files are is learnt first, and they are deleted last. */
#include <strings.h>

#include "catalog/backoff.h"
#include "catalog/entry.h"
#include "maintain/index_drop.h"
#include "maintain/purge.h"

enum { MOST_ATTEMPTS = 30 };

typedef struct TableDrop {
    icepin_catalog *catalog;
    icepin_table_drop_options options;
    Arena arena;
    icepin_name name;
    icepin_entry entry;
    json_t *json;
    TableState *table; /* NULL for a dataset, and for a table whose files are to be left alone. */
    IndexRefs indexes;
    const char *twin; /* Another name of the same table, or NULL. */
    bool is_copy;     /* The files that it names are those of the original. */
    bool was_overtaken;
} TableDrop;

/* Such a failure would come again, so it must not keep an entry from being dropped. */
static bool is_unreadable(icepin_status status) {
    return status == ICEPIN_NOT_FOUND || status == ICEPIN_CORRUPT || status == ICEPIN_UNSUPPORTED;
}

static icepin_status note_twin(void *state, icepin_name name, const icepin_entry *listed,
                               icepin_error *error) {
    TableDrop *drop = state;
    Arena scratch = catalog_scratch(drop->catalog);
    icepin_entry entry;
    json_t *json;
    if (drop->twin || !entry_is_table(listed) || name_equal(name, drop->name))
        return ICEPIN_OK;
    icepin_status status = entry_inspect(drop->catalog, name, &scratch, &entry, &json, error);
    const char *uuid = json_text(json, "table-uuid");
    if (uuid && strcasecmp(uuid, drop->table->metadata->uuid) == 0)
        status = arena_text(&drop->arena, NAME_TEXT(name), &drop->twin, error);
    json_decref(json);
    arena_free(&scratch);
    bool is_passed_over =
        is_unreadable(status) || status == ICEPIN_NO_SUCH_TABLE || status == ICEPIN_ACCESS_DENIED;
    return is_passed_over ? ICEPIN_OK : status;
}

/* The search loads every table, so it is made only where we are about to delete files. */
static icepin_status find_twin(TableDrop *drop, icepin_error *error) {
    bool purges_here = drop->options.purge && !catalog_is_server(drop->catalog);
    if (!drop->table->metadata->uuid || (drop->indexes.count == 0 && !purges_here))
        return ICEPIN_OK;
    return entry_visit_all(drop->catalog, (icepin_name){0}, SIZE_MAX, &drop->arena, note_twin, drop,
                           error);
}

/* A copy's metadata file lies neither in the table's location nor where that writes metadata. */
static icepin_status find_copy(TableDrop *drop, icepin_error *error) {
    const char *file, *homes[] = {drop->table->metadata->location, NULL};
    if (catalog_is_server(drop->catalog) || !drop->entry.location)
        return ICEPIN_OK;
    TRY(metadata_write_folder(drop->json, "metadata", &drop->arena, &homes[1], error));
    TRY(path_resolve(&drop->arena, drop->entry.location, &file, error));
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        TRY(path_resolve(&drop->arena, homes[i], &homes[i], error));
        if (path_within(file, homes[i]))
            return ICEPIN_OK;
    }
    drop->is_copy = true;
    return ICEPIN_OK;
}

static icepin_status survey(TableDrop *drop, const char *name, icepin_error *error) {
    icepin_table_options options = {.catalog = drop->catalog,
                                    .index_root = drop->options.index_root};
    TRY(entry_inspect(drop->catalog, drop->name, &drop->arena, &drop->entry, &drop->json, error));
    if (!entry_is_table(&drop->entry))
        return ICEPIN_OK;
    TRY(table_state_of_entry(name, &drop->entry, drop->json, &options, &drop->table, error));
    TRY(index_store_list(&drop->table->indexes, &drop->arena, &drop->indexes, error));
    TRY(find_copy(drop, error));
    return find_twin(drop, error);
}

/* The catalog has let go of its pointers, and is not asked about the table again. An index on
 * storage still needs its last version. One of another catalog is that catalog's to end, as is a
 * server's, and one on a copy's storage the original's. */
static icepin_status end_indexes(TableDrop *drop, icepin_error *error) {
    TableState *table = drop->table;
    bool held_pointers = table->indexes.catalog && !catalog_is_server(drop->catalog);
    table->indexes.catalog = NULL;
    for (size_t i = 0; i < drop->indexes.count; i++) {
        const IndexRef *ref = &drop->indexes.items[i];
        icepin_error failure;
        icepin_status status = ICEPIN_OK;
        if (!ref->is_in_catalog && !drop->is_copy)
            status = index_drop(table, ref->name, &failure);
        else if (ref->is_in_catalog && held_pointers)
            status = index_drop_files(table, ref, &failure);
        TRY(purge_tolerate(table->context, status == ICEPIN_NO_SUCH_INDEX ? ICEPIN_OK : status,
                           &failure, error));
    }
    return ICEPIN_OK;
}

static icepin_status delete_files(TableDrop *drop, bool purges, icepin_error *error) {
    if (!entry_is_table(&drop->entry))
        return purges ? purge_dataset(drop->catalog, drop->entry.location, drop->options.index_root,
                                      error)
                      : ICEPIN_OK;
    if (!drop->table)
        return ICEPIN_OK;
    TRY(end_indexes(drop, error));
    return purges && drop->entry.location ? purge_table(drop->table, drop->json, error) : ICEPIN_OK;
}

static icepin_status remove_name(TableDrop *drop, bool *purges, icepin_error *error) {
    const icepin_backend *backend = &drop->catalog->backend;
    const char *uuid = drop->table ? drop->table->indexes.table_uuid : NULL;
    if (!backend->drop_unchanged || !drop->entry.location)
        return backend->drop_entry(backend->state, drop->name, uuid, purges, error);
    icepin_status status =
        backend->drop_unchanged(backend->state, drop->name, drop->entry.location, uuid, error);
    drop->was_overtaken = status == ICEPIN_CONFLICT;
    return status;
}

static icepin_status drop_entry(TableDrop *drop, const char *name, icepin_error *error) {
    icepin_context *context = drop->catalog->context;
    icepin_error obstacle;
    TRY(name_parse(name, &drop->arena, &drop->name, error));
    icepin_status surveyed = survey(drop, name, &obstacle);
    if (surveyed != ICEPIN_OK && (!drop->entry.format || !is_unreadable(surveyed)))
        return error_copy(error, &obstacle);
    if (surveyed != ICEPIN_OK || drop->twin) {
        table_state_release(drop->table);
        drop->table = NULL;
    }
    bool purges = drop->options.purge && !drop->twin && !drop->is_copy;
    TRY(context_check_cancelled(context, error));
    TRY(remove_name(drop, &purges, error));
    if (surveyed != ICEPIN_OK)
        context_warn(context, "'%s' was dropped, but none of its files was deleted: %s", name,
                     obstacle.message);
    if (drop->twin && drop->options.purge)
        context_warn(context, "no file was deleted, since '%s' is the same table", drop->twin);
    else if (drop->is_copy && drop->options.purge)
        context_warn(context,
                     "nothing was purged, since %s is a copy: the files that it names are "
                     "those of the table at %s",
                     drop->entry.location, json_text(drop->json, "location"));
    return error_in(delete_files(drop, purges, error), "it was dropped, but files were left behind",
                    error);
}

icepin_status icepin_catalog_drop_table(icepin_catalog *catalog, const char *name,
                                        const icepin_table_drop_options *options,
                                        icepin_error *error) {
    icepin_table_drop_options ours;
    TRY(options_copy(&ours, sizeof ours, options, error));
    for (Backoff backoff = {0}; backoff.pauses < MOST_ATTEMPTS;) {
        TableDrop drop = {catalog, ours, catalog_scratch(catalog)};
        icepin_status status = drop_entry(&drop, name, error);
        table_state_release(drop.table);
        json_decref(drop.json);
        arena_free(&drop.arena);
        if (!drop.was_overtaken)
            return status;
        TRY(backoff_pause(&backoff, catalog->context, error));
    }
    return FAIL(error, ICEPIN_CONFLICT,
                "others keep committing to '%s'; stop them, and drop it again", name);
}
