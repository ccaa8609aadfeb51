#include "server/shared/catalog/walk.h"

typedef struct CatalogWalk {
    CatalogVisitor visitor;
    const ServerOptions *options;
    Arena names;
    icepin_error *error;
    Name parent;
    icepin_status stop; /* The failure that ends the walk, which is not the listing's. */
} CatalogWalk;

static icepin_status visit_entry(void *state, const icepin_entry *entry, icepin_error *error) {
    CatalogWalk *walk = state;
    Name name;
    TRY(name_append(&walk->names, walk->parent, entry->name, &name, error));
    return walk->stop = walk->visitor.visit(walk->visitor.state, name, entry, error);
}

static icepin_status visit_namespace(void *state, const char *level, icepin_error *error);

static icepin_status check_listing(CatalogWalk *walk, Name name, icepin_status status) {
    if (status != ICEPIN_OK && walk->stop == ICEPIN_OK)
        walk->stop = walk->visitor.on_failure(
            walk->visitor.state, name.text ? name.text : "the catalog", status, walk->error);
    return walk->stop;
}

static icepin_status visit_below(CatalogWalk *walk, Name name) {
    icepin_catalog *catalog = walk->visitor.catalog;
    icepin_error *error = walk->error;
    walk->parent = name;
    TRY(check_listing(walk, name,
                      icepin_catalog_list_tables(catalog, name.text, visit_entry, walk, error)));
    return check_listing(walk, name,
                         icepin_namespace_list(catalog, name.text, visit_namespace, walk, error));
}

static icepin_status visit_namespace(void *state, const char *level, icepin_error *error) {
    CatalogWalk *walk = state;
    Name parent = walk->parent, name;
    TRY(name_append(&walk->names, parent, level, &name, error));
    if (!walk->visitor.enters_hidden && !name_is_shown(walk->options, name, NAME_NAMESPACE))
        return ICEPIN_OK;
    icepin_status status = visit_below(walk, name);
    walk->parent = parent;
    return status;
}

icepin_status walk_catalog(const ServerOptions *options, CatalogVisitor visitor,
                           icepin_error *error) {
    visitor.catalog = visitor.catalog ? visitor.catalog : options->tables.catalog;
    CatalogWalk walk = {visitor, options, {&system_allocator}, error};
    icepin_status status = visit_below(&walk, (Name){0});
    arena_free(&walk.names);
    return status;
}
