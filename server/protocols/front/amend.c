/* An amended answer gets an ETag that the upstream does not know. A client that comes back with it
 * therefore has the upstream answer in full, the amendment is decided anew, and this server says
 * 304 if the whole is as before. A client that holds an answer of the upstream's own gets the
 * upstream's 304, and goes on without the amendment, which is slower but right. */
#include "server/protocols/front/amend.h"

#include <strings.h>

#include "base/hash.h"
#include "server/protocols/front/routes.h"
#include "server/shared/catalog/caller.h"
#include "server/shared/catalog/upstream.h"
#include "server/shared/rest.h"
#include "server/shared/service.h"

#define NAMESPACE "/v1/{prefix}/namespaces/{namespace}"
#define TABLE NAMESPACE "/tables/{table}"
#define VIEW NAMESPACE "/views/{view}"

/* What clients take a catalog to have if it lists no endpoints, */
static const char *const usual_endpoints[] = {"GET /v1/{prefix}/namespaces",
                                              "POST /v1/{prefix}/namespaces",
                                              "GET " NAMESPACE,
                                              "DELETE " NAMESPACE,
                                              "POST " NAMESPACE "/properties",
                                              "GET " NAMESPACE "/tables",
                                              "POST " NAMESPACE "/tables",
                                              "POST " NAMESPACE "/register",
                                              "GET " TABLE,
                                              "POST " TABLE,
                                              "DELETE " TABLE,
                                              "POST " TABLE "/metrics",
                                              "POST /v1/{prefix}/tables/rename",
                                              "POST /v1/{prefix}/transactions/commit",
                                              NULL};

/* and with the setting view-endpoints-supported. */
static const char *const view_endpoints[] = {"GET " NAMESPACE "/views",
                                             "POST " NAMESPACE "/views",
                                             "GET " VIEW,
                                             "POST " VIEW,
                                             "DELETE " VIEW,
                                             "POST /v1/{prefix}/views/rename",
                                             NULL};

static icepin_status retag(HttpRequest *request, icepin_property *tag, const json_t *amendment) {
    const char *text, *held = request_header(request, "If-None-Match");
    size_t size = strlen(tag->value);
    bool is_quoted = size > 1 && tag->value[size - 1] == '"';
    TRY(json_to_text(amendment, JSON_COMPACT | JSON_SORT_KEYS, &request->arena, &text,
                     &request->error));
    TRY(arena_format(&request->arena, &tag->value, &request->error, "%.*s-icepin-%08x%s",
                     (int)(size - is_quoted), tag->value, hash_crc32(0, slice_of(text)),
                     is_quoted ? "\"" : ""));
    if (held && strstr(held, tag->value) && strcmp(request->method, "GET") == 0) {
        request->reply.code = 304;
        buffer_clear(&request->reply.text);
    }
    return ICEPIN_OK;
}

/* `amendment` is the part of the answer in which it may differ from the upstream's. */
static icepin_status replace_answer(HttpRequest *request, json_t *answer, const json_t *amendment) {
    Reply *reply = &request->reply;
    buffer_clear(&reply->text);
    TRY(reply_json(request, json_incref(answer)));
    for (size_t i = 0; i < reply->header_count; i++)
        if (strcasecmp(reply->headers[i].key, "ETag") == 0)
            TRY(retag(request, &reply->headers[i], amendment));
    return ICEPIN_OK;
}

/* Gives NULL unless the reply is a success with a JSON object. */
static json_t *parse_reply(const HttpRequest *request) {
    json_t *answer = NULL;
    if (request->reply.code != 200 ||
        json_parse(buffer_slice(&request->reply.text), &answer, NULL) != ICEPIN_OK)
        return NULL;
    if (json_is_object(answer))
        return answer;
    json_decref(answer);
    return NULL;
}

static icepin_status need_object(HttpRequest *request, json_t *answer, const char *name,
                                 json_t **out) {
    if (!json_is_object(json_member(answer, name)))
        TRY(json_set(answer, name, json_object(), &request->error));
    *out = json_member(answer, name);
    return ICEPIN_OK;
}

static icepin_status append_all(HttpRequest *request, json_t *endpoints, const char *const *texts) {
    for (; *texts; texts++)
        TRY(json_append(endpoints, json_string(*texts), &request->error));
    return ICEPIN_OK;
}

/* A list with only the server's own would take the usual ones away. */
static icepin_status add_endpoints(HttpRequest *request, json_t *config,
                                   const RouteTable *const *own) {
    static const char setting[] = "view-endpoints-supported";
    const char *has_views = config_setting(config, setting);
    has_views = has_views ? has_views : icepin_relay_property(request->options->relay, setting);
    if (json_array_size(json_member(config, "endpoints")) == 0) {
        TRY(json_set(config, "endpoints", json_array(), &request->error));
        TRY(append_all(request, json_member(config, "endpoints"), usual_endpoints));
        if (has_views && strcasecmp(has_views, "true") == 0)
            TRY(append_all(request, json_member(config, "endpoints"), view_endpoints));
    }
    for (; *own; own++)
        if (!rest_list_endpoints(*own, json_member(config, "endpoints")))
            return OUT_OF_MEMORY(&request->error);
    return ICEPIN_OK;
}

/* The server's own settings that its clients must share, to find the same tables and indexes. */
static icepin_status add_defaults(HttpRequest *request, json_t *defaults) {
    const ServerOptions *options = request->options;
    const char *root = options->tables.index_root,
               *prefix = icepin_relay_property(options->relay, "prefix");
    root = root ? root : icepin_relay_property(options->relay, ICEPIN_INDEX_ROOT_PROPERTY);
    if (root)
        TRY(json_set(defaults, ICEPIN_INDEX_ROOT_PROPERTY, json_string(root), &request->error));
    return prefix ? json_set(defaults, "prefix", json_string(prefix), &request->error) : ICEPIN_OK;
}

static icepin_status amend_config(HttpRequest *request, const char *warehouse, json_t *config,
                                  const RouteTable *const *own) {
    json_t *defaults, *overrides;
    TRY(need_object(request, config, "defaults", &defaults));
    TRY(need_object(request, config, "overrides", &overrides));
    json_object_del(defaults, "uri");
    json_object_del(overrides, "uri");
    TRY(add_defaults(request, defaults));
    TRY(caller_prepare_with(request, warehouse, config));
    TRY(planning_offer_catalog(&request->service->reachability, request, defaults));
    return add_endpoints(request, config, own);
}

icepin_status front_get_config(HttpRequest *request, const RouteTable *const *own) {
    const char *target = buffer_text(&request->target),
               *warehouse = request_parameter(request, "warehouse");
    if (!warehouse && (warehouse = icepin_relay_property(request->options->relay, "warehouse")))
        TRY(upstream_add_parameter(request, &target, "warehouse", warehouse));
    TRY(upstream_forward_to(request, target));
    if (request->reply.code != 200)
        return ICEPIN_OK;
    json_auto_t *config = parse_reply(request);
    if (!config)
        return REFUSE(request, BAD_GATEWAY, "the catalog's answer for /v1/config is not JSON");
    TRY(amend_config(request, warehouse, config, own));
    return replace_answer(request, config, config);
}

static icepin_status check_unrestricted(HttpRequest *request, const json_t *answer) {
    json_auto_t *part = json_pack("{sO?sO?}", "config", json_member(answer, "config"),
                                  "read-restrictions", json_member(answer, "read-restrictions"));
    const char *text;
    bool is_restricted;
    TRY(json_to_text(part, JSON_COMPACT, &request->arena, &text, &request->error));
    TRY(icepin_relay_is_restricted(catalog_of(request), text, &is_restricted, &request->error));
    return is_restricted ? ICEPIN_UNSUPPORTED : ICEPIN_OK;
}

/* A table's `uri` would lead the renewal of credentials, and signing, around the server. */
static icepin_status amend_table_config(HttpRequest *request, Judge *find_name,
                                        const json_t *answer, json_t *config) {
    Subjects table = {0};
    const char *metadata;
    TRY(caller_prepare(request));
    TRY(check_unrestricted(request, answer));
    TRY(find_name(request, &table));
    json_object_del(config, "uri");
    TRY(json_to_text(json_member(answer, "metadata"), JSON_COMPACT, &request->arena, &metadata,
                     &request->error));
    return planning_offer_table(&request->service->reachability, request, *table.names,
                                json_text(answer, "metadata-location"), metadata, config);
}

icepin_status amend_table(HttpRequest *request, Judge *find_name) {
    json_auto_t *answer = parse_reply(request);
    json_t *given = json_member(answer, "config");
    json_auto_t *config = json_is_object(given) ? json_copy(given) : json_object();
    if (!json_is_object(json_member(answer, "metadata")) || !config ||
        amend_table_config(request, find_name, answer, config) != ICEPIN_OK ||
        (given ? json_equal(given, config) : json_object_size(config) == 0))
        return ICEPIN_OK;
    TRY(json_set(answer, "config", json_incref(config), &request->error));
    return replace_answer(request, answer, config);
}
