#include "server/http/router.h"

#include <ctype.h>
#include <stdlib.h>

#include "server/http/body.h"
#include "server/runtime/log.h"

const HttpRoute *router_route(const Router *router, size_t number) {
    const RouteTable *const *tables = router->tables;
    for (size_t i = 0; number > 0 && i < router->table_count; number -= tables[i++]->count)
        if (number <= tables[i]->count)
            return &tables[i]->routes[number - 1];
    return NULL;
}

/* In place. Java's clients write a space as a plus even in a path, and all write a plus as %2B. */
static icepin_status decode(HttpRequest *request, char *text) {
    char *out = text += strcspn(text, "%+");
    for (; *text; text++) {
        if (*text != '%') {
            *out++ = (char)(*text == '+' ? ' ' : *text);
            continue;
        }
        if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
            return BAD_REQUEST(request, "a %% in a URL needs two hex digits; write one as %%25");
        *out = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
        if (*out++ == '\0')
            return BAD_REQUEST(request, "a URL cannot hold %%00");
        text += 2;
    }
    *out = '\0';
    return ICEPIN_OK;
}

static icepin_status split_query(HttpRequest *request, char *query) {
    for (char *pair; (pair = strsep(&query, "&"));) {
        char *name = strsep(&pair, "=");
        if (!*name && !pair)
            continue;
        if (request->parameter_count == MOST_PARAMETERS)
            return BAD_REQUEST(request, "a query has at most %d parameters", MOST_PARAMETERS);
        TRY(decode(request, name));
        if (pair)
            TRY(decode(request, pair));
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

static icepin_status take_parts(HttpRequest *request, char *const *parts) {
    for (size_t i = 0; parts[i]; i++) {
        *strchrnul(parts[i], '/') = '\0';
        TRY(decode(request, parts[i]));
        request->parts[i] = parts[i];
    }
    return ICEPIN_OK;
}

icepin_status router_find(HttpRequest *request, const char *method) {
    const Router *router = request->router;
    const RouteTable *const *tables = router->tables;
    char *query, *parts[MOST_PARTS + 1];
    bool has_path = false;
    request->method = method;
    TRY(buffer_status(&request->target, &request->error));
    TRY(request_copy(request, buffer_text(&request->target), &query));
    char *path = strsep(&query, "?");
    for (size_t i = 0, number = 1; i < router->table_count; i++) {
        for (const HttpRoute *it = tables[i]->routes; it < tables[i]->routes + tables[i]->count;
             it++, number++) {
            if (!matches(it->path, path, parts))
                continue;
            has_path = true;
            request->table = tables[i];
            if (it->method && strcmp(it->method, method) != 0)
                continue;
            request->route = it;
            request->route_number = number;
            if (!it->method)
                return it->handle(request);
            TRY(take_parts(request, parts));
            return split_query(request, query);
        }
    }
    return has_path
               ? REFUSE(request, WRONG_METHOD, "%.200s does not take %.20s", path, method)
               : REFUSE(request, NO_SUCH_ROUTE, "there is no route %.200s; %s lists the endpoints",
                        path, router->endpoints_path);
}

icepin_status router_run(HttpRequest *request) {
    request->reply.code = 200;
    if (strcmp(request->method, "POST") == 0)
        TRY(body_parse(request));
    if (request->route->access == ACCESS_WRITE)
        TRY(request->router->admit_write(request));
    TRY(request->route->handle(request));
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
    reply_reset(request, request->router->failure_code(request));
    if (request->reply.code == 500)
        log_failure(request->options, "answer", request->route ? request->route->name : "a request",
                    &request->error);
    const RouteTable *table = request->table;
    FailureWriter write =
        table && table->write_failure ? table->write_failure : request->router->write_failure;
    write(request, message_json(request->error.message));
}
