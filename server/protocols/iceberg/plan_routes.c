/* Server-side scan planning. A plan is always complete in its first answer, which has its first
 * page and names all the others. Each request loads the table, so the catalog decides on each. */
#include <stdlib.h>

#include "server/http/body.h"
#include "server/protocols/iceberg/routes.h"
#include "server/runtime/cancel.h"
#include "server/shared/catalog/caller.h"
#include "server/shared/planning/held.h"
#include "server/shared/rest.h"
#include "server/shared/service.h"

enum { MOST_UNDER_WAY = 64 };

typedef struct PlannedTable {
    Name name;
    icepin_table *handle;
    const char *identity;
} PlannedTable;

static void planned_table_close(PlannedTable *table) {
    icepin_table_close(table->handle);
}

static icepin_status open_table(HttpRequest *request, PlannedTable *out) {
    if (!request->options->plans_scans)
        return FAIL(&request->error, ICEPIN_UNSUPPORTED,
                    "the server was started with --no-scan-planning");
    TRY(rest_table_name(request, &out->name));
    TRY(caller_open_table(request, out->name, &out->handle));
    const char *uuid = icepin_table_uuid(out->handle);
    return arena_format(&request->arena, &out->identity, &request->error, "%s %s", uuid ? uuid : "",
                        out->name.text);
}

static icepin_status put_page(void *text, const char *json, icepin_error *error) {
    return buffer_append(text, json, strlen(json), error);
}

static icepin_status reply_plan(HttpRequest *request, const StoredPlan *stored) {
    Buffer *text = &request->reply.text;
    size_t pages = icepin_plan_describe(stored->plan)->page_count;
    TRY(icepin_plan_page(stored->plan, 0, put_page, text, &request->error));
    text->size--; /* The page's object stays open. */
    for (size_t i = 1; i < pages; i++)
        buffer_put_format(text, "%s\"%s:%zu\"", i > 1 ? "," : ",\"plan-tasks\":[", stored->id, i);
    buffer_put_format(text, "%s,\"status\":\"completed\",\"plan-id\":\"%s\"}", pages > 1 ? "]" : "",
                      stored->id);
    return ICEPIN_OK;
}

/* A missing file is not answered with 404, which would say that the table is gone. */
static icepin_status explain_failure(HttpRequest *request, icepin_plan_client client,
                                     icepin_status status) {
    icepin_error cause = request->error;
    if (status == ICEPIN_OK || status == ICEPIN_INVALID_ARGUMENT)
        return status;
    if (status == ICEPIN_CANCELLED)
        return FAIL(&request->error, status, "the plan was not made within --timeout");
    return FAIL(
        &request->error, status == ICEPIN_NOT_FOUND ? ICEPIN_IO_ERROR : status,
        "the server cannot plan this scan: %s; the client plans for itself if its catalog has %s",
        cause.message,
        client == ICEPIN_PLAN_CLIENT_PYICEBERG ? "scan-planning-mode=client"
                                               : "header." PLANNING_HEADER "=client");
}

static icepin_status make_plan(HttpRequest *request, icepin_table *table, icepin_plan **out) {
    icepin_plan_options options = {sizeof options, body_hand_over(request),
                                   planning_client(request), !request->options->is_writable};
    icepin_status status;
    TRY(held_table_recall(request, table, &options));
    cancel_at(request->started + request->options->timeout_seconds);
    if (++request->service->plans_under_way > MOST_UNDER_WAY)
        status =
            REFUSE(request, TOO_BUSY,
                   "the server is already making its limit of %d plans; try again", MOST_UNDER_WAY);
    else
        status = explain_failure(request, options.client,
                                 icepin_plan_open(table, &options, out, &request->error));
    request->service->plans_under_way--;
    return status;
}

static icepin_status plan_scan(HttpRequest *request) {
    Service *service = request->service;
    SCOPED(planned_table_close) PlannedTable table = {0};
    icepin_plan *plan = NULL;
    StoredPlan *stored;
    TRY(open_table(request, &table));
    TRY(make_plan(request, table.handle, &plan));
    TRY(plan_store_add(&service->plans, request, table.identity, plan, &stored));
    plan_metrics_record(&service->plan_metrics, table.name.text, icepin_plan_describe(plan));
    icepin_status status = reply_plan(request, stored);
    plan_store_release(&service->plans, stored, status != ICEPIN_OK);
    return status;
}

static icepin_status take_plan(HttpRequest *request, StoredPlan **out) {
    SCOPED(planned_table_close) PlannedTable table = {0};
    TRY(open_table(request, &table));
    *out =
        plan_store_take(&request->service->plans, table.identity, slice_of(request->parts[2]), 0);
    return *out ? ICEPIN_OK
                : REFUSE(request, NO_SUCH_PLAN, "the table has no such plan; it may have expired");
}

static icepin_status fetch_result(HttpRequest *request) {
    StoredPlan *stored;
    TRY(take_plan(request, &stored));
    icepin_status status = reply_plan(request, stored);
    plan_store_release(&request->service->plans, stored, false);
    return status;
}

static icepin_status cancel_plan(HttpRequest *request) {
    StoredPlan *stored;
    TRY(take_plan(request, &stored));
    plan_store_release(&request->service->plans, stored, true);
    return reply_nothing(request);
}

/* A plan task is the plan's ID, a colon, and the number of a page. */
static icepin_status fetch_tasks(HttpRequest *request) {
    SCOPED(planned_table_close) PlannedTable table = {0};
    PlanStore *store = &request->service->plans;
    json_t *member;
    char *end;
    TRY(open_table(request, &table));
    TRY(request_need(request, request->json, "plan-task", JSON_STRING, &member));
    const char *task = json_string_value(member), *colon = strchrnul(task, ':');
    size_t page = strtoull(*colon ? colon + 1 : colon, &end, 10);
    StoredPlan *stored =
        page > 0 && !*end
            ? plan_store_take(store, table.identity,
                              (Slice){(const uint8_t *)task, (size_t)(colon - task)}, page)
            : NULL;
    if (!stored)
        return REFUSE(request, NO_SUCH_PLAN_TASK,
                      "the table has no such plan task; its plan may have expired");
    icepin_status status =
        icepin_plan_page(stored->plan, page, put_page, &request->reply.text, &request->error);
    plan_store_release(store, stored, false);
    return status;
}

static const HttpRoute routes[] = {
    {"planTableScan", "POST", TABLE_PATH "/plan", ACCESS_READ, plan_scan, .parses_body = true},
    {"fetchPlanningResult", "GET", TABLE_PATH "/plan/{plan-id}", ACCESS_READ, fetch_result},
    {"cancelPlanning", "DELETE", TABLE_PATH "/plan/{plan-id}", ACCESS_READ, cancel_plan},
    {"fetchScanTasks", "POST", TABLE_PATH "/tasks", ACCESS_READ, fetch_tasks},
};

const RouteTable iceberg_plan_routes = {routes, COUNT_OF(routes)};
