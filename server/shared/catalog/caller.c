#include "server/shared/catalog/caller.h"

#include "server/shared/catalog/callers.h"
#include "server/shared/catalog/upstream.h"

/* A catalog serves several requests at once, so its callback finds the request here. */
static _Thread_local HttpRequest *attached;

static void note_refusal(void *state, const icepin_relay_answer *answer, icepin_status status) {
    (void)state;
    HttpRequest *request = attached;
    if (request && answer->code >= 400)
        request->relayed_status =
            upstream_keep(request, answer, &request->relayed) == ICEPIN_OK ? status : ICEPIN_OK;
}

const char *config_setting(const json_t *config, const char *key) {
    const char *value = json_text(json_member(config, "overrides"), key);
    return value ? value : json_text(json_member(config, "defaults"), key);
}

/* One spelling for each: decoded, and without slashes at its ends. */
static icepin_status normalize_prefix(HttpRequest *request, const char *prefix, const char **out) {
    char *text;
    TRY(request_copy(request, prefix ? prefix + strspn(prefix, "/") : "", &text));
    for (size_t size = strlen(text); size > 0 && text[size - 1] == '/';)
        text[--size] = '\0';
    *out = text;
    return request_decode(request, text);
}

static icepin_status is_requested_prefix(HttpRequest *request, const char *prefix, bool *out) {
    const char *requested;
    TRY(normalize_prefix(request, request->prefix, &requested));
    TRY(normalize_prefix(request, prefix, &prefix));
    *out = !*requested || strcmp(requested, prefix) == 0;
    return ICEPIN_OK;
}

/* `*out` stays as it is if the upstream knows no such warehouse, or none for this caller. */
static icepin_status fetch_config(HttpRequest *request, const char *warehouse, const char **out,
                                  bool *has_prefix) {
    const char *target = "/v1/config";
    RelayedAnswer answer;
    json_auto_t *config = NULL;
    if (warehouse)
        TRY(upstream_add_parameter(request, &target, "warehouse", warehouse));
    TRY(upstream_get(request, target, &answer));
    if (answer.code == 400 || answer.code == 403 || answer.code == 404)
        return ICEPIN_OK;
    if (answer.code != 200) {
        bool is_denied = answer.code == 401 || answer.code == 419;
        request->relayed = answer;
        request->relayed_status = is_denied ? ICEPIN_ACCESS_DENIED : ICEPIN_CANCELLED;
        return FAIL(&request->error, request->relayed_status, "the catalog answers HTTP %u",
                    answer.code);
    }
    if (json_parse(answer.body, &config, NULL) != ICEPIN_OK)
        return REFUSE(request, BAD_GATEWAY, "the catalog's answer for /v1/config is not JSON");
    TRY(is_requested_prefix(request, config_setting(config, "prefix"), has_prefix));
    if (*has_prefix || !*out)
        *out = (const char *)answer.body.data;
    return ICEPIN_OK;
}

/* A request names only its prefix, and settings are had by warehouse. After a restart the server
 * has not seen which that was, but many catalogs use one word for both. */
static icepin_status find_config(HttpRequest *request, const char **out) {
    const ServerOptions *options = request->options;
    const char *prefix;
    bool has_prefix = false;
    KnownPrefix known;
    *out = NULL;
    TRY(normalize_prefix(request, request->prefix, &prefix));
    TRY(callers_find_prefix(options->callers, prefix, &request->arena, &known, &request->error));
    TRY(fetch_config(request,
                     known.settings ? known.warehouse
                                    : icepin_relay_property(options->relay, "warehouse"),
                     out, &has_prefix));
    if (!has_prefix && !known.settings && *prefix)
        TRY(fetch_config(request, prefix, out, &has_prefix));
    *out = *out ? *out : known.settings;
    return ICEPIN_OK;
}

static icepin_status attach(HttpRequest *request, const char *config) {
    const ServerOptions *options = request->options;
    icepin_relay_caller who = {sizeof who, .config_json = config, .prefix = request->prefix,
                               .on_refusal = note_refusal};
    SCOPED(buffer_free) Buffer key = {&system_allocator};
    icepin_property *headers;
    if (request->caller)
        return ICEPIN_OK;
    TRY(upstream_identity(request, &headers, &who.header_count));
    who.headers = headers;
    buffer_put_format(&key, "%s\n", who.prefix ? who.prefix : "");
    for (size_t i = 0; i < who.header_count; i++)
        buffer_put_format(&key, "%s: %s\n", headers[i].key, headers[i].value);
    TRY(buffer_status(&key, &request->error));
    request->caller = callers_find(options->callers, buffer_slice(&key));
    if (!request->caller && !config)
        TRY(find_config(request, &who.config_json));
    if (!request->caller)
        TRY(callers_add(options->callers, buffer_slice(&key), options->relay, &who,
                        &request->caller, &request->error));
    request->catalog = request->caller->catalog;
    attached = request;
    return ICEPIN_OK;
}

/* So it is on loopback if neither has any credentials, and both mean the same warehouse. */
static icepin_status is_like_the_server(HttpRequest *request, bool *out) {
    const ServerOptions *options = request->options;
    icepin_property *headers;
    size_t count;
    *out = false;
    if (options->is_exposed || !options->tables.catalog ||
        icepin_relay_has_credentials(options->relay))
        return ICEPIN_OK;
    TRY(upstream_identity(request, &headers, &count));
    return count > 0
               ? ICEPIN_OK
               : is_requested_prefix(
                     request, icepin_catalog_property(options->tables.catalog, "prefix"), out);
}

icepin_status caller_prepare(HttpRequest *request) {
    bool is_alike;
    if (!request->is_forwarded || request->catalog)
        return ICEPIN_OK;
    TRY(is_like_the_server(request, &is_alike));
    request->catalog = is_alike ? request->options->tables.catalog : NULL;
    return is_alike ? ICEPIN_OK : attach(request, NULL);
}

static icepin_status note_prefix(HttpRequest *request, const char *warehouse,
                                 const json_t *config) {
    KnownPrefix known = {warehouse};
    const char *prefix;
    json_auto_t *settings =
        json_pack("{s{ss?ss?}}", "overrides", "namespace-separator",
                  config_setting(config, "namespace-separator"), "scan-planning-mode",
                  config_setting(config, "scan-planning-mode"));
    TRY(json_to_text(settings, JSON_COMPACT, &request->arena, &known.settings, &request->error));
    TRY(normalize_prefix(request, request->prefix, &prefix));
    return callers_note_prefix(request->options->callers, prefix, known, &request->error);
}

icepin_status caller_prepare_with(HttpRequest *request, const char *warehouse,
                                  const json_t *config) {
    const char *prefix = config_setting(config, "prefix"), *text;
    prefix = prefix ? prefix + strspn(prefix, "/") : "";
    TRY(arena_text(&request->arena, *prefix ? prefix : NULL, &request->prefix, &request->error));
    TRY(note_prefix(request, warehouse, config));
    TRY(json_to_text(config, JSON_COMPACT, &request->arena, &text, &request->error));
    return attach(request, text);
}

void caller_detach(HttpRequest *request) {
    caller_release(request->caller);
    request->caller = NULL;
    request->catalog = NULL;
    attached = NULL;
}

icepin_context *caller_context(const HttpRequest *request) {
    return request->caller ? request->caller->context : request->options->context;
}

icepin_status caller_open_table(HttpRequest *request, Name name, icepin_table **out) {
    icepin_table_options by_name = request->options->tables;
    *out = NULL;
    bool is_alike = false;
    if (request->is_forwarded) {
        TRY(is_like_the_server(request, &is_alike));
        TRY(attach(request, NULL));
    }
    by_name.catalog = catalog_of(request);
    by_name.is_name = true;
    by_name.is_confined = request->is_forwarded && !is_alike && !request->options->trusts_writers;
    request->relayed_status = ICEPIN_OK;
    icepin_status status =
        icepin_table_open(caller_context(request), name.text, &by_name, out, &request->error);
    request->is_for_upstream = request->is_forwarded && status == ICEPIN_UNSUPPORTED;
    return name_redact(request, name, NAME_TABLE, status);
}
