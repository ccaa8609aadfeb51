#include "server/protocols/protocols.h"

#include "server/protocols/iceberg/routes.h"
#include "server/protocols/icepin/routes.h"
#include "server/protocols/lance/routes.h"
#include "server/protocols/status/routes.h"
#include "server/shared/admission.h"
#include "server/shared/rest.h"
#include "server/shared/service.h"

#define VERSION_PATH "/v1"
#define CONFIG_PATH VERSION_PATH "/config"

static bool list_endpoints(const RouteTable *table, json_t *endpoints) {
    for (const HttpRoute *it = table->routes; it < table->routes + table->count; it++)
        if (json_array_append_new(endpoints,
                                  json_sprintf("%s " VERSION_PATH "/{prefix}%s", it->method,
                                               it->path + strlen(VERSION_PATH))) != 0)
            return false;
    return true;
}

/* A client that is not offered the index routes commits indexes on storage, as the server does if
 * its catalog holds none. */
static icepin_status get_config(HttpRequest *request) {
    icepin_catalog *catalog = catalog_of(request);
    const char *root = request->options->tables.index_root;
    json_t *endpoints = json_array();
    if (!list_endpoints(&iceberg_namespace_routes, endpoints) ||
        !list_endpoints(&iceberg_table_routes, endpoints) ||
        (request->options->plans_scans && !list_endpoints(&iceberg_plan_routes, endpoints)) ||
        !list_endpoints(&row_routes, endpoints) ||
        (icepin_catalog_holds_indexes(catalog) && !list_endpoints(&index_routes, endpoints))) {
        json_decref(endpoints);
        return OUT_OF_MEMORY(&request->error);
    }
    root = root ? root : icepin_catalog_property(catalog, ICEPIN_INDEX_ROOT_PROPERTY);
    json_t *defaults = json_pack(root ? "{ss}" : "{}", ICEPIN_INDEX_ROOT_PROPERTY, root);
    icepin_status status =
        icepin_catalog_safeguards(catalog, NULL, json_set_property, defaults, &request->error);
    if (status == ICEPIN_OK)
        status = planning_offer_catalog(&request->service->reachability, request, defaults);
    TRY(reply_json(request, json_pack("{sos{}so}", "defaults", defaults, "overrides", "endpoints",
                                      endpoints)));
    return status;
}

/* It is Iceberg's route, but it lists the endpoints of several protocols. */
static const HttpRoute config_route = {"getConfig", "GET", CONFIG_PATH, ACCESS_READ, get_config};
static const RouteTable config_routes = {&config_route, 1};

/* The busiest first. */
static const RouteTable *const tables[] = {
    &row_routes,           &status_routes,       &config_routes, &iceberg_namespace_routes,
    &iceberg_table_routes, &iceberg_plan_routes, &index_routes,  &lance_namespace_routes,
    &lance_table_routes,   &lance_data_routes};

const Router protocols_router = {
    .tables = tables,
    .table_count = COUNT_OF(tables),
    .admit_write = admit_write,
    .failure_code = rest_failure_code,
    .write_failure = rest_write_failure,
    .timeout_json = rest_timeout_json,
    .endpoints_path = CONFIG_PATH,
};
