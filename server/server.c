#include <stdio.h>
#include <stdlib.h>

#include "server/http/daemon.h"
#include "server/shared/service.h"

static atomic_bool is_ending;
static _Thread_local double own_deadline;

void server_set_deadline(double deadline) {
    own_deadline = deadline;
}

bool server_is_cancelled(void *state) {
    (void)state;
    return is_ending || (own_deadline > 0 && clock_now() > own_deadline);
}

icepin_status server_open_table(const Server *server, const char *name, icepin_table **out,
                                icepin_error *error) {
    icepin_table_options options = server->options.tables;
    options.is_name = true;
    return icepin_table_open(server->options.context, name, &options, out, error);
}

/* A drop reads all tables, to leave alone what they share. A failure may come from any of them. */
icepin_status server_drop_table(Server *server, const char *name, bool purges,
                                icepin_error *error) {
    icepin_table_drop_options options = {sizeof options, purges, server->options.tables.index_root};
    fence_let_read(true);
    icepin_status status = icepin_catalog_drop_table(server->catalog, name, &options, error);
    fence_let_read(false);
    shelf_outdate(&server->shelf, name);
    if (status == ICEPIN_OK || status == ICEPIN_NO_SUCH_TABLE || server->options.pattern_count == 0)
        return status;
    server_warn(server, "drop", name, error);
    return FAIL(error, status, "the drop of %s has failed, and the server's log tells why", name);
}

void server_warn(const Server *server, const char *action, const char *name,
                 const icepin_error *error) {
    icepin_error whole;
    error_set(&whole, error->status, "cannot %s %s: %s", action, name, error->message);
    if (error->status != ICEPIN_CANCELLED)
        server->options.warn(whole.message);
}

static icepin_status start(Server *server, icepin_error *error) {
    server->catalog = server->options.tables.catalog;
    server->bodies = bodies_make(&server->options);
    if (server->options.is_writable)
        TRY(fence_start(&server->fence, server, error));
    TRY(shelf_start(&server->shelf, server, error));
    TRY(connections_start(&server->connections, &server->options, error));
    TRY(http_start(server, error));
    return server->options.refresh_seconds > 0 ? refresher_start(&server->refresher, server, error)
                                               : ICEPIN_OK;
}

icepin_status server_start(const ServerOptions *options, Server **out, icepin_error *error) {
    Server *server = calloc(1, sizeof *server);
    *out = NULL;
    if (!server)
        return OUT_OF_MEMORY(error);
    server->options = *options;
    icepin_status status = start(server, error);
    if (status == ICEPIN_OK)
        *out = server;
    else
        server_stop(server);
    return status;
}

const char *server_address(const Server *server) {
    return server->address;
}

void server_stop(Server *server) {
    if (!server)
        return;
    server->is_draining = true;
    http_stop_listening(server);
    connections_drain(&server->connections);
    is_ending = true;
    http_stop(server);
    refresher_stop(&server->refresher);
    connections_stop(&server->connections);
    shelf_stop(&server->shelf);
    fence_stop(&server->fence);
    free(server);
}
