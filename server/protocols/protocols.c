#include "server/protocols/protocols.h"

#include "server/protocols/front/routes.h"
#include "server/protocols/iceberg/routes.h"
#include "server/protocols/icepin/routes.h"
#include "server/protocols/lance/routes.h"
#include "server/protocols/status/routes.h"
#include "server/shared/admission.h"
#include "server/shared/catalog/caller.h"
#include "server/shared/catalog/upstream.h"
#include "server/shared/rest.h"
#include "server/shared/service.h"

#define CONFIG_PATH VERSION_PATH "/config"

/* A client that is not offered the index routes commits indexes on storage, as the server does if
 * its catalog holds none. */
static icepin_status get_config(HttpRequest *request) {
    const RouteTable *added[] = {&row_routes,
                                 request->options->plans_scans ? &iceberg_plan_routes : NULL, NULL};
    if (request->is_forwarded)
        return front_get_config(request, added);
    icepin_catalog *catalog = catalog_of(request);
    const char *root = request->options->tables.index_root;
    json_t *endpoints = json_array();
    if (!rest_list_endpoints(&iceberg_namespace_routes, endpoints) ||
        !rest_list_endpoints(&iceberg_table_routes, endpoints) ||
        (request->options->plans_scans && !rest_list_endpoints(&iceberg_plan_routes, endpoints)) ||
        !rest_list_endpoints(&row_routes, endpoints) ||
        (icepin_catalog_holds_indexes(catalog) && !rest_list_endpoints(&index_routes, endpoints))) {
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
static const RouteTable config_routes = {&config_route, 1, .forwards = true};

/* The busiest first. A forwarded request stays here only on the routes that come before the
 * front's, and on those that Iceberg's protocol does not have. */
static const RouteTable *const tables[] = {
    &row_routes,
    &status_routes,
    &config_routes,
    &iceberg_plan_routes,
    &front_routes,
    &front_token_routes,
    &iceberg_namespace_routes,
    &iceberg_table_routes,
    &index_routes,
    &lance_namespace_routes,
    &lance_table_routes,
    &lance_data_routes,
    &front_unknown_routes,
};

static icepin_status plan_or_forward(HttpRequest *request) {
    if (!request->options->plans_scans) {
        TRY(rest_table_name(request, &(Name){0}));
        return upstream_forward(request);
    }
    icepin_status status = request->route->handle(request);
    return request->is_for_upstream ? upstream_forward(request) : status;
}

static icepin_status admit_and_handle(HttpRequest *request) {
    const HttpRoute *route = request->route;
    if (!request->table->forwards && route->access >= ACCESS_READ)
        TRY(admit_request(request));
    bool is_plan = request->table == &iceberg_plan_routes;
    return is_plan && request->is_forwarded ? plan_or_forward(request) : route->handle(request);
}

static icepin_status run(HttpRequest *request) {
    icepin_status status = admit_and_handle(request);
    caller_detach(request);
    return status;
}

const Router protocols_router = {
    .tables = tables,
    .table_count = COUNT_OF(tables),
    .cut_prefix = front_cut_prefix,
    .run = run,
    .failure_code = rest_failure_code,
    .write_failure = rest_write_failure,
    .timeout_json = rest_timeout_json,
    .endpoints_path = CONFIG_PATH,
};
