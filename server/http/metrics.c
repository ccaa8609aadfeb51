#include "server/http/metrics.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "server/http/router.h"
#include "server/shared/service.h"

static const double bounds[TIME_BUCKETS] = {0.00005, 0.0001, 0.00025, 0.001, 0.0025, 0.01,
                                            0.025,   0.1,    0.25,    1,     10,     HUGE_VAL};

/* The query is left out, since keys may be personal. */
static void log_request(const Request *request, unsigned code, double seconds) {
    char line[1024], when[32];
    struct tm utc;
    const char *target = request->target.data ? request->target.data : "";
    size_t path_size = strcspn(target, "?");
    (void)strftime(when, sizeof when, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &utc));
    (void)snprintf(line, sizeof line, "%s %.20s %.*s %u %.3f ms", when,
                   request->method ? request->method : "-",
                   (int)(path_size < 900 ? path_size : 900), target, code, seconds * 1e3);
    request->server->options.log_request(line);
}

void metrics_note(const Request *request, bool was_sent, double now) {
    assert(request->route_number < MOST_ROUTES);
    RouteMetrics *route = &request->server->metrics.routes[request->route_number];
    unsigned code = was_sent ? request->reply.code : 0;
    double seconds = now - request->started;
    size_t bucket = 0;
    while (seconds > bounds[bucket])
        bucket++;
    route->by_code[code]++;
    route->by_time[bucket]++;
    route->nanoseconds += (uint64_t)(seconds * 1e9);
    if (request->server->options.log_request)
        log_request(request, code, seconds);
}

static void put_head(Text *out, const char *name, const char *type, const char *help) {
    text_put_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void put_one(Text *out, const char *name, const char *help, uint64_t value) {
    put_head(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
    text_put_format(out, "%s %" PRIu64 "\n", name, value);
}

static void put_codes(const RouteMetrics *route, const char *name, Text *out) {
    for (unsigned code = 0; code < CODE_LIMIT; code++)
        if (route->by_code[code] > 0)
            text_put_format(out, "icepin_requests_total{route=\"%s\",code=\"%u\"} %" PRIu64 "\n",
                            name, code, (uint64_t)route->by_code[code]);
}

static void put_times(const RouteMetrics *route, const char *name, Text *out) {
    uint64_t count = 0;
    if (route->nanoseconds == 0)
        return;
    for (size_t i = 0; i < TIME_BUCKETS; i++) {
        char bound[16] = "+Inf";
        if (i + 1 < TIME_BUCKETS)
            (void)snprintf(bound, sizeof bound, "%g", bounds[i]);
        count += route->by_time[i];
        text_put_format(out, "icepin_request_seconds_bucket{route=\"%s\",le=\"%s\"} %" PRIu64 "\n",
                        name, bound, count);
    }
    text_put_format(out, "icepin_request_seconds_sum{route=\"%s\"} %.9f\n", name,
                    (double)route->nanoseconds / 1e9);
    text_put_format(out, "icepin_request_seconds_count{route=\"%s\"} %" PRIu64 "\n", name, count);
}

static void put_routes(const Metrics *metrics,
                       void (*put)(const RouteMetrics *route, const char *name, Text *out),
                       Text *out) {
    put(metrics->routes, "none", out);
    for (size_t number = 1; router_route(number); number++)
        put(&metrics->routes[number], router_route(number)->name, out);
}

static void put_memory(Text *out) {
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    const char *resident = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    if (resident)
        put_one(out, "process_resident_memory_bytes", "Resident memory.",
                strtoull(resident, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE));
    if (file)
        (void)fclose(file);
}

void metrics_put(Server *server, Text *out) {
    const Metrics *metrics = &server->metrics;
    put_head(out, "icepin_requests_total", "counter",
             "Requests, with the code 0 if they were not answered in full.");
    put_routes(metrics, put_codes, out);
    put_head(out, "icepin_request_seconds", "histogram",
             "From the first line of a request to the last byte of its answer.");
    put_routes(metrics, put_times, out);
    put_one(out, "icepin_connections", "Open connections.", server->connections.count);
    ShelfCounts tables = shelf_count(&server->shelf);
    put_one(out, "icepin_tables_followed", "Tables that are open for rows.", tables.followed);
    put_one(out, "icepin_tables_stale", "Those of them whose rows get 503.", tables.stale);
    put_one(out, "icepin_table_changes_total", "Changes of those tables or their indexes.",
            metrics->views_replaced);
    put_one(out, "icepin_follow_failures_total", "Looks for such changes that failed.",
            metrics->follow_failures);
    put_one(out, "icepin_index_refreshes_total", "Refreshes that committed.", metrics->refreshes);
    put_one(out, "icepin_index_refresh_failures_total", "Refreshes that failed.",
            metrics->refresh_failures);
    put_memory(out);
}
