#include "server/http/metrics.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <time.h>

static const double bounds[TIME_BUCKETS] = {0.00005, 0.0001, 0.00025, 0.001, 0.0025, 0.01,
                                            0.025,   0.1,    0.25,    1,     10,     HUGE_VAL};

/* The query is left out, since keys may be personal. */
static void log_request(HttpRequest *request, unsigned code, double seconds) {
    char line[1024], when[32];
    struct tm utc;
    const char *target = buffer_text(&request->target);
    size_t path_size = strcspn(target, "?");
    (void)strftime(when, sizeof when, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &utc));
    (void)snprintf(line, sizeof line, "%s %.20s %.*s %u %.3f ms", when,
                   request->method ? request->method : "-", (int)MIN(path_size, 900), target, code,
                   seconds * 1e3);
    request->options->log_request(line);
}

void metrics_record(RequestMetrics *metrics, HttpRequest *request, bool was_sent, double now) {
    assert(request->route_number < MOST_ROUTES);
    RouteMetrics *route = &metrics->routes[request->route_number];
    unsigned code = was_sent ? request->reply.code : 0;
    double seconds = now - request->started;
    size_t bucket = 0;
    while (seconds > bounds[bucket])
        bucket++;
    route->by_code[code]++;
    route->by_time[bucket]++;
    route->nanoseconds += (uint64_t)(seconds * 1e9);
    if (request->options->log_request)
        log_request(request, code, seconds);
}

void metrics_put_head(Buffer *out, const char *name, const char *type, const char *help) {
    buffer_put_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_put_value(Buffer *out, const char *name, const char *help, uint64_t value) {
    metrics_put_head(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
    buffer_put_format(out, "%s %" PRIu64 "\n", name, value);
}

static void put_codes(const RouteMetrics *route, const char *name, Buffer *out) {
    for (unsigned code = 0; code < CODE_LIMIT; code++)
        if (route->by_code[code] > 0)
            buffer_put_format(out, "icepin_requests_total{route=\"%s\",code=\"%u\"} %" PRIu64 "\n",
                              name, code, (uint64_t)route->by_code[code]);
}

static void put_times(const RouteMetrics *route, const char *name, Buffer *out) {
    uint64_t count = 0;
    if (route->nanoseconds == 0)
        return;
    for (size_t i = 0; i < TIME_BUCKETS; i++) {
        char bound[16] = "+Inf";
        if (i + 1 < TIME_BUCKETS)
            (void)snprintf(bound, sizeof bound, "%g", bounds[i]);
        count += route->by_time[i];
        buffer_put_format(out,
                          "icepin_request_seconds_bucket{route=\"%s\",le=\"%s\"} %" PRIu64 "\n",
                          name, bound, count);
    }
    buffer_put_format(out, "icepin_request_seconds_sum{route=\"%s\"} %.9f\n", name,
                      (double)route->nanoseconds / 1e9);
    buffer_put_format(out, "icepin_request_seconds_count{route=\"%s\"} %" PRIu64 "\n", name, count);
}

static void put_routes(const RequestMetrics *metrics, const Router *router,
                       void (*put)(const RouteMetrics *route, const char *name, Buffer *out),
                       Buffer *out) {
    put(metrics->routes, "none", out);
    for (size_t number = 1; router_route(router, number); number++)
        put(&metrics->routes[number], router_route(router, number)->name, out);
}

void metrics_put_requests(const RequestMetrics *metrics, const Router *router, Buffer *out) {
    metrics_put_head(out, "icepin_requests_total", "counter",
                     "Requests, with the code 0 if they were not answered in full.");
    put_routes(metrics, router, put_codes, out);
    metrics_put_head(out, "icepin_request_seconds", "histogram",
                     "From the first line of a request to the last byte of its answer.");
    put_routes(metrics, router, put_times, out);
}
