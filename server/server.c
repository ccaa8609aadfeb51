#include "server/server.h"

#include <stdlib.h>

#include "server/protocols/protocols.h"
#include "server/runtime/cancel.h"
#include "server/shared/catalog/callers.h"
#include "server/shared/service.h"

struct Server {
    ServerOptions options;
    Daemon daemon;
    Service service;
    Callers callers;
};

bool server_is_cancelled(void *state) {
    return cancel_is_due(state);
}

bool server_may_touch(void *state, const char *canonical_path, bool changes) {
    (void)state;
    return deny_list_may_touch(canonical_path, changes);
}

/* --plain-http tells of a proxy, whose callers only seem to be on this machine. */
static icepin_status prepare_to_forward(Server *server, icepin_error *error) {
    ServerOptions *options = &server->options;
    bool is_on_loopback;
    TRY(listen_is_on_loopback(options, &is_on_loopback, error));
    options->is_exposed = !is_on_loopback || options->may_lack_tls;
    options->callers = &server->callers;
    return ICEPIN_OK;
}

static icepin_status start(Server *server, icepin_error *error) {
    const ServerOptions *options = &server->options;
    Daemon *daemon = &server->daemon;
    Service *service = &server->service;
    *service = (Service){options, daemon};
    service->reachability.mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    plan_metrics_init(&service->plan_metrics);
    daemon->options = options;
    daemon->router = &protocols_router;
    daemon->service = service;
    if (options->relay)
        TRY(prepare_to_forward(server, error));
    if (options->is_writable)
        TRY(deny_list_start(&service->deny_list, options, error));
    TRY(table_cache_start(&service->tables, options, &service->deny_list, error));
    TRY(plan_store_start(&service->plans, options, error));
    TRY(daemon_start(daemon, error));
    if (options->refresh_seconds > 0)
        TRY(refresher_start(&service->refresher, options, &service->tables, error));
    return ICEPIN_OK;
}

icepin_status server_start(const ServerOptions *options, Server **out, icepin_error *error) {
    Server *server = calloc(1, sizeof *server);
    *out = NULL;
    if (!server)
        return OUT_OF_MEMORY(error);
    server->options = *options;
    server->callers = (Callers){PTHREAD_MUTEX_INITIALIZER};
    icepin_status status = start(server, error);
    if (status == ICEPIN_OK)
        *out = server;
    else
        server_stop(server);
    return status;
}

const char *server_address(const Server *server) {
    return server->daemon.address;
}

void server_stop(Server *server) {
    if (!server)
        return;
    daemon_drain(&server->daemon);
    cancel_all();
    daemon_stop(&server->daemon);
    plan_store_stop(&server->service.plans);
    plan_metrics_free(&server->service.plan_metrics);
    reachability_free(&server->service.reachability);
    refresher_stop(&server->service.refresher);
    table_cache_stop(&server->service.tables);
    deny_list_stop(&server->service.deny_list);
    callers_free(&server->callers);
    free(server);
}
