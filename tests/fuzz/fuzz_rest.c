/* Each line of the input is a request to a writable server, as "METHOD TARGET BODY". They go
 * through the router as the daemon would take them there, to a catalog in memory that holds the
 * tables.
 */
#include <fnmatch.h>

#include "server/http/exchange.h"
#include "server/protocols/protocols.h"
#include "server/shared/service.h"
#include "tables.h"

enum { MOST_REQUESTS = 4, CHUNK_BYTES = 512 };

static void ignore_warning(const char *message) {
    (void)message;
}

static void register_table(icepin_catalog *catalog, const char *name, const char *pattern) {
    icepin_table_register_options options = ICEPIN_TABLE_REGISTER_OPTIONS_INIT;
    icepin_error error;
    const SandboxFile *file;
    for (size_t i = 0; (file = sandbox_file(i)); i++)
        if (fnmatch(pattern, file->path, FNM_PATHNAME) == 0)
            options.location = file->path;
    MUST(icepin_catalog_register_table(catalog, name, &options, NULL, NULL, &error));
}

static icepin_catalog *open_catalog(icepin_context *context) {
    icepin_catalog_options options = {sizeof options, NULL, &(icepin_property){"warehouse", TABLES},
                                      1};
    icepin_catalog *catalog;
    icepin_error error;
    MUST(icepin_catalog_open(context, "memory:", &options, &catalog, &error));
    MUST(icepin_namespace_create(catalog, "shop", NULL, 0, &error));
    register_table(catalog, "shop.events", EVENTS "/metadata/*.json");
    return catalog;
}

static void answer(RequestMetrics *metrics, HttpRequest *request, char *line) {
    char *method = strsep(&line, " "), *target = strsep(&line, " "), chunk[CHUNK_BYTES];
    exchange_start(request, target ? target : "");
    request->status = router_find(request, method);
    if (request->status == ICEPIN_OK && line)
        request->status = body_take(request, line, strlen(line));
    if (request->status == ICEPIN_OK)
        request->status = router_run(request);
    body_drop(request);
    if (request->status != ICEPIN_OK)
        router_write_failure(request);
    for (size_t count = 1; request->reply.stream.next && count > 0;)
        if (exchange_read_reply(request, chunk, sizeof chunk, &count) != ICEPIN_OK)
            break;
    metrics_record(metrics, request, true, request->started);
    exchange_end(request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    icepin_context *context = tables_open();
    icepin_catalog *catalog = open_catalog(context);
    ServerOptions options = {context,
                             {sizeof(icepin_table_options), catalog},
                             .is_writable = true,
                             .stale_seconds = 60,
                             .max_scan_bytes = 1 << 20,
                             .max_body = 1 << 20,
                             .max_keys = 100,
                             .max_connections = 8,
                             .timeout_seconds = 60,
                             .warn = ignore_warning};
    Daemon daemon = {.budgets = body_budgets_make(&options)};
    /* The cache has no timer, so that an input does the same each time. */
    Service service = {&options, &daemon,
                       .tables = {&options, &service.deny_list, PTHREAD_MUTEX_INITIALIZER}};
    HttpRequest request = {&options, &protocols_router, &daemon.budgets, &service};
    exchange_init(&request);
    char *lines = sandbox_text(data, size);
    for (size_t i = 0; lines && i < MOST_REQUESTS; i++)
        answer(&daemon.metrics, &request, strsep(&lines, "\n"));
    exchange_free(&request);
    table_cache_stop(&service.tables);
    icepin_catalog_close(catalog);
    sandbox_close(context);
    return 0;
}
