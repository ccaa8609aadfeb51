/* server/protocols/front is Iceberg's REST protocol for a request that is forwarded: it goes to the
 * upstream as it came, and the answer comes back as it was given.
 *
 * The routes are listed for what the server adds to the upstream's own judgement: which of them
 * write, and which names they touch (judge.h). Two answers are amended (amend.h), and under
 * --tables listings are filtered (listing.h). */
#ifndef ICEPIN_SERVER_PROTOCOLS_FRONT_ROUTES_H
#define ICEPIN_SERVER_PROTOCOLS_FRONT_ROUTES_H

#include "server/http/request.h"

/* The last has the paths that no other table knows. */
extern const RouteTable front_token_routes, front_routes, front_unknown_routes;

/* Answers /v1/config. `own` are the routes that the server adds to the upstream's, up to a NULL. */
MUST_CHECK icepin_status front_get_config(HttpRequest *request, const RouteTable *const *own);

/* For the Router. */
MUST_CHECK icepin_status front_cut_prefix(HttpRequest *request, char **path);

#endif
