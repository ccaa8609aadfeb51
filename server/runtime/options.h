/* server/runtime is what every part of the server stands on: its options, its log, its background
 * threads and the cancellation of their work. */
#ifndef ICEPIN_SERVER_RUNTIME_OPTIONS_H
#define ICEPIN_SERVER_RUNTIME_OPTIONS_H

#include <icepin.h>

/* Everything that these point to must last until the server has stopped. */
typedef struct ServerOptions {
    icepin_context *context;     /* With the callbacks of server.h. */
    icepin_table_options tables; /* With the catalog. */
    const char *listen;
    const char *const *patterns; /* Of the tables to show. With none, all tables are shown. */
    size_t pattern_count;
    const char *const *folders; /* The folders that the context allows. */
    size_t folder_count;
    /* The server's own files and folders, which no client may touch. */
    const char *const *own_files;
    size_t own_file_count;
    bool is_writable;
    bool trusts_writers;    /* A forwarded caller may read whatever files a table names. */
    const char *read_token; /* These four may be NULL. */
    const char *write_token;
    const char *tls_certificate;
    const char *tls_key;
    bool may_lack_tls; /* Even beyond loopback. */

    /* With a relay, the server forwards requests, and may lack a catalog of its own. Its only token
     * is then `metrics_token`, which may be NULL. */
    icepin_relay *relay;
    const char *metrics_token;
    /* A server that forwards sets these two itself. */
    bool is_exposed; /* Callers may be on other machines. */
    struct Callers *callers;

    double follow_seconds;
    double stale_seconds;   /* For how long a table that cannot be followed is served. */
    double refresh_seconds; /* 0 for never. */
    size_t refresh_memory;

    bool plans_scans;
    size_t plan_memory;

    uint64_t max_scan_bytes;
    size_t max_body;
    size_t max_keys;
    size_t max_connections;
    double timeout_seconds;

    /* Called from any thread. The text may hold control characters. */
    void (*warn)(const char *message);
    void (*log_request)(const char *line); /* May be NULL. */
} ServerOptions;

#endif
