#include "server/protocols/status/routes.h"

#include <stdlib.h>
#include <unistd.h>

#include "server/shared/service.h"

/* Anyone may ask, so it names no table. */
static icepin_status get_health(HttpRequest *request) {
    size_t stale = table_cache_count(&request->service->tables).stale;
    if (stale == 0)
        return reply_json(request, json_pack("{ss}", "status", "ok"));
    request->reply.code = 503;
    return reply_json(request,
                      json_pack("{sssI}", "status", "stale", "stale-tables", (json_int_t)stale));
}

static void put_memory(Buffer *out) {
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    const char *resident = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    if (resident)
        metrics_put_value(out, "process_resident_memory_bytes", "Resident memory.",
                          strtoull(resident, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE));
    if (file)
        (void)fclose(file);
}

static icepin_status get_metrics(HttpRequest *request) {
    Service *service = request->service;
    Buffer *out = &request->reply.text;
    TableCounts tables = table_cache_count(&service->tables);
    request->reply.content_type = "text/plain; version=0.0.4; charset=utf-8";
    metrics_put_requests(&service->daemon->metrics, request->router, out);
    metrics_put_value(out, "icepin_connections", "Open connections.",
                      service->daemon->connections.count);
    metrics_put_value(out, "icepin_tables_followed", "Tables that are open for rows.",
                      tables.followed);
    metrics_put_value(out, "icepin_tables_stale",
                      "Open tables that are so stale that requests for rows get 503.",
                      tables.stale);
    metrics_put_value(out, "icepin_table_changes_total",
                      "Changes seen in open tables or their indexes.",
                      service->tables.replacements);
    metrics_put_value(out, "icepin_follow_failures_total",
                      "Failed checks of open tables for changes.", service->tables.poll_failures);
    metrics_put_value(out, "icepin_index_refreshes_total", "Refreshes that committed.",
                      service->refresher.commits);
    metrics_put_value(out, "icepin_index_refresh_failures_total", "Refreshes that failed.",
                      service->refresher.failures);
    PlanCounts plans = plan_store_count(&service->plans);
    metrics_put_value(out, "icepin_plans_kept", "Plans that can still be fetched.", plans.plans);
    metrics_put_value(out, "icepin_plans_kept_bytes", "The memory that stored plans hold.",
                      plans.memory);
    plan_metrics_put(&service->plan_metrics, out);
    put_memory(out);
    return ICEPIN_OK;
}

static const HttpRoute routes[] = {
    {"getHealth", "GET", "/health", ACCESS_ANYONE, get_health},
    {"getMetrics", "GET", "/metrics", ACCESS_METRICS, get_metrics},

};

const RouteTable status_routes = {routes, COUNT_OF(routes)};
