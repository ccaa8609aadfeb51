/* Nothing says which files are a dataset's, so its whole folder goes. Paths are compared with
 * their symbolic links resolved. */
#include "catalog/entry.h"
#include "maintain/purge.h"

typedef struct Sweep {
    icepin_catalog *catalog;
    Arena arena;
    const char *index_root; /* The caller's, or NULL. */
    const char *folder;
} Sweep;

static bool lies_strictly_within(const char *path, const char *folder) {
    const char *rest = path_within(path, folder);
    if (!rest || rest[strspn(rest, "/")] == '\0')
        return false;
    /* Only a path that is not local can still have such parts, and what they mean is unknown. */
    return !strstr(rest, "/../") && !strstr(rest, "/./") && !text_ends_with(rest, "/..") &&
           !text_ends_with(rest, "/.");
}

static icepin_status check_apart(Sweep *sweep, const char *what, const char *location,
                                 icepin_error *error) {
    if (!location || !*location)
        return ICEPIN_OK;
    TRY(path_resolve(&sweep->arena, location, &location, error));
    if (path_within(location, sweep->folder) || path_within(sweep->folder, location))
        return FAIL(error, ICEPIN_NOT_EMPTY, "%s overlaps with %s", sweep->folder, what);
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
    json_decref(json);
    return status;
}

/* A symbolic link is deleted, and never followed. */
static icepin_status delete_tree(icepin_context *context, const char *folder, icepin_error *error) {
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
        TRY_OR_DONE(target && strcmp(target, path) == 0 ? delete_tree(context, path, error)
                                                        : storage_remove(context, path, error));
    }
    status = storage_remove(context, folder, error);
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
    if (!lies_strictly_within(sweep->folder, warehouse))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s does not lie inside the warehouse, %s",
                    sweep->folder, warehouse);
    TRY(check_apart(sweep, "the catalog's database", sweep->catalog->database_file, error));
    TRY(check_apart(sweep, "the index root", sweep->index_root, error));
    TRY(check_apart(sweep, "the index root",
                    catalog_property(sweep->catalog, ICEPIN_INDEX_ROOT_PROPERTY), error));
    TRY(entry_visit_all(sweep->catalog, (icepin_name){0}, SIZE_MAX, &sweep->arena, check_entry,
                        sweep, error));
    return delete_tree(sweep->catalog->context, sweep->folder, error);
}

icepin_status purge_dataset(icepin_catalog *catalog, const char *location, const char *index_root,
                            icepin_error *error) {
    Sweep sweep = {catalog, catalog_scratch(catalog), index_root};
    icepin_error failure;
    icepin_status status = sweep_folder(&sweep, location, &failure);
    arena_free(&sweep.arena);
    return purge_tolerate(catalog->context, status, &failure, error);
}
