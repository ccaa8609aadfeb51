/* The namespaces of Lance's protocol, which are those of Iceberg's too. */
#include "server/protocols/lance/dataset.h"
#include "server/protocols/lance/protocol.h"
#include "server/protocols/lance/routes.h"
#include "server/protocols/lance/tree.h"
#include "server/shared/admission.h"
#include "server/shared/catalog/namespace.h"

static icepin_status list_namespaces(HttpRequest *request) {
    return lance_reply_page(request, NULL, "namespaces");
}

/* The root has none. */
static icepin_status reply_properties(HttpRequest *request, Name name) {
    json_t *properties;
    if (name.count == 0)
        return reply_json(request, json_pack("{s{}}", "properties"));
    TRY(name_check_shown(request, name, NAME_NAMESPACE));
    TRY(namespace_load_properties(request, name, &properties));
    return reply_json(request, json_pack("{so}", "properties", properties));
}

static icepin_status describe_namespace(HttpRequest *request) {
    Name name;
    TRY(lance_name(request, NAME_NAMESPACE, &name));
    return reply_properties(request, name);
}

static icepin_status check_namespace(HttpRequest *request) {
    TRY(describe_namespace(request));
    buffer_clear(&request->reply.text);
    return ICEPIN_OK;
}

/* One that existed only for what lay below it has gone with that. */
static icepin_status drop_empty(HttpRequest *request, Name name) {
    icepin_status status = namespace_drop(request, name);
    return status == ICEPIN_NO_SUCH_NAMESPACE ? ICEPIN_OK : status;
}

static icepin_status create(HttpRequest *request, Name name, const icepin_property *properties,
                            size_t count) {
    if (name.count == 0)
        return FAIL(&request->error, ICEPIN_ALREADY_EXISTS, "the root namespace always exists");
    TRY(name_check_new(request, name, NAME_NAMESPACE));
    return namespace_create(request, name, properties, count);
}

/* An overwrite tries to create first, so that nothing is dropped for a request that is refused. */
static icepin_status create_namespace(HttpRequest *request) {
    enum { CREATE, EXIST_OK, OVERWRITE };
    static const char *const modes[] = {"Create", "ExistOk", "Overwrite", NULL};
    icepin_property *properties;
    size_t mode, count;
    Name name;
    TRY(lance_name(request, NAME_NAMESPACE, &name));
    TRY(lance_choice(request, "mode", modes, &mode));
    TRY(request_properties(request, "properties", 0, &properties, &count));
    TRY(admit_namespace(request, properties, count));
    icepin_status status = create(request, name, properties, count);
    if (status == ICEPIN_ALREADY_EXISTS && mode == OVERWRITE && name.count > 0) {
        TRY(drop_empty(request, name));
        TRY(create(request, name, properties, count));
    } else if (status != ICEPIN_ALREADY_EXISTS || mode != EXIST_OK) {
        TRY(status);
    }
    return reply_properties(request, name);
}

static icepin_status purge_dataset(HttpRequest *request, Name name) {
    icepin_status status = lance_drop_dataset(request, name, true, NULL);
    return status == ICEPIN_NO_SUCH_TABLE ? ICEPIN_OK : status;
}

/* What a client of these routes cannot see, it cannot have meant to delete. */
static icepin_status drop_tree(HttpRequest *request, Name top) {
    const LanceNode *nodes;
    TRY(lance_tree_list(request, top, &nodes));
    for (const LanceNode *it = nodes; it; it = it->next)
        if (it->kind == NODE_FOREIGN)
            return FAIL(&request->error, ICEPIN_NOT_EMPTY,
                        "Namespace %s holds more than the Lance datasets that this server shows, "
                        "so nothing was dropped",
                        top.text);
    for (const LanceNode *it = nodes; it; it = it->next)
        if (it->kind == NODE_DATASET)
            TRY(admit_purge(request, it->name));
    for (const LanceNode *it = nodes; it; it = it->next)
        TRY(it->kind == NODE_DATASET ? purge_dataset(request, it->name)
                                     : drop_empty(request, it->name));
    return ICEPIN_OK;
}

/* A skip is no 204, as the specification has it, because Lance's client needs a body. */
static icepin_status drop_namespace(HttpRequest *request) {
    enum { MUST_EXIST, SKIP };
    enum { RESTRICT, CASCADE };
    static const char *const modes[] = {"Fail", "Skip", NULL};
    static const char *const behaviors[] = {"Restrict", "Cascade", NULL};
    size_t mode, behavior;
    Name name;
    TRY(lance_name(request, NAME_NAMESPACE, &name));
    TRY(lance_choice(request, "mode", modes, &mode));
    TRY(lance_choice(request, "behavior", behaviors, &behavior));
    if (name.count == 0)
        return BAD_REQUEST(request, "the root namespace cannot be dropped");
    icepin_status status = reply_properties(request, name);
    if (status == ICEPIN_NO_SUCH_NAMESPACE && mode == SKIP)
        return reply_json(request, json_object());
    TRY(status);
    return behavior == CASCADE ? drop_tree(request, name) : drop_empty(request, name);
}

static const HttpRoute routes[] = {
    {"lanceListNamespaces", "GET", LANCE_NAMESPACE_PATH "/list", ACCESS_READ, list_namespaces},
    {"lanceCreateNamespace", "POST", LANCE_NAMESPACE_PATH "/create", ACCESS_WRITE,
     create_namespace},
    {"lanceDescribeNamespace", "POST", LANCE_NAMESPACE_PATH "/describe", ACCESS_READ,
     describe_namespace},
    {"lanceNamespaceExists", "POST", LANCE_NAMESPACE_PATH "/exists", ACCESS_READ, check_namespace},
    {"lanceDropNamespace", "POST", LANCE_NAMESPACE_PATH "/drop", ACCESS_WRITE, drop_namespace},
};

const RouteTable lance_namespace_routes = {routes, COUNT_OF(routes), lance_write_namespace_failure};
