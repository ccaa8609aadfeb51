/* server/http is the HTTP core: sockets, limits, tokens, bodies and routing. It knows no protocol,
 * only the Router that it is given. Handlers need only request.h.
 *
 * The daemon takes requests in and sends answers out through libmicrohttpd, which nothing else
 * knows. That is loaded here, since it takes milliseconds which the other commands should not pay.
 */
#ifndef ICEPIN_SERVER_HTTP_DAEMON_H
#define ICEPIN_SERVER_HTTP_DAEMON_H

#include "server/http/body.h"
#include "server/http/connections.h"
#include "server/http/listen.h"
#include "server/http/metrics.h"

/* A zeroed one is stopped. It must not move. */
typedef struct Daemon {
    const ServerOptions *options;
    const Router *router;
    struct Service *service; /* For the handlers. */

    struct MHD_Daemon *handle;
    char address[ADDRESS_SIZE];
    Connections connections;
    BodyBudgets budgets;
    RequestMetrics metrics;
    atomic_bool is_draining;
} Daemon;

/* The caller has set the first group. The other two may follow a start that has failed. */
MUST_CHECK icepin_status daemon_start(Daemon *daemon, icepin_error *error);

/* Stops listening, and waits for the requests that are under way, for as long as the timeout. */
void daemon_drain(Daemon *daemon);

void daemon_stop(Daemon *daemon);

#endif
