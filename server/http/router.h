/* From a request to its handler, and from a failure to its reply. */
#ifndef ICEPIN_SERVER_HTTP_ROUTER_H
#define ICEPIN_SERVER_HTTP_ROUTER_H

#include "server/http/request.h"

/* All that the core is told of the protocols. */
typedef struct Router {
    const RouteTable *const *tables; /* They are searched in order. */
    size_t table_count;
    /* Is given a path that no route has, and may move its start past a prefix, in place. */
    icepin_status (*cut_prefix)(HttpRequest *request, char **path);
    icepin_status (*run)(HttpRequest *request); /* Calls the route's handler. */
    unsigned (*failure_code)(const HttpRequest *request);
    FailureWriter write_failure;
    const char *timeout_json;   /* The answer to a request that does not arrive in time. */
    const char *endpoints_path; /* Where a client that is lost finds the routes listed. */
} Router;

/* Sets the route, its parts and the parameters. `method` lasts as long as the request. */
MUST_CHECK icepin_status router_find(HttpRequest *request, const char *method);

/* Parses the body, and runs the handler. */
MUST_CHECK icepin_status router_run(HttpRequest *request);

/* Replaces the reply with what the request's status and error say. */
void router_write_failure(HttpRequest *request);

/* Routes are numbered from 1. This gives NULL for 0, and past the last. */
const HttpRoute *router_route(const Router *router, size_t number);

#endif
