/* From a request to its handler, and from a failure to its reply. */
#ifndef ICEPIN_SERVER_HTTP_ROUTER_H
#define ICEPIN_SERVER_HTTP_ROUTER_H

#include "server/http/request.h"

#define NAMESPACE_PATH "/v1/namespaces/{namespace}"
#define TABLE_PATH NAMESPACE_PATH "/tables/{table}"

extern const RouteTable row_routes, status_routes, namespace_routes, table_routes, index_routes;
extern const RouteTable lance_namespace_routes, lance_table_routes, lance_data_routes;

/* Refuses more keys than a request may have. */
MUST_CHECK icepin_status rows_check_key_count(Request *request, size_t count);

/* Sets the route, its parts and the parameters. `method` lasts as long as the request. */
MUST_CHECK icepin_status router_find(Request *request, const char *method);

MUST_CHECK icepin_status router_run(Request *request);

/* Replaces the reply with what the request's status and error say. */
void router_spell_failure(Request *request);

/* Routes are numbered from 1. This gives NULL for 0, and past the last. */
const Route *router_route(size_t number);

#endif
