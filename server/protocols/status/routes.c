/* What the server tells of itself. */
#include "server/http/router.h"
#include "server/shared/service.h"

#define VERSION_PATH "/v1"

/* Anyone may ask, so it names no table. */
static icepin_status get_health(Request *request) {
    size_t stale = shelf_count(&request->server->shelf).stale;
    if (stale == 0)
        return reply_json(request, json_pack("{ss}", "status", "ok"));
    request->reply.code = 503;
    return reply_json(request,
                      json_pack("{sssI}", "status", "stale", "stale-tables", (json_int_t)stale));
}

static icepin_status get_metrics(Request *request) {
    request->reply.content_type = "text/plain; version=0.0.4; charset=utf-8";
    metrics_put(request->server, &request->reply.text);
    return ICEPIN_OK;
}

static bool list_endpoints(const RouteTable *table, json_t *endpoints) {
    for (const Route *it = table->routes; it < table->routes + table->count; it++)
        if (json_array_append_new(endpoints,
                                  json_sprintf("%s " VERSION_PATH "/{prefix}%s", it->method,
                                               it->path + strlen(VERSION_PATH))) != 0)
            return false;
    return true;
}

/* A client that is not offered the index routes commits indexes on storage, as the server does if
 * its catalog holds none. */
static icepin_status get_config(Request *request) {
    const Server *server = request->server;
    const char *root = server->options.tables.index_root;
    json_t *endpoints = json_array();
    if (!list_endpoints(&namespace_routes, endpoints) ||
        !list_endpoints(&table_routes, endpoints) || !list_endpoints(&row_routes, endpoints) ||
        (icepin_catalog_holds_indexes(server->catalog) &&
         !list_endpoints(&index_routes, endpoints))) {
        json_decref(endpoints);
        return OUT_OF_MEMORY(&request->error);
    }
    root = root ? root : icepin_catalog_property(server->catalog, ICEPIN_INDEX_ROOT_PROPERTY);
    json_t *defaults = json_pack(root ? "{ss}" : "{}", ICEPIN_INDEX_ROOT_PROPERTY, root);
    icepin_status status = icepin_catalog_safeguards(server->catalog, NULL, object_add_property,
                                                     defaults, &request->error);
    TRY(reply_json(request, json_pack("{sos{}so}", "defaults", defaults, "overrides", "endpoints",
                                      endpoints)));
    return status;
}

static const Route routes[] = {
    {"getHealth", "GET", "/health", ACCESS_ANYONE, get_health},
    {"getMetrics", "GET", "/metrics", ACCESS_READ, get_metrics},
    {"getConfig", "GET", VERSION_PATH "/config", ACCESS_READ, get_config},
};

const RouteTable status_routes = {routes, COUNT_OF(routes)};
