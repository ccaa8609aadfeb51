#include "server/shared/rest.h"

#define ENCODED_UNIT_SEPARATOR "%1F"

const char rest_timeout_json[] = "{\"error\":{\"message\":\"the request took too long to arrive\","
                                 "\"type\":\"RequestTimeoutException\",\"code\":408}}";

typedef struct RestFailure {
    unsigned code;
    const char *type; /* Clients go by it. */
} RestFailure;

static const RestFailure refusals[] = {
    [REFUSAL_NOT_AUTHORIZED] = {401, "NotAuthorizedException"},
    [REFUSAL_NO_SUCH_ROUTE] = {404, "NoSuchRouteException"},
    [REFUSAL_NO_SUCH_PLAN] = {404, "NoSuchPlanIdException"},
    [REFUSAL_NO_SUCH_PLAN_TASK] = {404, "NoSuchPlanTaskException"},
    [REFUSAL_WRONG_METHOD] = {405, "MethodNotAllowedException"},
    [REFUSAL_TOO_LARGE] = {413, "RequestTooLargeException"},
    [REFUSAL_UNPROCESSABLE] = {422, "UnprocessableEntityException"},
    [REFUSAL_TOO_BUSY] = {429, "TooManyRequestsException"},
    [REFUSAL_TOO_SLOW] = {408, "RequestTimeoutException"},
    [REFUSAL_BAD_GATEWAY] = {502, "BadGatewayException"},
    [REFUSAL_GATEWAY_TOO_SLOW] = {504, "GatewayTimeoutException"},
};

static const RestFailure statuses[] = {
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

const char *rest_separator(const HttpRequest *request) {
    const icepin_catalog *catalog =
        request->catalog ? request->catalog : request->options->tables.catalog;
    const char *given = request->is_forwarded && catalog
                            ? icepin_catalog_property(catalog, "namespace-separator")
                            : NULL;
    return given && *given ? given : ENCODED_UNIT_SEPARATOR;
}

/* As in Iceberg's own server, the text is split before it is decoded, so that a separator of %2E is
 * not a dot, and the old separator wins if it is there. */
static icepin_status split_namespace(HttpRequest *request, Name *out) {
    const char *separator = rest_separator(request), *encoded;
    if (strcmp(separator, ENCODED_UNIT_SEPARATOR) == 0 || strstr(request->parts[0], UNIT_SEPARATOR))
        return name_split(request, request->parts[0], UNIT_SEPARATOR, out);
    Slice part = request->encoded_parts[0];
    Name levels;
    TRY(ARENA_COPY(&request->arena, encoded, part.data, part.size, &request->error));
    TRY(name_split(request, encoded, separator, &levels));
    *out = (Name){0};
    for (size_t i = 0; i < levels.count; i++) {
        char *level;
        TRY(request_copy(request, levels.levels[i], &level));
        TRY(request_decode(request, level));
        TRY(name_child(request, *out, level, out));
    }
    return ICEPIN_OK;
}

icepin_status rest_namespace_name(HttpRequest *request, Name *out) {
    TRY(split_namespace(request, out));
    return name_check_shown(request, *out, NAME_NAMESPACE);
}

icepin_status rest_table_name(HttpRequest *request, Name *out) {
    TRY(split_namespace(request, out));
    TRY(name_child(request, *out, request->parts[1], out));
    return name_check_shown(request, *out, NAME_TABLE);
}

icepin_status rest_new_table_name(HttpRequest *request, Name *parent, Name *out) {
    json_t *level;
    char *kept;
    TRY(rest_namespace_name(request, parent));
    TRY(request_need(request, request->json, "name", JSON_STRING, &level));
    TRY(request_copy(request, json_string_value(level), &kept));
    TRY(name_child(request, *parent, kept, out));
    return name_check_new(request, *out, NAME_TABLE);
}

icepin_status rest_identifier(HttpRequest *request, const json_t *object, const char *member,
                              Name *out) {
    json_t *identifier, *levels, *level;
    TRY(request_need(request, object, member, JSON_OBJECT, &identifier));
    TRY(request_need(request, identifier, "namespace", JSON_ARRAY, &levels));
    TRY(request_need(request, identifier, "name", JSON_STRING, &level));
    TRY(name_of_json(request, levels, out));
    return name_child(request, *out, json_string_value(level), out);
}

static bool has_text(const json_t *list, const json_t *text) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), text))
            return true;
    return false;
}

bool rest_list_endpoints(const RouteTable *table, json_t *endpoints) {
    for (const HttpRoute *it = table->routes; it < table->routes + table->count; it++) {
        json_auto_t *endpoint = json_sprintf("%s " VERSION_PATH "/{prefix}%s", it->method,
                                             it->path + strlen(VERSION_PATH));
        if (!has_text(endpoints, endpoint) && json_array_append(endpoints, endpoint) != 0)
            return false;
    }
    return true;
}

/* A client that sends no token, not even an empty one, does not know of pages. */
icepin_status rest_reply_page(HttpRequest *request, NamePage page, const char *member) {
    page.token = request_parameter(request, "pageToken");
    page.size = page.token ? request_parameter(request, "pageSize") : NULL;
    TRY(page_list(request, &page));
    return reply_json(request,
                      json_pack("{soss?}", member, page.items, "next-page-token", page.next_token));
}

static RestFailure classify(const HttpRequest *request) {
    icepin_status status = request->status;
    if (request->refusal && status == ICEPIN_INVALID_ARGUMENT)
        return refusals[request->refusal];
    bool is_known = status < COUNT_OF(statuses) && statuses[status].code;
    return is_known ? statuses[status] : (RestFailure){500, "InternalServerError"};
}

unsigned rest_failure_code(const HttpRequest *request) {
    return classify(request).code;
}

void rest_write_failure(HttpRequest *request, json_t *message) {
    buffer_put_json(&request->reply.text,
                    json_pack("{s{sosssi}}", "error", "message", message, "type",
                              classify(request).type, "code", (int)request->reply.code));
}
