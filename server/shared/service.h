/* The inside of the server. */
#ifndef ICEPIN_SERVER_SHARED_SERVICE_H
#define ICEPIN_SERVER_SHARED_SERVICE_H

#include "server/http/connections.h"
#include "server/http/metrics.h"
#include "server/server.h"
#include "server/shared/confinement/deny_list.h"
#include "server/shared/tables/refresher.h"
#include "server/shared/tables/table_cache.h"

struct Server {
    ServerOptions options;
    icepin_catalog *catalog;
    char address[80];
    struct MHD_Daemon *daemon;
    Connections connections;
    Bodies bodies;
    Fence fence;
    Shelf shelf;
    Refresher refresher;
    Metrics metrics;
    atomic_bool is_draining;
    atomic_size_t scans; /* Under way. */
};

/* Opens the current state of a table. Its name is never taken for a path. */
MUST_CHECK icepin_status server_open_table(const Server *server, const char *name,
                                           icepin_table **out, icepin_error *error);

MUST_CHECK icepin_status server_drop_table(Server *server, const char *name, bool purges,
                                           icepin_error *error);

/* For a failure in the background, which says what could not be done to `name`. */
void server_warn(const Server *server, const char *action, const char *name,
                 const icepin_error *error);

/* The library's work on this thread is cancelled from then on, or with 0 never. */
void server_set_deadline(double deadline);

#endif
