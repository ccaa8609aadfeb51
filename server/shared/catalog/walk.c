#include "server/shared/catalog/walk.h"

#include "server/shared/service.h"

typedef struct Walk {
    Visitor visitor;
    Request request; /* It is only there to hold names. */
    Name parent;
    icepin_status ending; /* The failure that ends the walk, which is not the listing's. */
} Walk;

static icepin_status visit_entry(void *state, const icepin_entry *entry, icepin_error *error) {
    Walk *walk = state;
    Name name;
    TRY(name_child(&walk->request, walk->parent, entry->name, &name));
    return walk->ending = walk->visitor.visit(walk->visitor.state, name, entry, error);
}

static icepin_status visit_namespace(void *state, const char *level, icepin_error *error);

static icepin_status judge(Walk *walk, Name name, icepin_status status) {
    if (status != ICEPIN_OK && walk->ending == ICEPIN_OK)
        walk->ending =
            walk->visitor.judge(walk->visitor.state, name.text ? name.text : "the catalog", status,
                                &walk->request.error);
    return walk->ending;
}

static icepin_status visit_below(Walk *walk, Name name) {
    icepin_catalog *catalog = walk->request.server->catalog;
    icepin_error *error = &walk->request.error;
    walk->parent = name;
    TRY(judge(walk, name,
              icepin_catalog_list_tables(catalog, name.text, visit_entry, walk, error)));
    return judge(walk, name,
                 icepin_namespace_list(catalog, name.text, visit_namespace, walk, error));
}

static icepin_status visit_namespace(void *state, const char *level, icepin_error *error) {
    (void)error;
    Walk *walk = state;
    Name parent = walk->parent, name;
    TRY(name_child(&walk->request, parent, level, &name));
    if (!walk->visitor.enters_hidden &&
        !name_is_shown(&walk->request.server->options, name, NAME_NAMESPACE))
        return ICEPIN_OK;
    icepin_status status = visit_below(walk, name);
    walk->parent = parent;
    return status;
}

icepin_status walk_catalog(Server *server, Visitor visitor, icepin_error *error) {
    Walk walk = {visitor, {.server = server}};
    icepin_status status = visit_below(&walk, (Name){0});
    if (status != ICEPIN_OK)
        *error = walk.request.error;
    request_free(&walk.request);
    return status;
}
