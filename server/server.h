/* server/ is `icepin serve`. It uses only the library's public API.
 *
 *   http.c -> router.c, guard.c, body.c -> a route's handler, admission.c -> http.c
 *
 * Each connection has a thread, so a request that waits for storage holds up no other. The routes
 * of the catalog ask it each time. Those of rows read the views on the shelf, which other threads
 * keep up to date. This header is all that the command sees. */
#ifndef ICEPIN_SERVER_SERVER_H
#define ICEPIN_SERVER_SERVER_H

#include <icepin.h>

/* What it points to lasts until the server has stopped. */
typedef struct ServerOptions {
    icepin_context *context;     /* With the callbacks below. */
    icepin_table_options tables; /* With the catalog. */
    const char *listen;
    const char *const *patterns; /* Of the tables to show. With none, all are. */
    size_t pattern_count;
    const char *const *folders; /* That the context allows. */
    size_t folder_count;
    const char *const *own_files; /* And folders, which no client may touch. */
    size_t own_file_count;
    bool is_writable;
    const char *read_token; /* These four may be NULL. */
    const char *write_token;
    const char *tls_certificate;
    const char *tls_key;
    bool may_lack_tls; /* Even beyond loopback. */

    double follow_seconds;
    double stale_seconds;   /* For how long a table that cannot be followed is served. */
    double refresh_seconds; /* 0 for never. */
    size_t refresh_memory;

    uint64_t max_scan_bytes;
    size_t max_body;
    size_t max_keys;
    size_t max_connections;
    double timeout_seconds;

    /* Called from any thread. The text may hold control characters. */
    void (*warn)(const char *message);
    void (*log_request)(const char *line); /* May be NULL. */
} ServerOptions;

typedef struct Server Server;

/* A process has at most one. */
ICEPIN_MUST_CHECK icepin_status server_start(const ServerOptions *options, Server **out,
                                             icepin_error *error);

/* Such as "http://127.0.0.1:8181", with the port that it got. */
const char *server_address(const Server *server);

/* Lets the requests that are under way end, for as long as the timeout. `server` may be NULL. */
void server_stop(Server *server);

bool server_is_cancelled(void *state);
bool server_may_touch(void *state, const char *true_name, bool changes);

#endif
