/* The management of tables in Lance's protocol. No reply holds settings for storage. */
#include <ctype.h>
#include <stdlib.h>

#include "server/protocols/lance/dataset.h"
#include "server/protocols/lance/protocol.h"
#include "server/protocols/lance/routes.h"
#include "server/protocols/lance/tree.h"
#include "server/shared/admission.h"

static icepin_status check_includes_declared(HttpRequest *request) {
    bool includes;
    TRY(request_flag(request, "include_declared", &includes));
    return includes || !request_parameter(request, "include_declared")
               ? ICEPIN_OK
               : lance_refuse(request, "include_declared=false");
}

static icepin_status list_tables(HttpRequest *request) {
    TRY(check_includes_declared(request));
    return lance_reply_page(request, LANCE_FORMAT, "tables");
}

static icepin_status format_id(HttpRequest *request, Name name, const char *delimiter, char **out) {
    size_t size = 1;
    for (size_t i = 0; i < name.count; i++)
        size += strlen(delimiter) + strlen(name.levels[i]);
    TRY(REQUEST_NEW(request, *out, size));
    char *end = *out;
    for (size_t i = 0; i < name.count; i++)
        end = stpcpy(stpcpy(end, i > 0 ? delimiter : ""), name.levels[i]);
    return ICEPIN_OK;
}

static int compare_ids(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* In order, and only those after the token, which as in a NamePage is the last one that was given.
 */
static icepin_status list_ids(HttpRequest *request, char ***out, size_t *count) {
    const char *delimiter, *token = request_parameter(request, "page_token");
    const LanceNode *nodes;
    size_t most = 0;
    TRY(lance_delimiter(request, &delimiter));
    TRY(lance_tree_list(request, (Name){0}, &nodes));
    for (const LanceNode *it = nodes; it; it = it->next)
        most++;
    TRY(REQUEST_NEW(request, *out, most));
    *count = 0;
    for (const LanceNode *it = nodes; it; it = it->next) {
        if (it->kind != NODE_DATASET)
            continue;
        TRY(format_id(request, it->name, delimiter, &(*out)[*count]));
        *count += !token || strcmp((*out)[*count], token) > 0;
    }
    qsort(*out, *count, sizeof **out, compare_ids);
    return ICEPIN_OK;
}

static icepin_status list_all_tables(HttpRequest *request) {
    size_t limit, count;
    char **ids;
    TRY(check_includes_declared(request));
    TRY(page_read_size(request, request_parameter(request, "limit"), &limit));
    TRY(list_ids(request, &ids, &count));
    json_t *tables = json_of_strings((const char *const *)ids, MIN(count, limit));
    if (!tables)
        return OUT_OF_MEMORY(&request->error);
    return reply_json(request, json_pack(count > limit ? "{soss}" : "{so}", "tables", tables,
                                         "page_token", count > limit ? ids[limit - 1] : NULL));
}

/* It leaves the object open, for the members that only some replies have. */
static icepin_status put_dataset(void *request, const icepin_entry *entry, icepin_error *error) {
    Buffer *text = &((HttpRequest *)request)->reply.text;
    buffer_put_text(text, "{\"location\":");
    buffer_put_json(text, json_string(entry->location));
    buffer_put_text(text, ",\"properties\":");
    buffer_put_json(text, json_of_properties(entry->properties, entry->property_count));
    return buffer_status(text, error);
}

static icepin_status put_dataset_with_uri(void *request, const icepin_entry *entry,
                                          icepin_error *error) {
    Buffer *text = &((HttpRequest *)request)->reply.text;
    bool is_path = *entry->location == '/';
    TRY(put_dataset(request, entry, error));
    buffer_put_text(text, is_path ? ",\"table_uri\":\"file://" : ",\"table_uri\":\"");
    for (const unsigned char *at = (const unsigned char *)entry->location; *at; at++) {
        bool is_plain = isalnum(*at) || strchr("/-._~", *at) || (!is_path && strchr(":%", *at));
        buffer_put_format(text, is_plain ? "%c" : "%%%02X", *at);
    }
    buffer_put_text(text, "\"");
    return ICEPIN_OK;
}

static icepin_status end_reply(HttpRequest *request) {
    buffer_put_text(&request->reply.text, "}");
    return ICEPIN_OK;
}

static icepin_status check_new(HttpRequest *request, Name name) {
    if (name.count < 2)
        return BAD_REQUEST(request, "the root namespace holds no tables; put %s in a namespace",
                           name.text);
    return name_check_new(request, name, NAME_TABLE);
}

/* A relative location would depend on the folder in which the server was started. */
static icepin_status read_new_dataset(HttpRequest *request, Name *name,
                                      icepin_table_register_options *out) {
    icepin_property *properties;
    json_t *member;
    *out = (icepin_table_register_options)ICEPIN_TABLE_REGISTER_OPTIONS_INIT;
    TRY(lance_name(request, NAME_TABLE, name));
    TRY(check_new(request, *name));
    TRY(request_member(request, request->json, "location", JSON_STRING, &member));
    TRY(request_properties(request, "properties", 0, &properties, &out->property_count));
    out->format = LANCE_FORMAT;
    out->properties = properties;
    out->location = json_string_value(member);
    if (out->location && *out->location != '/' && !strstr(out->location, ":/"))
        return BAD_REQUEST(request, "a location is an absolute path or a URI, and not '%s'",
                           out->location);
    return ICEPIN_OK;
}

static icepin_status add(HttpRequest *request, Name name,
                         const icepin_table_register_options *options) {
    TRY(admit_folder(request, options->location));
    TRY(name_explain(request, name,
                     icepin_catalog_register_table(catalog_of(request), name.text, options,
                                                   put_dataset, request, &request->error)));
    return end_reply(request);
}

static icepin_status declare_table(HttpRequest *request) {
    icepin_table_register_options options;
    Name name;
    TRY(read_new_dataset(request, &name, &options));
    if (!options.location)
        TRY(lance_new_location(request, name, &options.location));
    return add(request, name, &options);
}

/* An overwrite tries to add first, so that nothing is dropped for a request that is refused. */
static icepin_status register_table(HttpRequest *request) {
    enum { CREATE, OVERWRITE };
    static const char *const modes[] = {"Create", "Overwrite", NULL};
    icepin_table_register_options options;
    size_t mode;
    Name name;
    TRY(read_new_dataset(request, &name, &options));
    TRY(lance_choice(request, "mode", modes, &mode));
    if (!options.location)
        return BAD_REQUEST(request, "the request lacks \"location\"");
    icepin_status status = add(request, name, &options);
    if (status != ICEPIN_ALREADY_EXISTS || mode != OVERWRITE)
        return status;
    status = lance_drop_dataset(request, name, false, NULL);
    if (status != ICEPIN_NO_SUCH_TABLE)
        TRY(status);
    return add(request, name, &options);
}

static icepin_status check_is_about_latest(HttpRequest *request) {
    static const char *const members[] = {"version", "tag", "branch"};
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (json_member(request->json, members[i]))
            return lance_refuse(request, members[i]);
    return ICEPIN_OK;
}

/* Clients put these in the query, in the body, or in both. */
static icepin_status read_option(HttpRequest *request, const char *name, bool *out) {
    json_t *member;
    TRY(request_flag(request, name, out));
    TRY(request_member(request, request->json, name, JSON_TRUE, &member));
    *out |= json_is_true(member);
    return ICEPIN_OK;
}

/* "is_only_declared" is always left out, which says that it was not checked. */
static icepin_status describe_table(HttpRequest *request) {
    bool wants_uri, wants_details;
    Name name;
    TRY(lance_name(request, NAME_TABLE, &name));
    TRY(read_option(request, "with_table_uri", &wants_uri));
    TRY(read_option(request, "load_detailed_metadata", &wants_details));
    TRY(lance_load_dataset(request, name, wants_uri ? put_dataset_with_uri : put_dataset));
    TRY(check_is_about_latest(request));
    return wants_details ? lance_refuse(request, "load_detailed_metadata") : end_reply(request);
}

static icepin_status check_table(HttpRequest *request) {
    Name name;
    TRY(lance_name(request, NAME_TABLE, &name));
    TRY(lance_load_dataset(request, name, NULL));
    return check_is_about_latest(request);
}

static icepin_status remove_table(HttpRequest *request, bool purges) {
    Name name;
    TRY(lance_name(request, NAME_TABLE, &name));
    TRY(lance_drop_dataset(request, name, purges, put_dataset));
    buffer_put_text(&request->reply.text, ",\"id\":");
    buffer_put_json(&request->reply.text, name_json(name));
    return end_reply(request);
}

static icepin_status drop_table(HttpRequest *request) {
    return remove_table(request, true);
}

static icepin_status deregister_table(HttpRequest *request) {
    return remove_table(request, false);
}

static icepin_status read_new_name(HttpRequest *request, Name from, Name *out) {
    const char *delimiter;
    json_t *levels, *level;
    TRY(lance_delimiter(request, &delimiter));
    TRY(request_member(request, request->json, "new_namespace_id", JSON_ARRAY, &levels));
    TRY(request_need(request, request->json, "new_table_name", JSON_STRING, &level));
    TRY(levels ? name_of_json(request, levels, out) : name_parent(request, from, out));
    TRY(name_child(request, *out, json_string_value(level), out));
    for (size_t i = 0; i < out->count; i++)
        if (strstr(out->levels[i], delimiter))
            return BAD_REQUEST(request, "'%s' holds the delimiter '%s'; choose another delimiter",
                               out->levels[i], delimiter);
    return check_new(request, *out);
}

static icepin_status rename_table(HttpRequest *request) {
    Name from, to;
    TRY(lance_name(request, NAME_TABLE, &from));
    TRY(lance_load_dataset(request, from, NULL));
    TRY(read_new_name(request, from, &to));
    icepin_status status =
        icepin_catalog_rename_table(catalog_of(request), from.text, to.text, &request->error);
    TRY(name_explain(request, status == ICEPIN_NO_SUCH_TABLE ? from : to, status));
    return reply_json(request, json_object());
}

static const HttpRoute routes[] = {
    {"lanceListTables", "GET", LANCE_NAMESPACE_PATH "/table/list", ACCESS_READ, list_tables},
    {"lanceListAllTables", "GET", "/v1/table", ACCESS_READ, list_all_tables},
    {"lanceDeclareTable", "POST", LANCE_TABLE_PATH "/declare", ACCESS_WRITE, declare_table},
    {"lanceRegisterTable", "POST", LANCE_TABLE_PATH "/register", ACCESS_WRITE, register_table},
    {"lanceDescribeTable", "POST", LANCE_TABLE_PATH "/describe", ACCESS_READ, describe_table},
    {"lanceTableExists", "POST", LANCE_TABLE_PATH "/exists", ACCESS_READ, check_table},
    {"lanceDropTable", "POST", LANCE_TABLE_PATH "/drop", ACCESS_WRITE, drop_table},
    {"lanceDeregisterTable", "POST", LANCE_TABLE_PATH "/deregister", ACCESS_WRITE,
     deregister_table},
    {"lanceRenameTable", "POST", LANCE_TABLE_PATH "/rename", ACCESS_WRITE, rename_table},
};

const RouteTable lance_table_routes = {routes, COUNT_OF(routes), lance_write_table_failure};
