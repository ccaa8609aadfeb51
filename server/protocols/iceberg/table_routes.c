/* The tables of Iceberg's REST protocol. To these routes, a dataset of another format is no table.
 */
#include "server/http/router.h"
#include "server/shared/admission.h"
#include "server/shared/catalog/page.h"
#include "server/shared/service.h"

static json_t *identifier_json(Name table) {
    Name parent = {table.levels, table.count - 1};
    return json_pack("{soss}", "namespace", name_json(parent), "name", table.levels[parent.count]);
}

static icepin_status list_tables(Request *request) {
    Page page = {.format = ICEPIN_FORMAT_ICEBERG, .spell = identifier_json};
    TRY(name_of_namespace(request, &page.parent));
    return page_reply(request, page, "identifiers");
}

static icepin_status check_format(void *state, const icepin_entry *entry, icepin_error *error) {
    (void)state, (void)error;
    return strcmp(entry->format, ICEPIN_FORMAT_ICEBERG) == 0 ? ICEPIN_OK : ICEPIN_NO_SUCH_TABLE;
}

/* Of the settings for storage, clients get only those that protect the table's files. The others
 * may be the server's own credentials. */
static icepin_status put_safeguards(Request *request, const icepin_entry *entry,
                                    icepin_error *error) {
    json_t *config = json_object();
    icepin_status status = icepin_catalog_safeguards(request->server->catalog, entry,
                                                     object_add_property, config, error);
    if (status == ICEPIN_OK && json_object_size(config) > 0) {
        text_put_string(&request->reply.text, ",\"config\":");
        text_put_json(&request->reply.text, json_incref(config));
    }
    json_decref(config);
    return status;
}

static icepin_status put_table(void *state, const icepin_entry *entry, icepin_error *error) {
    Text *text = &((Request *)state)->reply.text;
    TRY(check_format(NULL, entry, error));
    text_put_string(text, "{\"metadata-location\":");
    text_put_json(text, entry->location ? json_string(entry->location) : json_null());
    text_put_string(text, ",\"metadata\":");
    text_put_string(text, entry->metadata_json);
    TRY(put_safeguards(state, entry, error));
    text_put_string(text, "}");
    return ICEPIN_OK;
}

/* Gives failures the words that Iceberg's own catalogs have for them. */
static icepin_status about(Request *request, Name name, icepin_status status) {
    if (status == ICEPIN_ALREADY_EXISTS)
        return FAIL(&request->error, status, "Table already exists: %s", name.text);
    return name_discreetly(request, name, NAME_TABLE, status);
}

/* One whose metadata cannot be read is still there to be dropped. */
static icepin_status check_is_table(Request *request, Name name) {
    icepin_status status = icepin_catalog_load_table(request->server->catalog, name.text,
                                                     check_format, NULL, &request->error);
    bool is_unreadable =
        status == ICEPIN_NOT_FOUND || status == ICEPIN_CORRUPT || status == ICEPIN_UNSUPPORTED;
    return is_unreadable ? ICEPIN_OK : about(request, name, status);
}

static icepin_status name_new_table(Request *request, Name *parent, Name *out) {
    json_t *level;
    char *kept;
    TRY(name_of_namespace(request, parent));
    TRY(request_need(request, request->json, "name", JSON_STRING, &level));
    TRY(request_copy(request, json_string_value(level), &kept));
    TRY(name_child(request, *parent, kept, out));
    return name_check_new(request, *out, NAME_TABLE);
}

static icepin_status create_table(Request *request) {
    Name parent, name;
    TRY(name_new_table(request, &parent, &name));
    TRY(admit_creation(request, parent, name));
    icepin_status status =
        icepin_catalog_create_table(request->server->catalog, parent.text, body_hand_over(request),
                                    put_table, request, &request->error);
    shelf_outdate(&request->server->shelf, name.text);
    return about(request, name, status);
}

static icepin_status register_table(Request *request) {
    icepin_table_register_options options = ICEPIN_TABLE_REGISTER_OPTIONS_INIT;
    json_t *location, *overwrites;
    Name parent, name;
    TRY(name_new_table(request, &parent, &name));
    TRY(request_need(request, request->json, "metadata-location", JSON_STRING, &location));
    TRY(request_member(request, request->json, "overwrite", JSON_TRUE, &overwrites));
    options.location = json_string_value(location);
    icepin_status status = admit_metadata_file(request, options.location);
    if (status == ICEPIN_OK)
        status = icepin_catalog_register_table(request->server->catalog, name.text, &options,
                                               put_table, request, &request->error);
    shelf_outdate(&request->server->shelf, name.text);
    if (status == ICEPIN_ALREADY_EXISTS && json_is_true(overwrites))
        return FAIL(&request->error, ICEPIN_UNSUPPORTED,
                    "%s exists, and \"overwrite\" is not supported; drop it first", name.text);
    return about(request, name, status == ICEPIN_CORRUPT ? ICEPIN_INVALID_ARGUMENT : status);
}

static icepin_status name_lost_file(void *state, const icepin_entry *entry, icepin_error *error) {
    const Name *name = state;
    if (!entry->location || strcmp(entry->name, name->levels[name->count - 1]) != 0)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_NOT_FOUND,
                "Failed to open input stream for file: %s, the table's metadata, does not exist",
                entry->location);
}

/* The words are again those of Iceberg's own catalogs. */
static icepin_status explain_lost_file(Request *request, Name name) {
    icepin_error better;
    Name parent;
    TRY(name_of_namespace(request, &parent));
    if (icepin_catalog_list_tables(request->server->catalog, parent.text, name_lost_file, &name,
                                   &better) == ICEPIN_NOT_FOUND)
        request->error = better;
    return ICEPIN_NOT_FOUND;
}

static icepin_status load_table(Request *request) {
    Name name;
    TRY(name_of_table(request, &name));
    icepin_status status = icepin_catalog_load_table(request->server->catalog, name.text, put_table,
                                                     request, &request->error);
    return status == ICEPIN_NOT_FOUND ? explain_lost_file(request, name)
                                      : about(request, name, status);
}

static icepin_status check_table(Request *request) {
    Name name;
    TRY(name_of_table(request, &name));
    TRY(check_is_table(request, name));
    return reply_nothing(request);
}

static icepin_status weigh_table(void *request, const icepin_entry *entry, icepin_error *error) {
    (void)error;
    return entry->metadata_json ? body_check_growth(request, entry->metadata_json) : ICEPIN_OK;
}

/* A commit may create its table. */
static icepin_status check_growth(Request *request, Name name) {
    icepin_status status = icepin_catalog_load_table(request->server->catalog, name.text,
                                                     weigh_table, request, &request->error);
    return status == ICEPIN_NO_SUCH_TABLE ? ICEPIN_OK : status;
}

static icepin_status update_table(Request *request) {
    Name name;
    TRY(name_of_table(request, &name));
    if (request->body.is_heavy)
        TRY(check_growth(request, name));
    TRY(admit_commit(request));
    icepin_status status =
        icepin_catalog_commit_table(request->server->catalog, name.text, body_hand_over(request),
                                    put_table, request, &request->error);
    shelf_outdate(&request->server->shelf, name.text);
    return about(request, name, status);
}

static icepin_status drop_table(Request *request) {
    bool purges;
    Name name;
    TRY(name_of_table(request, &name));
    TRY(request_flag(request, "purgeRequested", &purges));
    TRY(check_is_table(request, name));
    if (purges)
        TRY(admit_purge(request, name));
    TRY(about(request, name,
              server_drop_table(request->server, name.text, purges, &request->error)));
    return reply_nothing(request);
}

static icepin_status read_identifier(Request *request, const char *member, Name *out) {
    json_t *identifier, *levels, *level;
    TRY(request_need(request, request->json, member, JSON_OBJECT, &identifier));
    TRY(request_need(request, identifier, "namespace", JSON_ARRAY, &levels));
    TRY(request_need(request, identifier, "name", JSON_STRING, &level));
    TRY(name_of_json(request, levels, out));
    return name_child(request, *out, json_string_value(level), out);
}

static icepin_status rename_table(Request *request) {
    Server *server = request->server;
    Name from, to;
    TRY(read_identifier(request, "source", &from));
    TRY(read_identifier(request, "destination", &to));
    TRY(name_check_shown(request, from, NAME_TABLE));
    TRY(name_check_new(request, to, NAME_TABLE));
    TRY(check_is_table(request, from));
    icepin_status status =
        icepin_catalog_rename_table(server->catalog, from.text, to.text, &request->error);
    shelf_outdate(&server->shelf, from.text);
    shelf_outdate(&server->shelf, to.text);
    TRY(about(request, status == ICEPIN_NO_SUCH_TABLE ? from : to, status));
    return reply_nothing(request);
}

/* Clients send these after every scan and commit. They are not kept. */
static icepin_status report_metrics(Request *request) {
    Name name;
    bool exists;
    TRY(name_of_table(request, &name));
    TRY(icepin_catalog_table_exists(request->server->catalog, name.text, &exists, &request->error));
    return exists ? reply_nothing(request) : name_missing(request, name, NAME_TABLE);
}

static const Route routes[] = {
    {"listTables", "GET", NAMESPACE_PATH "/tables", ACCESS_READ, list_tables},
    {"createTable", "POST", NAMESPACE_PATH "/tables", ACCESS_WRITE, create_table},
    {"registerTable", "POST", NAMESPACE_PATH "/register", ACCESS_WRITE, register_table},
    {"loadTable", "GET", TABLE_PATH, ACCESS_READ, load_table},
    {"tableExists", "HEAD", TABLE_PATH, ACCESS_READ, check_table},
    {"updateTable", "POST", TABLE_PATH, ACCESS_WRITE, update_table},
    {"dropTable", "DELETE", TABLE_PATH, ACCESS_WRITE, drop_table},
    {"renameTable", "POST", "/v1/tables/rename", ACCESS_WRITE, rename_table},
    {"reportMetrics", "POST", TABLE_PATH "/metrics", ACCESS_READ, report_metrics},
};

const RouteTable table_routes = {routes, COUNT_OF(routes)};
