#include "server/http/router.h"

#include <ctype.h>
#include <stdlib.h>

#include "server/shared/admission.h"
#include "server/shared/service.h"

/* The busiest first. */
static const RouteTable *const tables[] = {
    &row_routes,   &status_routes,          &namespace_routes,   &table_routes,
    &index_routes, &lance_namespace_routes, &lance_table_routes, &lance_data_routes};

typedef struct Failure {
    unsigned code;
    const char *type; /* Iceberg's clients go by it. */
} Failure;

static const Failure refusals[] = {
    [REFUSAL_NOT_AUTHORIZED] = {401, "NotAuthorizedException"},
    [REFUSAL_NO_SUCH_ROUTE] = {404, "NoSuchRouteException"},
    [REFUSAL_WRONG_METHOD] = {405, "MethodNotAllowedException"},
    [REFUSAL_TOO_LARGE] = {413, "RequestTooLargeException"},
    [REFUSAL_UNPROCESSABLE] = {422, "UnprocessableEntityException"},
    [REFUSAL_TOO_BUSY] = {429, "TooManyRequestsException"},
    [REFUSAL_TOO_SLOW] = {408, "RequestTimeoutException"},
};

static const Failure statuses[] = {
    [ICEPIN_INVALID_ARGUMENT] = {400, "BadRequestException"},
    [ICEPIN_ACCESS_DENIED] = {403, "ForbiddenException"},
    [ICEPIN_NOT_FOUND] = {404, "NotFoundException"},
    [ICEPIN_NO_SUCH_NAMESPACE] = {404, "NoSuchNamespaceException"},
    [ICEPIN_NO_SUCH_TABLE] = {404, "NoSuchTableException"},
    [ICEPIN_NO_SUCH_INDEX] = {404, "NoSuchIndexException"},
    [ICEPIN_UNSUPPORTED] = {406, "UnsupportedOperationException"},
    [ICEPIN_ALREADY_EXISTS] = {409, "AlreadyExistsException"},
    [ICEPIN_CONFLICT] = {409, "CommitFailedException"},
    [ICEPIN_NOT_EMPTY] = {409, "NamespaceNotEmptyException"},
    [ICEPIN_SCAN_LIMIT] = {422, "ScanLimitException"},
    [ICEPIN_OUTCOME_UNKNOWN] = {500, "CommitStateUnknownException"},
    [ICEPIN_CANCELLED] = {503, "ServiceUnavailableException"},
};

const Route *router_route(size_t number) {
    for (size_t i = 0; number > 0 && i < COUNT_OF(tables); number -= tables[i++]->count)
        if (number <= tables[i]->count)
            return &tables[i]->routes[number - 1];
    return NULL;
}

/* In place. Java's clients write a space as a plus even in a path, and all write a plus as %2B. */
static icepin_status decode(Request *request, char *text) {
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

static icepin_status split_query(Request *request, char *query) {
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

static icepin_status take_parts(Request *request, char *const *parts) {
    for (size_t i = 0; parts[i]; i++) {
        *strchrnul(parts[i], '/') = '\0';
        TRY(decode(request, parts[i]));
        request->parts[i] = parts[i];
    }
    return ICEPIN_OK;
}

icepin_status router_find(Request *request, const char *method) {
    char *query, *parts[MOST_PARTS + 1];
    bool has_path = false;
    request->method = method;
    TRY(text_status(&request->target, &request->error));
    TRY(request_copy(request, request->target.data, &query));
    char *path = strsep(&query, "?");
    for (size_t i = 0, number = 1; i < COUNT_OF(tables); i++) {
        for (const Route *it = tables[i]->routes; it < tables[i]->routes + tables[i]->count;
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
    return has_path ? REFUSE(request, WRONG_METHOD, "%.200s does not take %.20s", path, method)
                    : REFUSE(request, NO_SUCH_ROUTE,
                             "there is no route %.200s; /v1/config lists the endpoints", path);
}

icepin_status router_run(Request *request) {
    request->reply.code = 200;
    if (strcmp(request->method, "POST") == 0)
        TRY(body_parse(request));
    if (request->route->access == ACCESS_WRITE)
        TRY(admit_write(request));
    TRY(request->route->handle(request));
    return text_status(&request->reply.text, &request->error);
}

static Failure classify(const Request *request) {
    icepin_status status = request->status;
    if (request->refusal && status == ICEPIN_INVALID_ARGUMENT)
        return refusals[request->refusal];
    /* A 404 for a file that is gone would pass for a key or a table that is not there. */
    bool is_known = status < COUNT_OF(statuses) && statuses[status].code &&
                    !(request->table == &row_routes && status == ICEPIN_NOT_FOUND);
    return is_known ? statuses[status] : (Failure){500, "InternalServerError"};
}

/* It may quote bytes of the request, or have been cut within a character. */
static json_t *message_json(char *message) {
    json_t *json = json_string(message);
    for (char *at = message; !json && *at; at++)
        *at = (char)((unsigned char)*at < 0x80 ? *at : '?');
    return json ? json : json_string(message);
}

/* The library tells which file it may not touch, but does not know the server's options. */
static void add_way_forward(icepin_error *error) {
    if (strstr(error->message, "outside the folders that are allowed"))
        error_set(error, error->status, "%s; start the server with that folder in --allow",
                  error->message);
    else if (strstr(error->message, "not among the files that are allowed"))
        error_set(error, error->status,
                  "%s, since it is the server's own or lies with a table that --tables hides; a "
                  "server without --writable would read it",
                  error->message);
}

void router_spell_failure(Request *request) {
    Reply *reply = &request->reply;
    Failure failure = classify(request);
    if (reply->more.close)
        reply->more.close(reply->more.state);
    text_clear(&reply->text);
    *reply = (Reply){failure.code, "application/json", reply->text};
    if (failure.code == 500)
        server_warn(request->server, "answer", request->route ? request->route->name : "a request",
                    &request->error);
    if (request->status == ICEPIN_ACCESS_DENIED)
        add_way_forward(&request->error);
    json_t *message = message_json(request->error.message);
    if (request->table && request->table->spell_failure)
        request->table->spell_failure(request, message);
    else
        text_put_json(&reply->text, json_pack("{s{sosssi}}", "error", "message", message, "type",
                                              failure.type, "code", (int)failure.code));
}
