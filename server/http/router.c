#include "server/http/router.h"

#include "server/http/body.h"
#include "server/runtime/log.h"

const HttpRoute *router_route(const Router *router, size_t number) {
    const RouteTable *const *tables = router->tables;
    for (size_t i = 0; number > 0 && i < router->table_count; number -= tables[i++]->count)
        if (number <= tables[i]->count)
            return &tables[i]->routes[number - 1];
    return NULL;
}

static icepin_status split_query(HttpRequest *request, char *query) {
    for (char *pair; (pair = strsep(&query, "&"));) {
        char *name = strsep(&pair, "=");
        if (!*name && !pair)
            continue;
        if (request->parameter_count == MOST_PARAMETERS)
            return BAD_REQUEST(request, "a query has at most %d parameters", MOST_PARAMETERS);
        TRY(request_decode(request, name));
        if (pair)
            TRY(request_decode(request, pair));
        if (request_parameter(request, name))
            return BAD_REQUEST(request, "the parameter '%s' comes twice", name);
        request->parameters[request->parameter_count++] = (icepin_property){name, pair ? pair : ""};
    }
    return ICEPIN_OK;
}

/* `parts` are where the braces' segments start, and then NULL. */
static bool matches(const char *pattern, char *path, char *parts[MOST_PARTS + 1]) {
    while (*pattern && (*pattern == '{' || *pattern == *path)) {
        if (*pattern++ != '{') {
            path++;
            continue;
        }
        if (*path == '/' || !*path)
            return false;
        *parts++ = path;
        path = strchrnul(path, '/');
        pattern = strchrnul(pattern, '/');
    }
    *parts = NULL;
    return !*pattern && !*path;
}

typedef struct RouteSearch {
    char *start; /* Of a copy of the target. */
    char *path;
    char *parts[MOST_PARTS + 1];
    bool has_path;
} RouteSearch;

static icepin_status take_parts(HttpRequest *request, const RouteSearch *search) {
    for (size_t i = 0; search->parts[i]; i++) {
        char *part = search->parts[i];
        *strchrnul(part, '/') = '\0';
        request->encoded_parts[i] =
            (Slice){request->target.data + (part - search->start), strlen(part)};
        TRY(request_decode(request, part));
        request->parts[i] = part;
    }
    return ICEPIN_OK;
}

static bool matches_rest(const char *pattern, RouteSearch *search) {
    size_t fixed = strcspn(pattern, "*");
    search->parts[0] = NULL;
    return pattern[fixed] && strncmp(pattern, search->path, fixed) == 0;
}

static void search_tables(HttpRequest *request, RouteSearch *search, bool is_last_resort) {
    const Router *router = request->router;
    for (size_t i = 0, first = 1; i < router->table_count; first += router->tables[i++]->count) {
        const RouteTable *table = router->tables[i];
        if (table->is_for && !table->is_for(request))
            continue;
        for (const HttpRoute *it = table->routes; it < table->routes + table->count; it++) {
            if (is_last_resort ? !matches_rest(it->path, search)
                               : !matches(it->path, search->path, search->parts))
                continue;
            search->has_path = true;
            request->table = table;
            if (it->method && strcmp(it->method, request->method) != 0)
                continue;
            request->route = it;
            request->route_number = first + (size_t)(it - table->routes);
            return;
        }
    }
}

icepin_status router_find(HttpRequest *request, const char *method) {
    const Router *router = request->router;
    RouteSearch search = {0};
    char *query;
    request->method = method;
    const char *target = buffer_text(&request->target);
    TRY(buffer_status(&request->target, &request->error));
    TRY(request_copy(request, target, &query));
    search.start = search.path = strsep(&query, "?");
    int size = (int)MIN(strlen(search.path), 200);
    search_tables(request, &search, false);
    if (!search.has_path)
        TRY(router->cut_prefix(request, &search.path));
    if (search.path != search.start)
        search_tables(request, &search, false);
    if (!search.has_path)
        search_tables(request, &search, true);
    if (!request->route && search.has_path)
        return REFUSE(request, WRONG_METHOD, "%.*s does not take %.20s", size, target, method);
    if (!request->route)
        return REFUSE(request, NO_SUCH_ROUTE, "there is no route %.*s; %s lists the endpoints",
                      size, target, router->endpoints_path);
    if (!request->route->method)
        return request->route->handle(request);
    TRY(take_parts(request, &search));
    return split_query(request, query);
}

icepin_status router_run(HttpRequest *request) {
    request->reply.code = 200;
    if (request->table->forwards)
        TRY(body_gather(request));
    else if (strcmp(request->method, "POST") == 0)
        TRY(body_parse(request));
    TRY(request->router->run(request));
    return buffer_status(&request->reply.text, &request->error);
}

/* It may quote bytes of the request, or have been cut within a character. */
static json_t *message_json(char *message) {
    json_t *json = json_string(message);
    for (char *at = message; !json && *at; at++)
        *at = (char)((unsigned char)*at < 0x80 ? *at : '?');
    return json ? json : json_string(message);
}

void router_write_failure(HttpRequest *request) {
    const RouteTable *table = request->table;
    bool is_relayed = request->relayed_status == request->status;
    if (is_relayed && !(table && table->write_failure)) {
        reply_relay(request, &request->relayed);
        return;
    }
    reply_reset(request,
                is_relayed ? request->relayed.code : request->router->failure_code(request));
    if (request->reply.code == 500)
        log_failure(request->options, "answer", request->route ? request->route->name : "a request",
                    &request->error);
    FailureWriter write =
        table && table->write_failure ? table->write_failure : request->router->write_failure;
    write(request, message_json(request->error.message));
}
