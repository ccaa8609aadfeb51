/* server/ is `icepin serve`, and this header is all that the command sees of it. It uses the
 * library's public API, the helpers of src/base and the names of index types. Each folder includes
 * only from those before it:
 *
 *   runtime/    options, the log, timers and cancellation
 *   http/       the HTTP core, which knows no protocol
 *   shared/     what the protocols share: visible names, the confinement of paths, open tables
 *   protocols/  a folder of routes for each protocol
 *
 * The order of calls. For each request, http/daemon.c
 *
 *   1. finds the route (router.c), and checks the load and the token (auth.c);
 *   2. takes the body as it arrives, and parses it once there is memory for that (body.c);
 *   3. finds the catalog as a forwarded caller sees it (shared/catalog/caller.h), and before a
 * write has the deny list brought up to date (shared/admission.c);
 *   4. runs the route's handler, which fills the reply or returns a failure;
 *   5. sends the reply, or the failure in the form of the route's protocol.
 *
 * The handlers of the catalog ask it each time. Those of rows take an open table from the cache,
 * which follows the catalog in the background. In front of a REST catalog, those of protocols/front
 * send the request on, and rows are read from a table that is opened anew as the caller.
 *
 * Threads. Each connection has its own, so a request that waits for storage holds up no other.
 * Timers cut overdue connections (http/connections.h), poll the open tables (table_cache.h), update
 * the deny list (deny_list.h), and refresh indexes (refresher.h). Each of these modules has its own
 * mutex, and none holds it while it waits for the catalog or for storage.
 *
 * Memory. Connections are limited in number, and bodies by budgets that all requests share
 * (body.h). What a handler allocates lies in its request's arena. A long answer is streamed in
 * pieces, and the scans that do so are limited in number (row_scan.c), as are the prepared lookups
 * of a table (open_table.c). A table that is idle is closed. */
#ifndef ICEPIN_SERVER_SERVER_H
#define ICEPIN_SERVER_SERVER_H

#include "server/runtime/options.h"

typedef struct Server Server;

/* A process has at most one. */
ICEPIN_MUST_CHECK icepin_status server_start(const ServerOptions *options, Server **out,
                                             icepin_error *error);

/* Such as "http://127.0.0.1:8181", with the port that it got. */
const char *server_address(const Server *server);

/* Lets the requests that are under way end, for as long as the timeout. `server` may be NULL. */
void server_stop(Server *server);

/* For the icepin_context_options of the context that the server is given. */
bool server_is_cancelled(void *state);
bool server_may_touch(void *state, const char *canonical_path, bool changes);

#endif
