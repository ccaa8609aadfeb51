#include "server/shared/rest.h"

const char rest_timeout_json[] = "{\"error\":{\"message\":\"the request took too long to arrive\","
                                 "\"type\":\"RequestTimeoutException\",\"code\":408}}";

static const char *const refusal_types[] = {
    [REFUSAL_NOT_AUTHORIZED] = "NotAuthorizedException",
    [REFUSAL_NO_SUCH_ROUTE] = "NoSuchRouteException",
    [REFUSAL_WRONG_METHOD] = "MethodNotAllowedException",
    [REFUSAL_TOO_LARGE] = "RequestTooLargeException",
    [REFUSAL_UNPROCESSABLE] = "UnprocessableEntityException",
    [REFUSAL_TOO_BUSY] = "TooManyRequestsException",
    [REFUSAL_TOO_SLOW] = "RequestTimeoutException",
};

static const char *const status_types[] = {
    [ICEPIN_INVALID_ARGUMENT] = "BadRequestException",
    [ICEPIN_ACCESS_DENIED] = "ForbiddenException",
    [ICEPIN_NOT_FOUND] = "NotFoundException",
    [ICEPIN_NO_SUCH_NAMESPACE] = "NoSuchNamespaceException",
    [ICEPIN_NO_SUCH_TABLE] = "NoSuchTableException",
    [ICEPIN_NO_SUCH_INDEX] = "NoSuchIndexException",
    [ICEPIN_UNSUPPORTED] = "UnsupportedOperationException",
    [ICEPIN_ALREADY_EXISTS] = "AlreadyExistsException",
    [ICEPIN_CONFLICT] = "CommitFailedException",
    [ICEPIN_NOT_EMPTY] = "NamespaceNotEmptyException",
    [ICEPIN_SCAN_LIMIT] = "ScanLimitException",
    [ICEPIN_OUTCOME_UNKNOWN] = "CommitStateUnknownException",
    [ICEPIN_CANCELLED] = "ServiceUnavailableException",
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

/* Clients go by the type. */
static const char *failure_type(const HttpRequest *request) {
    icepin_status status = request->status;
    if (request->refusal && status == ICEPIN_INVALID_ARGUMENT)
        return refusal_types[request->refusal];
    bool is_known = status < COUNT_OF(status_types) && status_types[status];
    return is_known ? status_types[status] : "InternalServerError";
}

void rest_write_failure(HttpRequest *request, json_t *message) {
    buffer_put_json(&request->reply.text,
                    json_pack("{s{sosssi}}", "error", "message", message, "type",
                              failure_type(request), "code", (int)request->reply.code));
}
