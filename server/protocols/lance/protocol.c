#include "server/protocols/lance/protocol.h"

#include "base/spelling.h"

/* Clients go by these alone, and not by the status of HTTP. */
typedef enum LanceCode {
    LANCE_UNSUPPORTED = 0,
    LANCE_NAMESPACE_NOT_FOUND = 1,
    LANCE_NAMESPACE_ALREADY_EXISTS = 2,
    LANCE_NAMESPACE_NOT_EMPTY = 3,
    LANCE_TABLE_NOT_FOUND = 4,
    LANCE_TABLE_ALREADY_EXISTS = 5,
    LANCE_INVALID_INPUT = 13,
    LANCE_CONCURRENT_MODIFICATION = 14,
    LANCE_PERMISSION_DENIED = 15,
    LANCE_UNAUTHENTICATED = 16,
    LANCE_SERVICE_UNAVAILABLE = 17,
    LANCE_INTERNAL = 18,
    LANCE_THROTTLING = 21
} LanceCode;

icepin_status lance_delimiter(HttpRequest *request, const char **out) {
    const char *given = request_parameter(request, "delimiter");
    *out = given ? given : "$";
    return **out ? ICEPIN_OK : BAD_REQUEST(request, "the delimiter is empty");
}

static icepin_status check_body_agrees(HttpRequest *request, Name name, const char *delimiter) {
    json_t *levels;
    Name other;
    TRY(request_member(request, request->json, "id", JSON_ARRAY, &levels));
    if (!levels)
        return ICEPIN_OK;
    TRY(name_of_json(request, levels, &other));
    if (other.count == name.count && (name.count == 0 || strcmp(other.text, name.text) == 0))
        return ICEPIN_OK;
    return BAD_REQUEST(request,
                       "the \"id\" in the body is not the one in the path, '%s'; if a level holds "
                       "'%s', choose another delimiter",
                       request->parts[0], delimiter);
}

icepin_status lance_name(HttpRequest *request, NameKind kind, Name *out) {
    const char *delimiter, *id = request->parts[0];
    TRY(lance_delimiter(request, &delimiter));
    TRY(name_split(request, strcmp(id, delimiter) == 0 ? "" : id, delimiter, out));
    if (kind == NAME_TABLE && out->count == 0)
        return BAD_REQUEST(request, "'%s' is the root namespace, and not a table", id);
    return check_body_agrees(request, *out, delimiter);
}

icepin_status lance_choice(HttpRequest *request, const char *member, const char *const *choices,
                           size_t *out) {
    json_t *value;
    TRY(request_member(request, request->json, member, JSON_STRING, &value));
    for (*out = 0; choices[*out]; ++*out)
        if (!value || spelling_is_alike(json_string_value(value), choices[*out], "_"))
            return ICEPIN_OK;
    icepin_status status = BAD_REQUEST(request, "\"%s\" is not '%.40s' but one of: %s", member,
                                       json_string_value(value), *choices);
    while (*++choices)
        status = BAD_REQUEST(request, "%s, %s", request->error.message, *choices);
    return status;
}

static json_t *last_level_json(Name name) {
    return json_string(name.levels[name.count - 1]);
}

icepin_status lance_reply_page(HttpRequest *request, const char *format, const char *member) {
    NamePage page = {.format = format,
                     .token = request_parameter(request, "page_token"),
                     .size = request_parameter(request, "limit"),
                     .to_json = last_level_json};
    TRY(lance_name(request, NAME_NAMESPACE, &page.parent));
    TRY(page_list(request, &page));
    return reply_json(request, json_pack(page.next_token ? "{soss}" : "{so}", member, page.items,
                                         "page_token", page.next_token));
}

icepin_status lance_refuse(HttpRequest *request, const char *what) {
    return FAIL(&request->error, ICEPIN_UNSUPPORTED,
                "%s is not supported: this server keeps only the names and locations of Lance "
                "datasets; open the dataset with Lance instead",
                what);
}

static LanceCode code_of_refusal(Refusal refusal) {
    return refusal == REFUSAL_NOT_AUTHORIZED ? LANCE_UNAUTHENTICATED
           : refusal == REFUSAL_TOO_BUSY     ? LANCE_THROTTLING
                                             : LANCE_INVALID_INPUT;
}

static LanceCode code_of(const HttpRequest *request, LanceCode already_exists) {
    switch (request->status) {
    case ICEPIN_INVALID_ARGUMENT:
        return code_of_refusal(request->refusal);
    case ICEPIN_UNSUPPORTED:
        return LANCE_UNSUPPORTED;
    case ICEPIN_NO_SUCH_NAMESPACE:
        return LANCE_NAMESPACE_NOT_FOUND;
    case ICEPIN_NO_SUCH_TABLE:
        return LANCE_TABLE_NOT_FOUND;
    case ICEPIN_ALREADY_EXISTS:
        return already_exists;
    case ICEPIN_NOT_EMPTY:
        return LANCE_NAMESPACE_NOT_EMPTY;
    case ICEPIN_CONFLICT:
        return LANCE_CONCURRENT_MODIFICATION;
    case ICEPIN_ACCESS_DENIED:
        return LANCE_PERMISSION_DENIED;
    case ICEPIN_CANCELLED:
        return LANCE_SERVICE_UNAVAILABLE;
    default:
        return LANCE_INTERNAL;
    }
}

static void write_failure(HttpRequest *request, json_t *message, LanceCode already_exists) {
    buffer_put_json(&request->reply.text, json_pack("{sosi}", "error", message, "code",
                                                    (int)code_of(request, already_exists)));
}

void lance_write_namespace_failure(HttpRequest *request, json_t *message) {
    write_failure(request, message, LANCE_NAMESPACE_ALREADY_EXISTS);
}

void lance_write_table_failure(HttpRequest *request, json_t *message) {
    write_failure(request, message, LANCE_TABLE_ALREADY_EXISTS);
}
