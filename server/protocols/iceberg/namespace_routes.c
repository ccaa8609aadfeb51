/* The namespaces of Iceberg's REST protocol. */
#include <stdlib.h>

#include "server/http/body.h"
#include "server/protocols/iceberg/routes.h"
#include "server/shared/admission.h"
#include "server/shared/catalog/namespace.h"
#include "server/shared/rest.h"

static icepin_status list_below(HttpRequest *request, const char *parent) {
    NamePage page = {.to_json = name_json};
    TRY(name_split(request, parent, UNIT_SEPARATOR, &page.parent));
    return rest_reply_page(request, page, "namespaces");
}

/* Gives whether the text held any escape. */
static bool unescape(char *text) {
    char *out = text;
    for (; *text; text++) {
        bool is_escape = *text == '%' && strspn(text + 1, "0123456789ABCDEF") >= 2 &&
                         !text_starts_with(text, "%00");
        *out++ = (char)(is_escape ? strtol((char[]){text[1], text[2], '\0'}, NULL, 16) : *text);
        text += is_escape ? 2 : 0;
    }
    *out = '\0';
    return out < text;
}

/* PyIceberg escapes the parent twice. */
static icepin_status list_namespaces(HttpRequest *request) {
    const char *given = request_parameter(request, "parent");
    char *parent;
    TRY(request_copy(request, given ? given : "", &parent));
    icepin_status status = list_below(request, parent);
    if (status == ICEPIN_NO_SUCH_NAMESPACE && unescape(parent))
        return list_below(request, parent);
    return status;
}

static icepin_status reply_namespace(HttpRequest *request, Name name) {
    json_t *properties;
    TRY(namespace_load_properties(request, name, &properties));
    return reply_json(request,
                      json_pack("{soso}", "namespace", name_json(name), "properties", properties));
}

static icepin_status create_namespace(HttpRequest *request) {
    json_t *levels;
    icepin_property *properties;
    size_t count;
    Name name;
    TRY(request_need(request, request->json, "namespace", JSON_ARRAY, &levels));
    TRY(name_of_json(request, levels, &name));
    TRY(name_check_new(request, name, NAME_NAMESPACE));
    TRY(request_properties(request, "properties", 0, &properties, &count));
    TRY(admit_namespace(request, properties, count));
    TRY(namespace_create(request, name, properties, count));
    /* Another client may have dropped it already, which must not make the creation look refused. */
    return reply_namespace(request, name) == ICEPIN_OK
               ? ICEPIN_OK
               : reply_json(request,
                            json_pack("{sosO*}", "namespace", name_json(name), "properties",
                                      json_object_get(request->json, "properties")));
}

static icepin_status load_namespace(HttpRequest *request) {
    Name name;
    TRY(rest_namespace_name(request, &name));
    return reply_namespace(request, name);
}

static icepin_status check_namespace(HttpRequest *request) {
    Name name;
    bool exists;
    TRY(rest_namespace_name(request, &name));
    TRY(icepin_namespace_exists(catalog_of(request), name.text, &exists, &request->error));
    return exists ? reply_nothing(request) : name_missing(request, name, NAME_NAMESPACE);
}

static icepin_status drop_namespace(HttpRequest *request) {
    Name name;
    TRY(rest_namespace_name(request, &name));
    TRY(namespace_drop(request, name));
    return reply_nothing(request);
}

static icepin_status read_changes(HttpRequest *request, icepin_property **out, size_t *count) {
    json_t *removals;
    TRY(request_member(request, request->json, "removals", JSON_ARRAY, &removals));
    TRY(request_properties(request, "updates", json_array_size(removals), out, count));
    for (size_t i = 0; i < json_array_size(removals); i++) {
        const char *key = json_string_value(json_array_get(removals, i));
        if (!key)
            return BAD_REQUEST(request, "\"removals\" must be a list of strings");
        if (json_object_get(json_object_get(request->json, "updates"), key))
            return REFUSE(request, UNPROCESSABLE, "the key '%s' is both updated and removed", key);
        (*out)[(*count)++].key = key;
    }
    return ICEPIN_OK;
}

static json_t *describe_changes(const icepin_property *changes, size_t count,
                                const json_t *before) {
    json_t *answer = json_pack("{s[]s[]s[]}", "updated", "removed", "missing");
    for (const icepin_property *it = changes; it < changes + count; it++) {
        const char *list = it->value                          ? "updated"
                           : json_object_get(before, it->key) ? "removed"
                                                              : "missing";
        if (json_array_append_new(json_object_get(answer, list), json_string(it->key)) != 0) {
            json_decref(answer);
            return NULL;
        }
    }
    return answer;
}

static icepin_status check_growth(HttpRequest *request, json_t *properties) {
    Buffer stored = {&system_allocator};
    buffer_put_json(&stored, json_incref(properties));
    icepin_status status = buffer_status(&stored, &request->error);
    if (status == ICEPIN_OK)
        status = body_check_growth(request, buffer_text(&stored));
    buffer_free(&stored);
    return status;
}

static icepin_status update_properties(HttpRequest *request) {
    icepin_property *changes;
    size_t count;
    json_t *before;
    Name name;
    TRY(rest_namespace_name(request, &name));
    TRY(read_changes(request, &changes, &count));
    TRY(admit_namespace(request, changes, count));
    TRY(namespace_load_properties(request, name, &before));
    icepin_status status = request->body.is_heavy ? check_growth(request, before) : ICEPIN_OK;
    if (status == ICEPIN_OK)
        status = reply_json(request, describe_changes(changes, count, before));
    json_decref(before);
    TRY(status);
    return name_redact(
        request, name, NAME_NAMESPACE,
        icepin_namespace_update(catalog_of(request), name.text, changes, count, &request->error));
}

static const HttpRoute routes[] = {
    {"listNamespaces", "GET", "/v1/namespaces", ACCESS_READ, list_namespaces},
    {"createNamespace", "POST", "/v1/namespaces", ACCESS_WRITE, create_namespace},
    {"loadNamespaceMetadata", "GET", NAMESPACE_PATH, ACCESS_READ, load_namespace},
    {"namespaceExists", "HEAD", NAMESPACE_PATH, ACCESS_READ, check_namespace},
    {"dropNamespace", "DELETE", NAMESPACE_PATH, ACCESS_WRITE, drop_namespace},
    {"updateProperties", "POST", NAMESPACE_PATH "/properties", ACCESS_WRITE, update_properties},
};

const RouteTable iceberg_namespace_routes = {routes, COUNT_OF(routes)};
