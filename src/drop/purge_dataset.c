/* Nothing says which files are a dataset's, so its whole folder goes. Paths are compared with
 * their symbolic links resolved. */
#include "catalog/entry.h"
#include "drop/purge.h"
#include "iceberg/locate.h"

typedef struct Sweep {
    icepin_catalog *catalog;
    Arena arena;
    const char *index_root; /* The caller's, or NULL. */
    const char *folder;
    Reach borrowers; /* The tables that may have imported files from it. */
    Arena scratch;   /* For one of their paths. */
    bool is_borrowed;
} Sweep;

static icepin_status check_apart(Sweep *sweep, const char *what, const char *location,
                                 icepin_error *error) {
    if (!location || !*location)
        return ICEPIN_OK;
    TRY(path_resolve(&sweep->arena, location, &location, error));
    if (path_within(location, sweep->folder) || path_within(sweep->folder, location))
        return FAIL(error, ICEPIN_NOT_EMPTY, "%s overlaps with %s", sweep->folder, what);
    return ICEPIN_OK;
}

static icepin_status note_borrowed(void *state, FileRole role, const char *path,
                                   icepin_error *error) {
    (void)role;
    Sweep *sweep = state;
    arena_reset(&sweep->scratch);
    TRY(purge_place(&sweep->scratch, path, &path, error));
    sweep->is_borrowed |= path_within(path, sweep->folder) != NULL;
    return ICEPIN_OK;
}

static icepin_status check_entry(void *state, icepin_name name, const icepin_entry *listed,
                                 icepin_error *error) {
    Sweep *sweep = state;
    icepin_entry entry;
    json_t *json;
    const char *what;
    TRY(arena_format(&sweep->arena, &what, error, "the files of '%s'", NAME_TEXT(name)));
    TRY(check_apart(sweep, what, listed->location, error));
    icepin_status status = entry_inspect(sweep->catalog, name, &sweep->arena, &entry, &json, error);
    if (status == ICEPIN_NO_SUCH_TABLE || status == ICEPIN_NOT_FOUND)
        return ICEPIN_OK;
    const json_t *properties = json_member(json, "properties");
    const char *places[] = {entry.location, json_text(json, "location"),
                            json_text(properties, "write.data.path"),
                            json_text(properties, "write.metadata.path")};
    for (size_t i = 0; status == ICEPIN_OK && i < COUNT_OF(places); i++)
        status = check_apart(sweep, what, places[i], error);
    if (status == ICEPIN_OK && reach_may_borrow(json))
        status = purge_reach_other(&sweep->borrowers, entry.location, json, error);
    json_decref(json);
    if (status == ICEPIN_OK && sweep->is_borrowed)
        return FAIL(error, ICEPIN_NOT_EMPTY, "%s overlaps with %s", sweep->folder, what);
    return status;
}

static icepin_status refuse_metadata(void *state, const char *name, bool is_folder,
                                     icepin_error *error) {
    const Sweep *sweep = state;
    if (is_folder || !locate_is_metadata(name))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_NOT_EMPTY, "%s overlaps with an Iceberg table, whose metadata is %s",
                sweep->folder, name);
}

/* The tables of other catalogs are known only by their metadata files. */
static icepin_status check_above(Sweep *sweep, const char *warehouse, icepin_error *error) {
    const char *shelf;
    for (const char *folder = sweep->folder; purge_lies_within(folder, warehouse);) {
        TRY(path_parent(&sweep->arena, folder, &folder, error));
        TRY(path_join(&sweep->arena, folder, "metadata", &shelf, error));
        TRY(storage_visit((Io){sweep->catalog->context}, shelf, refuse_metadata, sweep, error));
    }
    return ICEPIN_OK;
}

static icepin_status check_file(Sweep *sweep, const char *path, bool is_folder,
                                icepin_error *error) {
    if (is_folder && text_ends_with(path, ".lance") && strcmp(path, sweep->folder) != 0)
        return FAIL(error, ICEPIN_NOT_EMPTY, "%s holds another dataset, %s", sweep->folder, path);
    return refuse_metadata(sweep, path_name(path), is_folder, error);
}

static icepin_status delete_file(Sweep *sweep, const char *path, bool is_folder,
                                 icepin_error *error) {
    (void)is_folder;
    return storage_remove(sweep->catalog->context, path, error);
}

typedef icepin_status (*TreeVisit)(Sweep *sweep, const char *path, bool is_folder,
                                   icepin_error *error);

/* A folder comes after its files. A symbolic link is a file, and never followed. */
static icepin_status walk_tree(Sweep *sweep, const char *folder, TreeVisit visit,
                               icepin_error *error) {
    icepin_context *context = sweep->catalog->context;
    Arena arena = {.allocator = &context->allocator};
    Listing listing;
    icepin_status status;
    TRY_OR_DONE(storage_list((Io){context}, folder, &arena, &listing, error));
    for (size_t i = 0; i < listing.count; i++) {
        const char *path, *target = NULL;
        TRY_OR_DONE(context_check_cancelled(context, error));
        TRY_OR_DONE(path_join(&arena, folder, listing.entries[i].name, &path, error));
        if (listing.entries[i].is_folder)
            TRY_OR_DONE(path_resolve(&arena, path, &target, error));
        TRY_OR_DONE(target && strcmp(target, path) == 0 ? walk_tree(sweep, path, visit, error)
                                                        : visit(sweep, path, false, error));
    }
    status = visit(sweep, folder, true, error);
done:
    arena_free(&arena);
    return status;
}

static icepin_status sweep_folder(Sweep *sweep, const char *location, icepin_error *error) {
    const char *warehouse = catalog_property(sweep->catalog, "warehouse");
    if (!warehouse || !*warehouse)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the catalog has no warehouse, so %s does not lie inside one", location);
    TRY(path_resolve(&sweep->arena, warehouse, &warehouse, error));
    TRY(path_resolve(&sweep->arena, location, &sweep->folder, error));
    if (!purge_lies_within(sweep->folder, warehouse))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s does not lie inside the warehouse, %s",
                    sweep->folder, warehouse);
    TRY(check_apart(sweep, "the catalog's database", sweep->catalog->database_file, error));
    TRY(check_apart(sweep, "the index root", sweep->index_root, error));
    TRY(check_apart(sweep, "the index root",
                    catalog_property(sweep->catalog, ICEPIN_INDEX_ROOT_PROPERTY), error));
    TRY(entry_visit_all(sweep->catalog, (icepin_name){0}, SIZE_MAX, &sweep->arena, check_entry,
                        sweep, error));
    TRY(check_above(sweep, warehouse, error));
    TRY(walk_tree(sweep, sweep->folder, check_file, error));
    return walk_tree(sweep, sweep->folder, delete_file, error);
}

icepin_status purge_dataset(icepin_catalog *catalog, const char *location, const char *index_root,
                            icepin_error *error) {
    Sweep sweep = {catalog, catalog_scratch(catalog), index_root,
                   .scratch = catalog_scratch(catalog)};
    sweep.borrowers = (Reach){{catalog->context, .in_passing = true},
                              note_borrowed,
                              &sweep,
                              interner_make(sweep.arena.allocator)};
    icepin_error failure;
    icepin_status status = sweep_folder(&sweep, location, &failure);
    interner_free(&sweep.borrowers.opened);
    arena_free(&sweep.scratch);
    arena_free(&sweep.arena);
    return purge_tolerate(catalog->context, status, &failure, error);
}
