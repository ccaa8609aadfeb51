#include "server/shared/rest.h"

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

icepin_status rest_namespace_name(HttpRequest *request, Name *out) {
    TRY(name_split(request, request->parts[0], UNIT_SEPARATOR, out));
    return name_check_shown(request, *out, NAME_NAMESPACE);
}

icepin_status rest_table_name(HttpRequest *request, Name *out) {
    TRY(name_split(request, request->parts[0], UNIT_SEPARATOR, out));
    TRY(name_child(request, *out, request->parts[1], out));
    return name_check_shown(request, *out, NAME_TABLE);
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
