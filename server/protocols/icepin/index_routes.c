/* The indexes of a table. */
#include <strings.h>

#include "index/types/names.h"
#include "server/http/body.h"
#include "server/protocols/icepin/routes.h"
#include "server/shared/admission.h"
#include "server/shared/catalog/caller.h"
#include "server/shared/catalog/upstream.h"
#include "server/shared/rest.h"
#include "server/shared/service.h"

#define INDEX_PATH TABLE_PATH "/indexes/{index}"

typedef icepin_status (*TableWork)(HttpRequest *request, icepin_table *table);

/* The protocol has no way to ask the upstream whether a caller may change a table. */
static icepin_status refuse_to_write(HttpRequest *request) {
    return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                "the server writes no index for a caller of the catalog behind it; run `icepin "
                "index` with your own access to the table's storage");
}

static icepin_status forward(HttpRequest *request, Name name) {
    icepin_status status = upstream_forward(request);
    if (request->route->access == ACCESS_WRITE)
        table_cache_invalidate(&request->service->tables, name.text);
    return status;
}

static icepin_status with_table(HttpRequest *request, TableWork work) {
    icepin_table *table;
    Name name;
    TRY(rest_table_name(request, &name));
    if (request->is_forwarded && icepin_catalog_holds_indexes(catalog_of(request)))
        return forward(request, name);
    if (request->route->access == ACCESS_WRITE && !caller_is_the_server(request))
        return refuse_to_write(request);
    icepin_status status = caller_open_table(request, name, &table);
    if (status == ICEPIN_OK)
        status = admit_uuid(request, icepin_table_uuid(table));
    if (status == ICEPIN_OK)
        status = work(request, table);
    icepin_table_close(table);
    if (request->route->access == ACCESS_WRITE)
        table_cache_invalidate(&request->service->tables, name.text);
    return name_redact(request, name, NAME_TABLE, status);
}

static icepin_status add_listed(void *list, const icepin_index_entry *index, icepin_error *error) {
    json_t *item = json_pack("{ssssss}", "name", index->name, "metadata-location",
                             index->metadata_location, "owner", index->owner);
    return json_append(list, item, error);
}

static icepin_status list(HttpRequest *request, icepin_table *table) {
    json_t *answer = json_pack("{ss?s[]}", "table-uuid", icepin_table_uuid(table), "indexes");
    icepin_status status =
        icepin_index_list(table, add_listed, json_object_get(answer, "indexes"), &request->error);
    buffer_put_json(&request->reply.text, answer);
    return status;
}

static icepin_status reply_index(HttpRequest *request, icepin_table *table, const char *name) {
    Buffer *text = &request->reply.text;
    icepin_index *index;
    TRY(icepin_index_open(table, name, &index, &request->error));
    const icepin_index_info *info = icepin_index_describe(index);
    buffer_put_text(text, "{\"metadata-location\":");
    buffer_put_json(text, json_string(info->metadata_location));
    buffer_put_format(text, ",\"metadata\":%s}", info->metadata_json);
    icepin_index_close(index);
    return ICEPIN_OK;
}

/* A client takes a 4xx to mean that nothing was committed, and may then delete its files. */
static icepin_status reply_changed(HttpRequest *request, icepin_table *table, const char *name) {
    if (reply_index(request, table, name) == ICEPIN_OK)
        return ICEPIN_OK;
    return FAIL(&request->error, ICEPIN_OUTCOME_UNKNOWN,
                "the change was made, but the index cannot be loaded: %s", request->error.message);
}

static icepin_status read_ids(HttpRequest *request, const char *member, const int32_t **out,
                              size_t *count) {
    json_t *given;
    int32_t *ids;
    TRY(request_member(request, request->json, member, JSON_ARRAY, &given));
    TRY(REQUEST_NEW(request, ids, json_array_size(given)));
    *out = ids;
    for (*count = 0; *count < json_array_size(given); ++*count) {
        const json_t *id = json_array_get(given, *count);
        ids[*count] = (int32_t)json_integer_value(id);
        if (!json_is_integer(id) || ids[*count] != json_integer_value(id))
            return BAD_REQUEST(request, "\"%s\" must be a list of field IDs", member);
    }
    return ICEPIN_OK;
}

/* Only a name can spell an expression. */
static icepin_status read_key(HttpRequest *request, icepin_index_create_options *options) {
    TRY(request_names(request, "key-columns", &options->key_columns, &options->key_column_count));
    if (!options->key_columns)
        return read_ids(request, "key-column-ids", &options->key_field_ids,
                        &options->key_column_count);
    return json_member(request->json, "key-column-ids")
               ? BAD_REQUEST(request, "give \"key-columns\" or \"key-column-ids\", and not both")
               : ICEPIN_OK;
}

static icepin_status check_definition(HttpRequest *request, icepin_table *table) {
    static const char *const members[] = {"name",
                                          "type",
                                          "transform-function",
                                          "key-column-ids",
                                          "properties",
                                          "included-column-ids",
                                          "format-version",
                                          "table-uuid",
                                          "key-columns",
                                          NULL};
    json_t *type, *version, *uuid;
    const char *own = icepin_table_uuid(table);
    TRY(request_check_members(request, request->json, members));
    TRY(request_member(request, request->json, "type", JSON_STRING, &type));
    TRY(request_member(request, request->json, "format-version", JSON_INTEGER, &version));
    TRY(request_member(request, request->json, "table-uuid", JSON_STRING, &uuid));
    if (type && !index_type_is_supported(json_string_value(type), NULL))
        return FAIL(&request->error, ICEPIN_UNSUPPORTED,
                    "indexes of the type '%s' are not supported", json_string_value(type));
    if (version && json_integer_value(version) != 1)
        return FAIL(&request->error, ICEPIN_UNSUPPORTED, "an index's format-version must be 1");
    if (uuid && own && strcasecmp(json_string_value(uuid), own) != 0)
        return FAIL(&request->error, ICEPIN_CONFLICT, "the table has the UUID %s", own);
    return ICEPIN_OK;
}

static icepin_status create(HttpRequest *request, icepin_table *table) {
    icepin_index_create_options options = ICEPIN_INDEX_CREATE_OPTIONS_INIT;
    icepin_property *properties;
    json_t *name, *transform;
    TRY(check_definition(request, table));
    TRY(request_need(request, request->json, "name", JSON_STRING, &name));
    TRY(request_member(request, request->json, "transform-function", JSON_STRING, &transform));
    TRY(read_key(request, &options));
    TRY(read_ids(request, "included-column-ids", &options.included_field_ids,
                 &options.included_column_count));
    TRY(request_properties(request, "properties", 0, &properties, &options.property_count));
    options.properties = properties;
    options.transform = json_string_value(transform);
    options.type = json_text(request->json, "type");
    options.define_only = true;
    TRY(icepin_index_create(table, json_string_value(name), &options, &request->error));
    return reply_changed(request, table, json_string_value(name));
}

static icepin_status register_existing(HttpRequest *request, icepin_table *table) {
    json_t *name, *location;
    TRY(request_need(request, request->json, "name", JSON_STRING, &name));
    TRY(request_need(request, request->json, "metadata-location", JSON_STRING, &location));
    icepin_status status = icepin_index_register(table, json_string_value(name),
                                                 json_string_value(location), &request->error);
    TRY(status == ICEPIN_CORRUPT || status == ICEPIN_NOT_FOUND ? ICEPIN_INVALID_ARGUMENT : status);
    return reply_changed(request, table, json_string_value(name));
}

static icepin_status load(HttpRequest *request, icepin_table *table) {
    return reply_index(request, table, request->parts[2]);
}

typedef struct ExpectedIndex {
    const char *name;
    const char *location; /* NULL for any. */
    bool is_found;
} ExpectedIndex;

static icepin_status compare(void *state, const icepin_index_entry *index, icepin_error *error) {
    ExpectedIndex *expected = state;
    if (strcmp(index->name, expected->name) != 0)
        return ICEPIN_OK;
    expected->is_found = true;
    if (expected->location && strcmp(index->metadata_location, expected->location) != 0)
        return FAIL(error, ICEPIN_CONFLICT, "Requirement failed: the index's metadata is now %s",
                    index->metadata_location);
    return ICEPIN_OK;
}

static icepin_status check(HttpRequest *request, icepin_table *table) {
    ExpectedIndex expected = {request->parts[2], request_parameter(request, "metadata-location")};
    TRY(icepin_index_list(table, compare, &expected, &request->error));
    if (!expected.is_found)
        return FAIL(&request->error, ICEPIN_NO_SUCH_INDEX, "the table has no index '%s'",
                    expected.name);
    return reply_nothing(request);
}

static icepin_status check_growth(HttpRequest *request, icepin_table *table) {
    icepin_index *index;
    TRY(icepin_index_open(table, request->parts[2], &index, &request->error));
    icepin_status status = body_check_growth(request, icepin_index_describe(index)->metadata_json);
    icepin_index_close(index);
    return status;
}

static icepin_status commit(HttpRequest *request, icepin_table *table) {
    if (request->body.is_heavy)
        TRY(check_growth(request, table));
    icepin_status status =
        icepin_index_commit(table, request->parts[2], body_hand_over(request), &request->error);
    TRY(status == ICEPIN_NOT_FOUND ? ICEPIN_INVALID_ARGUMENT : status);
    return reply_changed(request, table, request->parts[2]);
}

static icepin_status drop(HttpRequest *request, icepin_table *table) {
    TRY(check(request, table));
    return icepin_index_drop(table, request->parts[2], &request->error);
}

#define HANDLER(work)                                                                              \
    static icepin_status handle_##work(HttpRequest *request) {                                     \
        return with_table(request, work);                                                          \
    }

HANDLER(list)
HANDLER(create)
HANDLER(register_existing)
HANDLER(load)
HANDLER(check)
HANDLER(commit)
HANDLER(drop)

static const HttpRoute routes[] = {
    {"listIndexes", "GET", TABLE_PATH "/indexes", ACCESS_READ, handle_list},
    {"createIndex", "POST", TABLE_PATH "/indexes", ACCESS_WRITE, handle_create},
    {"registerIndex", "POST", TABLE_PATH "/register-index", ACCESS_WRITE, handle_register_existing},
    {"loadIndex", "GET", INDEX_PATH, ACCESS_READ, handle_load},
    {"indexExists", "HEAD", INDEX_PATH, ACCESS_READ, handle_check},
    {"updateIndex", "POST", INDEX_PATH, ACCESS_WRITE, handle_commit},
    {"dropIndex", "DELETE", INDEX_PATH, ACCESS_WRITE, handle_drop},
};

const RouteTable index_routes = {routes, COUNT_OF(routes)};
