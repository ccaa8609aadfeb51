#include "server/protocols/lance/tree.h"

#include "server/protocols/lance/protocol.h"

typedef struct TreeWalk {
    HttpRequest *request;
    Name parent;
    LanceNode *waiting;
} TreeWalk;

static icepin_status add_child(TreeWalk *walk, const char *level, LanceNodeKind kind) {
    HttpRequest *request = walk->request;
    char *kept;
    LanceNode *node;
    TRY(request_copy(request, level, &kept));
    TRY(REQUEST_NEW(request, node, 1));
    TRY(name_child(request, walk->parent, kept, &node->name));
    bool is_shown = name_is_shown(request->options, node->name,
                                  kind == NODE_NAMESPACE ? NAME_NAMESPACE : NAME_TABLE);
    node->kind = is_shown ? kind : NODE_FOREIGN;
    node->next = walk->waiting;
    walk->waiting = node;
    return ICEPIN_OK;
}

static icepin_status add_namespace(void *walk, const char *level, icepin_error *error) {
    (void)error;
    return add_child(walk, level, NODE_NAMESPACE);
}

static icepin_status add_entry(void *walk, const icepin_entry *entry, icepin_error *error) {
    (void)error;
    return add_child(walk, entry->name,
                     strcmp(entry->format, LANCE_FORMAT) == 0 ? NODE_DATASET : NODE_FOREIGN);
}

/* A namespace that another client has dropped meanwhile is as good as empty. */
static icepin_status add_children(TreeWalk *walk, Name parent) {
    icepin_catalog *catalog = catalog_of(walk->request);
    icepin_error *error = &walk->request->error;
    walk->parent = parent;
    icepin_status status = icepin_namespace_list(catalog, parent.text, add_namespace, walk, error);
    if (status == ICEPIN_OK)
        status = icepin_catalog_list_tables(catalog, parent.text, add_entry, walk, error);
    return status == ICEPIN_NO_SUCH_NAMESPACE ? ICEPIN_OK : status;
}

icepin_status lance_tree_list(HttpRequest *request, Name top, const LanceNode **out) {
    TreeWalk walk = {request};
    LanceNode *listed = NULL;
    TRY(REQUEST_NEW(request, walk.waiting, 1));
    *walk.waiting = (LanceNode){top, NODE_NAMESPACE};
    while (walk.waiting) {
        LanceNode *node = walk.waiting;
        walk.waiting = node->next;
        node->next = listed;
        listed = node;
        if (node->kind == NODE_NAMESPACE)
            TRY(add_children(&walk, node->name));
    }
    *out = listed;
    return ICEPIN_OK;
}
