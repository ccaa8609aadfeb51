#include "catalog/rest.h"

#include "base/escape.h"
#include "catalog/rest_client.h"
#include "catalog/restriction.h"
#include "storage/s3/service.h"
#include "storage/vended.h"

#define NAMESPACE "/namespaces/{namespace}"
#define TABLE NAMESPACE "/tables/{table}"

/* clang-format off */
static const struct {
    RestRoute create_namespace, list_namespaces, load_namespace, update_namespace, drop_namespace,
        list_tables, create_table, register_table, load_table, commit_table, drop_table, rename;
} routes = {
    {"create a namespace", "POST", "/namespaces", ICEPIN_NO_SUCH_NAMESPACE, ICEPIN_ALREADY_EXISTS},
    {"list namespaces", "GET", "/namespaces", ICEPIN_NO_SUCH_NAMESPACE, .is_answered = true},
    {"load a namespace", "GET", NAMESPACE, ICEPIN_NO_SUCH_NAMESPACE, .is_answered = true},
    {"update a namespace", "POST", NAMESPACE "/properties", ICEPIN_NO_SUCH_NAMESPACE},
    {"drop a namespace", "DELETE", NAMESPACE, ICEPIN_NO_SUCH_NAMESPACE, ICEPIN_NOT_EMPTY},
    {"list tables", "GET", NAMESPACE "/tables", ICEPIN_NO_SUCH_NAMESPACE, .is_answered = true},
    {"create a table", "POST", NAMESPACE "/tables", ICEPIN_NO_SUCH_NAMESPACE,
     ICEPIN_ALREADY_EXISTS, .is_answered = true},
    {"register a table", "POST", NAMESPACE "/register", ICEPIN_NO_SUCH_NAMESPACE,
     ICEPIN_ALREADY_EXISTS},
    {"load a table", "GET", TABLE, ICEPIN_NO_SUCH_TABLE, .is_answered = true},
    {"commit to a table", "POST", TABLE, ICEPIN_NO_SUCH_TABLE, .is_answered = true},
    {"drop a table", "DELETE", TABLE, ICEPIN_NO_SUCH_TABLE},
    {"rename a table", "POST", "/tables/rename", ICEPIN_NO_SUCH_TABLE, ICEPIN_ALREADY_EXISTS},
};
/* clang-format on */

/* Where the items of a listing go. */
typedef struct RestListing {
    const RestClient *client;
    icepin_name parent;
    icepin_name_callback on_namespace;
    icepin_entry_callback on_table;
    void *state;
} RestListing;

static const Allocator *allocator_of(const RestClient *client) {
    return &client->catalog->context->allocator;
}

/* These two give NULL if memory runs out. */

static json_t *levels_json(icepin_name name) {
    return json_of_strings(name.levels, name.count);
}

static json_t *identifier_json(icepin_name table) {
    return json_pack("{soss}", "namespace", levels_json(name_parent(table)), "name",
                     table.levels[table.count - 1]);
}

/* Servers make folders of names, so a slash could lead out of the warehouse. */
static icepin_status check_new_level(const char *level, icepin_error *error) {
    if (strchr(level, '/'))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the name \"%s\" holds a slash, which a REST catalog may take for a path; "
                    "choose another",
                    level);
    return rest_check_level(level, error);
}

static icepin_status post(RestClient *client, const RestRoute *route, icepin_name name,
                          json_t *body, icepin_error *error) {
    return rest_post(client, (RestRequest){route, name, .body = body}, error);
}

/* Adds each property to `updates`, or if it has no value its key to `removals`. */
static bool sort_properties(const icepin_property *properties, size_t count, json_t *updates,
                            json_t *removals) {
    for (const icepin_property *property = properties; count > 0; property++, count--) {
        if (property->value
                ? json_object_set_new(updates, property->key, json_string(property->value))
                : json_array_append_new(removals, json_string(property->key)))
            return false;
    }
    return true;
}

static icepin_status create_namespace(void *state, icepin_name name,
                                      const icepin_property *properties, size_t count,
                                      icepin_error *error) {
    TRY(rest_check_namespace(state, name, error));
    for (size_t i = 0; i < name.count; i++)
        TRY(check_new_level(name.levels[i], error));
    json_t *body = json_pack("{sos{}}", "namespace", levels_json(name), "properties");
    if (!sort_properties(properties, count, json_object_get(body, "properties"), NULL)) {
        json_decref(body);
        return OUT_OF_MEMORY(error);
    }
    return post(state, &routes.create_namespace, name, body, error);
}

static icepin_status update_namespace(void *state, icepin_name name, const icepin_property *changes,
                                      size_t count, icepin_error *error) {
    json_t *body = json_pack("{s{}s[]}", "updates", "removals");
    if (!sort_properties(changes, count, json_object_get(body, "updates"),
                         json_object_get(body, "removals"))) {
        json_decref(body);
        return OUT_OF_MEMORY(error);
    }
    return post(state, &routes.update_namespace, name, body, error);
}

static icepin_status give_properties(json_t *object, icepin_property_callback callback, void *state,
                                     icepin_error *error) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (rest_setting_text(value))
            TRY(callback(state, &(icepin_property){key, rest_setting_text(value)}, error));
    }
    return ICEPIN_OK;
}

static icepin_status load_namespace(void *state, icepin_name name,
                                    icepin_property_callback callback, void *callback_state,
                                    icepin_error *error) {
    json_auto_t *answer = NULL;
    TRY(rest_call(state, (RestRequest){&routes.load_namespace, name}, &answer, error));
    json_t *properties = callback ? json_member(answer, "properties") : NULL;
    return give_properties(properties, callback, callback_state, error);
}

static icepin_status drop_namespace(void *state, icepin_name name, icepin_error *error) {
    return rest_call(state, (RestRequest){&routes.drop_namespace, name}, NULL, error);
}

static icepin_status give_namespace(const RestListing *listing, const json_t *levels,
                                    icepin_error *error) {
    icepin_name parent = listing->parent;
    if (!json_is_string(json_array_get(levels, 0)))
        return rest_malformed(listing->client, &routes.list_namespaces, "a name's levels", error);
    /* A server without nested namespaces answers with the top level, whatever was asked. */
    for (size_t i = 0; i < parent.count; i++) {
        const char *level = json_string_value(json_array_get(levels, i));
        if (!level || strcmp(level, parent.levels[i]) != 0)
            return ICEPIN_OK;
    }
    const char *child = json_string_value(json_array_get(levels, parent.count));
    return child ? listing->on_namespace(listing->state, child, error) : ICEPIN_OK;
}

static icepin_status give_table(const RestListing *listing, const json_t *identifier,
                                icepin_error *error) {
    icepin_entry entry = {sizeof entry, json_text(identifier, "name"), ICEPIN_FORMAT_ICEBERG};
    if (!entry.name)
        return rest_malformed(listing->client, &routes.list_tables, "a table's name", error);
    return listing->on_table(listing->state, &entry, error);
}

static icepin_status put_page_query(const RestListing *listing, const char *token, Buffer *query,
                                    icepin_error *error) {
    buffer_clear(query);
    buffer_put_text(query, "pageToken=");
    escape_put_url(slice_of(token), query);
    if (listing->client->page_size) {
        buffer_put_text(query, "&pageSize=");
        escape_put_url(slice_of(listing->client->page_size), query);
    }
    if (listing->on_namespace && listing->parent.count > 0) {
        buffer_put_text(query, "&parent=");
        TRY(rest_put_namespace(listing->client, listing->parent, query, error));
    }
    return buffer_append(query, "", 1, error);
}

static icepin_status give_page(const RestListing *listing, const RestRoute *route,
                               const json_t *page, icepin_error *error) {
    const json_t *items = json_member(page, listing->on_namespace ? "namespaces" : "identifiers");
    if (items && !json_is_array(items))
        return rest_malformed(listing->client, route, "a list", error);
    for (size_t i = 0; i < json_array_size(items); i++)
        TRY((listing->on_namespace ? give_namespace : give_table)(listing, json_array_get(items, i),
                                                                  error));
    return ICEPIN_OK;
}

static icepin_status list_pages(RestClient *client, const RestRoute *route,
                                const RestListing *listing, icepin_error *error) {
    SCOPED(buffer_free) Buffer query = {.allocator = allocator_of(client)};
    json_auto_t *page = NULL;
    json_auto_t *tokens = json_object();
    const char *token = "";
    do {
        if (json_object_get(tokens, token))
            return rest_malformed(client, route, "a page token that is new", error);
        TRY(json_set(tokens, token, json_true(), error));
        TRY(put_page_query(listing, token, &query, error));
        json_decrefp(&page);
        RestRequest request = {route, listing->parent, (const char *)query.data};
        TRY(rest_call(client, request, &page, error));
        TRY(give_page(listing, route, page, error));
        token = json_text(page, "next-page-token");
    } while (token && token[0]);
    return ICEPIN_OK;
}

static icepin_status list_namespaces(void *state, icepin_name parent, icepin_name_callback callback,
                                     void *callback_state, icepin_error *error) {
    RestListing listing = {state, parent, .on_namespace = callback, .state = callback_state};
    return list_pages(state, &routes.list_namespaces, &listing, error);
}

static icepin_status list_entries(void *state, icepin_name namespace_name,
                                  icepin_entry_callback callback, void *callback_state,
                                  icepin_error *error) {
    if (namespace_name.count == 0)
        return ICEPIN_OK;
    RestListing listing = {state, namespace_name, .on_table = callback, .state = callback_state};
    return list_pages(state, &routes.list_tables, &listing, error);
}

static icepin_status append_property(void *state, const icepin_property *property,
                                     icepin_error *error) {
    return buffer_append(state, property, sizeof *property, error);
}

/* The texts are on loan from `answer`, or in the arena. */
static icepin_status list_storage_settings(json_t *answer, Arena *arena, Buffer *out,
                                           icepin_error *error) {
    static const char *const whole[] = {VENDED_SETTING, S3_SIGNING_CONFIG};
    TRY(give_properties(json_member(answer, "config"), append_property, out, error));
    for (size_t i = 0; i < COUNT_OF(whole); i++) {
        const json_t *member = json_member(answer, whole[i]);
        icepin_property setting = {whole[i]};
        if (!json_is_object(member) && json_array_size(member) == 0)
            continue;
        TRY(json_to_text(member, JSON_COMPACT, arena, &setting.value, error));
        TRY(append_property(out, &setting, error));
    }
    return ICEPIN_OK;
}

/* Makes a request that is answered with a table, and hands that on. */
static icepin_status call_for_table(RestClient *client, RestRequest request, const char *name,
                                    icepin_entry_callback callback, void *state,
                                    icepin_error *error) {
    SCOPED(arena_free) Arena arena = catalog_scratch(client->catalog);
    json_t *answer;
    TRY(rest_call(client, request, &answer, error));
    Buffer text = {.allocator = allocator_of(client)}, settings = text;
    icepin_status status = ICEPIN_OK;
    const json_t *metadata = json_member(answer, "metadata");
    const char *location = json_text(metadata, "location");
    icepin_entry entry = {sizeof entry, name, ICEPIN_FORMAT_ICEBERG};
    bool is_staged = json_is_true(json_member(request.body, "stage-create"));
    entry.location = is_staged ? NULL : json_text(answer, "metadata-location");
    if (!location || (!is_staged && !entry.location))
        TRY_OR_DONE(rest_malformed(client, request.route, "a table's metadata", error));
    if (!callback)
        goto done;
    TRY_OR_DONE(json_write(metadata, JSON_COMPACT, &text, error));
    TRY_OR_DONE(buffer_append(&text, "", 1, error));
    TRY_OR_DONE(list_storage_settings(answer, &arena, &settings, error));
    if (restriction_is_imposed(json_member(answer, READ_RESTRICTIONS)))
        TRY_OR_DONE(
            append_property(&settings, &(icepin_property){READ_RESTRICTIONS, "true"}, error));
    entry.metadata_json = (const char *)text.data;
    entry.properties = BUFFER_ITEMS(&settings, icepin_property);
    entry.property_count = BUFFER_COUNT(&settings, icepin_property);
    status = callback(state, &entry, error);
done:
    /* The change is made, so no status may suggest that it is not. */
    if (status == ICEPIN_OUT_OF_MEMORY && request.body && !is_staged)
        status = FAIL(error, ICEPIN_OUTCOME_UNKNOWN, "out of memory after a change was sent");
    buffer_free(&text);
    buffer_free(&settings);
    json_decref(answer);
    return status;
}

static icepin_status load_entry(void *state, icepin_name name, icepin_entry_callback callback,
                                void *callback_state, icepin_error *error) {
    return call_for_table(state, (RestRequest){&routes.load_table, name},
                          name.levels[name.count - 1], callback, callback_state, error);
}

/* The protocol leaves these IDs to the server, but Iceberg's own cannot parse a request without. */
static icepin_status number_definitions(json_t *request, icepin_error *error) {
    json_t *spec = json_member(request, "partition-spec");
    json_t *order = json_member(request, "write-order");
    if (json_is_object(spec))
        TRY(json_set_if_absent(spec, "spec-id", json_integer(0), error));
    if (!json_is_object(order))
        return ICEPIN_OK;
    bool is_sorted = json_array_size(json_member(order, "fields")) > 0;
    return json_set_if_absent(order, "order-id", json_integer(is_sorted), error);
}

static icepin_status create_table(void *state, icepin_name namespace_name, const char *request_json,
                                  icepin_entry_callback callback, void *callback_state,
                                  icepin_error *error) {
    json_auto_t *body = NULL;
    TRY(error_in_request(json_parse(slice_of(request_json), &body, error), error));
    RestRequest request = {&routes.create_table, namespace_name, .body = body};
    const char *name = json_text(body, "name");
    TRY(name ? check_new_level(name, error)
             : FAIL(error, ICEPIN_INVALID_ARGUMENT, "the request lacks the table's name"));
    TRY(number_definitions(body, error));
    icepin_status status = call_for_table(state, request, name, callback, callback_state, error);
    bool is_staged = json_is_true(json_member(body, "stage-create"));
    return is_staged ? error_before_commit(status, error) : status;
}

static icepin_status commit_table(void *state, icepin_name name, const char *request_json,
                                  icepin_entry_callback callback, void *callback_state,
                                  icepin_error *error) {
    json_auto_t *body = NULL;
    TRY(error_in_request(json_parse(slice_of(request_json), &body, error), error));
    TRY(json_is_object(body)
            ? json_set(body, "identifier", identifier_json(name), error)
            : FAIL(error, ICEPIN_INVALID_ARGUMENT, "the request is no JSON object"));
    return call_for_table(state, (RestRequest){&routes.commit_table, name, .body = body},
                          name.levels[name.count - 1], callback, callback_state, error);
}

static icepin_status check_new_table(const RestClient *client, icepin_name name,
                                     icepin_error *error) {
    TRY(rest_check_namespace(client, name_parent(name), error));
    return check_new_level(name.levels[name.count - 1], error);
}

static icepin_status add_entry(void *state, icepin_name name, const icepin_entry *entry,
                               icepin_error *error) {
    if (strcmp(entry->format, ICEPIN_FORMAT_ICEBERG) != 0)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "a REST catalog keeps only Iceberg tables, and no dataset of the format %s; "
                    "register it in an SQL catalog",
                    entry->format);
    TRY(check_new_table(state, name, error));
    json_t *body = json_pack("{ssss}", "name", name.levels[name.count - 1], "metadata-location",
                             entry->location);
    return post(state, &routes.register_table, name_parent(name), body, error);
}

static icepin_status rename_entry(void *state, icepin_name name, icepin_name new_name,
                                  icepin_error *error) {
    TRY(rest_check_source(name, error));
    TRY(check_new_table(state, new_name, error));
    json_t *body = json_pack("{soso}", "source", identifier_json(name), "destination",
                             identifier_json(new_name));
    return post(state, &routes.rename, name, body, error);
}

/* Some servers purge unless they are told not to. */
static icepin_status ask_to_drop(RestClient *client, icepin_name name, bool purges,
                                 icepin_error *error) {
    const char *query = purges ? "purgeRequested=true" : "purgeRequested=false";
    return rest_call(client, (RestRequest){&routes.drop_table, name, query}, NULL, error);
}

/* Glue takes a purge for a bad request, and leaves the files to its client. */
static icepin_status drop_entry(void *state, icepin_name name, const char *table_uuid, bool *purges,
                                icepin_error *error) {
    (void)table_uuid;
    icepin_error refusal;
    icepin_status status = ask_to_drop(state, name, *purges, &refusal);
    *purges = *purges && status == ICEPIN_INVALID_ARGUMENT &&
              strcasestr(refusal.message, "purgeRequested");
    if (*purges)
        return ask_to_drop(state, name, false, error);
    return status == ICEPIN_OK ? ICEPIN_OK : error_copy(error, &refusal);
}

static void close_backend(void *state) {
    rest_client_close(state);
}

icepin_backend rest_backend_of(RestClient *client) {
    icepin_backend backend = {.struct_size = sizeof backend,
                              .state = client,
                              .label = client->base,
                              .create_namespace = create_namespace,
                              .list_namespaces = list_namespaces,
                              .load_namespace = load_namespace,
                              .update_namespace = update_namespace,
                              .drop_namespace = drop_namespace,
                              .list_entries = list_entries,
                              .load_entry = load_entry,
                              .add_entry = add_entry,
                              .rename_entry = rename_entry,
                              .drop_entry = drop_entry,
                              .create_table = create_table,
                              .commit_table = commit_table,
                              .close = close_backend};
    rest_offer_indexes(client, &backend);
    client->catalog->sign = rest_sign_remotely;
    return backend;
}

icepin_status rest_backend_open(icepin_catalog *catalog, const char *uri, const char *name,
                                icepin_backend *out, icepin_error *error) {
    (void)name;
    RestClient *client;
    TRY(ARENA_NEW(&catalog->arena, client, 1, error));
    icepin_status status = rest_client_open(client, catalog, uri, error);
    if (status != ICEPIN_OK) {
        rest_client_close(client);
        return status;
    }
    *out = rest_backend_of(client);
    return ICEPIN_OK;
}
