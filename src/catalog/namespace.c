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
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    icepin_name parsed;
    TRY(name_parse(name, &arena, &parsed, error));
    TRY(properties_check(properties, property_count, false, arena.allocator, error));
    return backend->create_namespace(backend->state, parsed, properties, property_count, error);
}

icepin_status icepin_namespace_list(icepin_catalog *catalog, const char *parent,
                                    icepin_name_callback callback, void *state,
                                    icepin_error *error) {
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    icepin_name parsed;
    Properties children;
    TRY(name_parse_parent(parent, &arena, &parsed, error));
    TRY(namespace_children(catalog, parsed, &arena, &children, error));
    for (size_t i = 0; callback && i < children.count; i++)
        TRY(callback(state, children.items[i].key, error));
    return ICEPIN_OK;
}

icepin_status icepin_namespace_load(icepin_catalog *catalog, const char *name,
                                    icepin_property_callback callback, void *state,
                                    icepin_error *error) {
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    icepin_name parsed;
    Properties properties;
    TRY(name_parse(name, &arena, &parsed, error));
    TRY(namespace_load(catalog, parsed, &arena, &properties, error));
    for (size_t i = 0; callback && i < properties.count; i++)
        TRY(callback(state, &properties.items[i], error));
    return ICEPIN_OK;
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
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    icepin_name parsed;
    TRY(name_parse(name, &arena, &parsed, error));
    TRY(properties_check(changes, change_count, true, arena.allocator, error));
    return backend->update_namespace(backend->state, parsed, changes, change_count, error);
}

icepin_status icepin_namespace_drop(icepin_catalog *catalog, const char *name,
                                    icepin_error *error) {
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    icepin_name parsed;
    TRY(name_parse(name, &arena, &parsed, error));
    return catalog->backend.drop_namespace(catalog->backend.state, parsed, error);
}
