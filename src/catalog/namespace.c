#include "catalog/namespace.h"

icepin_status namespace_load(icepin_catalog *catalog, icepin_name name, Arena *arena,
                             Properties *out, icepin_error *error) {
    const icepin_backend *backend = &catalog->backend;
    PropertyList list = property_list_make(arena);
    icepin_status status =
        backend->load_namespace(backend->state, name, property_list_add, &list, error);
    return property_list_finish(&list, status, out, error);
}

static icepin_status add_child(void *list, const char *level, icepin_error *error) {
    return property_list_add(list, &(icepin_property){level, NULL}, error);
}

icepin_status namespace_children(icepin_catalog *catalog, icepin_name parent, Arena *arena,
                                 Properties *out, icepin_error *error) {
    const icepin_backend *backend = &catalog->backend;
    PropertyList list = property_list_make(arena);
    icepin_status status =
        backend->list_namespaces(backend->state, parent, add_child, &list, error);
    return property_list_finish(&list, status, out, error);
}

icepin_status icepin_namespace_create(icepin_catalog *catalog, const char *name,
                                      const icepin_property *properties, size_t property_count,
                                      icepin_error *error) {
    const icepin_backend *backend = &catalog->backend;
    Arena arena = catalog_scratch(catalog);
    icepin_name parsed;
    icepin_status status;
    TRY_OR_DONE(name_parse(name, &arena, &parsed, error));
    TRY_OR_DONE(properties_check(properties, property_count, false, arena.allocator, error));
    status = backend->create_namespace(backend->state, parsed, properties, property_count, error);
done:
    arena_free(&arena);
    return status;
}

icepin_status icepin_namespace_list(icepin_catalog *catalog, const char *parent,
                                    icepin_name_callback callback, void *state,
                                    icepin_error *error) {
    Arena arena = catalog_scratch(catalog);
    icepin_name parsed;
    Properties children;
    icepin_status status;
    TRY_OR_DONE(name_parse_parent(parent, &arena, &parsed, error));
    TRY_OR_DONE(namespace_children(catalog, parsed, &arena, &children, error));
    for (size_t i = 0; callback && i < children.count; i++)
        TRY_OR_DONE(callback(state, children.items[i].key, error));
done:
    arena_free(&arena);
    return status;
}

icepin_status icepin_namespace_load(icepin_catalog *catalog, const char *name,
                                    icepin_property_callback callback, void *state,
                                    icepin_error *error) {
    Arena arena = catalog_scratch(catalog);
    icepin_name parsed;
    Properties properties;
    icepin_status status;
    TRY_OR_DONE(name_parse(name, &arena, &parsed, error));
    TRY_OR_DONE(namespace_load(catalog, parsed, &arena, &properties, error));
    for (size_t i = 0; callback && i < properties.count; i++)
        TRY_OR_DONE(callback(state, &properties.items[i], error));
done:
    arena_free(&arena);
    return status;
}

icepin_status icepin_namespace_exists(icepin_catalog *catalog, const char *name, bool *out,
                                      icepin_error *error) {
    icepin_status status = icepin_namespace_load(catalog, name, NULL, NULL, error);
    *out = status == ICEPIN_OK;
    return status == ICEPIN_NO_SUCH_NAMESPACE ? ICEPIN_OK : status;
}

icepin_status icepin_namespace_update(icepin_catalog *catalog, const char *name,
                                      const icepin_property *changes, size_t change_count,
                                      icepin_error *error) {
    const icepin_backend *backend = &catalog->backend;
    Arena arena = catalog_scratch(catalog);
    icepin_name parsed;
    icepin_status status;
    TRY_OR_DONE(name_parse(name, &arena, &parsed, error));
    TRY_OR_DONE(properties_check(changes, change_count, true, arena.allocator, error));
    status = backend->update_namespace(backend->state, parsed, changes, change_count, error);
done:
    arena_free(&arena);
    return status;
}

icepin_status icepin_namespace_drop(icepin_catalog *catalog, const char *name,
                                    icepin_error *error) {
    Arena arena = catalog_scratch(catalog);
    icepin_name parsed;
    icepin_status status = name_parse(name, &arena, &parsed, error);
    if (status == ICEPIN_OK)
        status = catalog->backend.drop_namespace(catalog->backend.state, parsed, error);
    arena_free(&arena);
    return status;
}
