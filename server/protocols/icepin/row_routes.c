/* Rows by key. One key goes to a prepared lookup, and all else to a scan. */
#include "base/json_vectors.h"
#include "base/text.h"
#include "server/protocols/icepin/key_stream.h"
#include "server/protocols/icepin/routes.h"
#include "server/protocols/icepin/row_scan.h"
#include "server/runtime/cancel.h"
#include "server/shared/catalog/caller.h"
#include "server/shared/rest.h"
#include "server/shared/service.h"
#include "server/shared/tables/row_json.h"

#define KEY_PREFIX "key."

/* A query is cancelled only between batches of rows, which take as long as the filter is. */
enum { LONGEST_FILTER = 16 << 10, MOST_ORDER_TERMS = 32 };

static icepin_status split_columns(HttpRequest *request, const char *list,
                                   icepin_lookup_options *out) {
    const char **names;
    char *at;
    size_t most = 1;
    for (const char *comma = list; (comma = strchr(comma, ',')); comma++)
        most++;
    TRY(REQUEST_NEW(request, names, most));
    TRY(request_copy(request, list, &at));
    out->columns = names;
    names[out->column_count++] = at;
    while (*(at += text_find_unquoted(at, ','))) {
        *at++ = '\0';
        names[out->column_count++] = at;
    }
    return ICEPIN_OK;
}

static icepin_status read_flag(HttpRequest *request, icepin_property parameter, bool *out) {
    *out = strcmp(parameter.value, "true") == 0;
    return *out || strcmp(parameter.value, "false") == 0
               ? ICEPIN_OK
               : BAD_REQUEST(request, "the parameter '%s' is true or false", parameter.key);
}

static icepin_status read_key_query(HttpRequest *request, KeyQuery *out) {
    icepin_lookup_options *options = &out->options;
    const char **names;
    icepin_value *key;
    TRY(REQUEST_NEW(request, names, request->parameter_count));
    TRY(REQUEST_NEW(request, key, request->parameter_count));
    *out = (KeyQuery){{sizeof *options, names}, key};
    for (size_t i = 0; i < request->parameter_count; i++) {
        icepin_property parameter = request->parameters[i];
        if (text_starts_with(parameter.key, KEY_PREFIX)) {
            names[options->key_column_count] = parameter.key + strlen(KEY_PREFIX);
            key[options->key_column_count++] = icepin_text(parameter.value);
        } else if (strcmp(parameter.key, "columns") == 0) {
            TRY(split_columns(request, parameter.value, options));
        } else if (strcmp(parameter.key, "index") == 0) {
            options->index = parameter.value;
        } else if (strcmp(parameter.key, "ignore-case") == 0) {
            TRY(read_flag(request, parameter, &options->ignore_case));
        } else {
            return BAD_REQUEST(
                request,
                "there is no parameter '%s'; a key is written " KEY_PREFIX
                "%s=%s, the others are columns, index and ignore-case, and POST takes more",
                parameter.key, parameter.key, parameter.value);
        }
    }
    return options->key_column_count > 0
               ? ICEPIN_OK
               : BAD_REQUEST(request, "give a key, as in ?" KEY_PREFIX "order_id=42, or use POST");
}

static icepin_status scan_for_key(HttpRequest *request, const OpenTable *table,
                                  const KeyQuery *query) {
    const icepin_lookup_options *asked = &query->options;
    icepin_filter *equals;
    TRY(REQUEST_NEW(request, equals, asked->key_column_count));
    for (size_t i = 0; i < asked->key_column_count; i++)
        equals[i] =
            (icepin_filter){ICEPIN_FILTER_HAS_KEY, asked->key_columns[i], &query->key[i], 1};
    icepin_filter all = {ICEPIN_FILTER_AND, .operands = equals,
                         .operand_count = asked->key_column_count};
    icepin_scan_options options = {sizeof options,        asked->columns,
                                   asked->column_count,   .filter = &all,
                                   .index = asked->index, .ignore_case = asked->ignore_case};
    return row_scan_reply(request, table, options);
}

static icepin_status answer_key(HttpRequest *request, OpenTable *table) {
    KeyQuery query;
    TRY(read_key_query(request, &query));
    icepin_status status =
        open_table_lookup(table, &query, request->started, &request->reply.text, &request->error);
    /* A conflict is with an imported file that was written again, and has ended the lookup. */
    bool needs_scan = status == ICEPIN_SCAN_LIMIT || status == ICEPIN_CONFLICT;
    return needs_scan ? scan_for_key(request, table, &query) : status;
}

static icepin_status check_key_count(HttpRequest *request, size_t count) {
    size_t most = request->options->max_keys;
    if (count <= most)
        return ICEPIN_OK;
    return REFUSE(request, TOO_LARGE, "there are more keys than the %zu that --max-keys allows",
                  most);
}

static icepin_status read_nearness(HttpRequest *request, json_t *given, icepin_search *search) {
    json_t *near, *metric, *exact, *recall = json_member(given, "recall");
    TRY(request_member(request, given, "near", JSON_ARRAY, &near));
    TRY(request_member(request, given, "metric", JSON_STRING, &metric));
    TRY(request_member(request, given, "exact", JSON_TRUE, &exact));
    search->metric = json_string_value(metric);
    search->exact = json_is_true(exact);
    search->recall = json_number_value(recall);
    if (recall && search->recall <= 0)
        return BAD_REQUEST(request, "\"recall\" is a number above 0 and up to 1");
    return near ? json_to_queries(near, &request->arena, search, &request->error) : ICEPIN_OK;
}

/* The rows of a search are all held at once, as a batch of keys is. */
static icepin_status read_search(HttpRequest *request, json_t *limit, const icepin_search **out) {
    enum { USUAL_LIMIT = 10 };
    static const char *const members[] = {"on",     "text",   "language", "near",
                                          "metric", "recall", "exact",    NULL};
    json_t *given, *on, *text, *language;
    icepin_search *search;
    TRY(request_member(request, request->json, "search", JSON_OBJECT, &given));
    if (!given)
        return ICEPIN_OK;
    TRY(request_check_members(request, given, members));
    TRY(request_need(request, given, "on", JSON_STRING, &on));
    TRY(request_member(request, given, "text", JSON_STRING, &text));
    TRY(request_member(request, given, "language", JSON_STRING, &language));
    if (json_string_length(text) > LONGEST_FILTER)
        return REFUSE(request, TOO_LARGE, "\"text\" has at most %d bytes", LONGEST_FILTER);
    TRY(REQUEST_NEW(request, search, 1));
    *search = (icepin_search){sizeof *search, json_string_value(on), json_string_value(text),
                              json_string_value(language)};
    TRY(read_nearness(request, given, search));
    uint64_t rows = limit ? (uint64_t)json_integer_value(limit) : USUAL_LIMIT;
    if (MAX(rows, 1) > request->options->max_keys / MAX(search->query_count, 1))
        return REFUSE(request, TOO_LARGE,
                      "a search gives at most the %zu rows that --max-keys allows",
                      request->options->max_keys);
    *out = search;
    return ICEPIN_OK;
}

static icepin_status answer_query(HttpRequest *request, OpenTable *table) {
    static const char *const members[] = {"keys",     "where",       "columns", "limit", "index",
                                          "order-by", "ignore-case", "search",  NULL};
    icepin_scan_options options = ICEPIN_SCAN_OPTIONS_INIT;
    json_t *keys, *where, *limit, *index, *ignore_case;
    TRY(request_check_members(request, request->json, members));
    TRY(request_member(request, request->json, "keys", JSON_ARRAY, &keys));
    TRY(request_member(request, request->json, "where", JSON_STRING, &where));
    TRY(request_member(request, request->json, "limit", JSON_INTEGER, &limit));
    TRY(request_member(request, request->json, "index", JSON_STRING, &index));
    TRY(request_member(request, request->json, "ignore-case", JSON_TRUE, &ignore_case));
    TRY(request_names(request, "columns", &options.columns, &options.column_count));
    TRY(request_names(request, "order-by", &options.order_by, &options.order_by_count));
    if (options.order_by_count > MOST_ORDER_TERMS)
        return BAD_REQUEST(request, "\"order-by\" has at most %d terms", MOST_ORDER_TERMS);
    if (json_integer_value(limit) < 0)
        return BAD_REQUEST(request, "\"limit\" cannot be negative");
    TRY(read_search(request, limit, &options.search));
    TRY(check_key_count(request, json_array_size(keys)));
    if (json_string_length(where) > LONGEST_FILTER)
        return REFUSE(request, TOO_LARGE,
                      "\"where\" has at most %d bytes; put long lists in \"keys\"", LONGEST_FILTER);
    if (keys && options.search)
        return BAD_REQUEST(request, "give \"keys\" or \"search\", and not both");
    if (keys && json_array_size(keys) == 0) {
        RowJson json = {0};
        row_json_start(&json, table->snapshot, &request->reply.text);
        row_json_end(&json);
        return ICEPIN_OK;
    }
    if (keys)
        TRY(key_stream_make(request, keys, &options.keys));
    uint64_t most_rows = (uint64_t)json_integer_value(limit);
    options.limit = limit ? &most_rows : NULL;
    options.where = json_string_value(where);
    options.index = json_string_value(index);
    options.ignore_case = json_is_true(ignore_case);
    return row_scan_reply(request, table, options);
}

/* A caller with credentials of its own needs the upstream's yes each time, and its own keys. */
static icepin_status get_table(HttpRequest *request, Name name, OpenTable **out) {
    icepin_table *handle;
    *out = NULL;
    if (caller_is_the_server(request))
        return table_cache_get(&request->service->tables, name.text, request->started, out,
                               &request->error);
    TRY(caller_open_table(request, name, &handle));
    return open_table_adopt(request->options, handle, out, &request->error);
}

typedef icepin_status (*Answerer)(HttpRequest *request, OpenTable *table);

static icepin_status with_open_table(HttpRequest *request, Name name, Answerer answer) {
    Service *service = request->service;
    OpenTable *table;
    cancel_at(request->started + request->options->timeout_seconds);
    icepin_status status = get_table(request, name, &table);
    TRY(name_redact(request, name, NAME_TABLE, status));
    status = answer(request, table);
    open_table_release(table);
    if (status == ICEPIN_CANCELLED && !service->daemon->is_draining)
        return REFUSE(request, TOO_SLOW, "the query took over the %g s that --timeout allows",
                      request->options->timeout_seconds);
    return name_redact(request, name, NAME_TABLE, status);
}

/* An expiry or an erasure may have deleted the files of the open state, so a newer one gets a try.
 * A 404 for a file that is still gone would pass for a key or a table that is not there. */
static icepin_status answer_rows(HttpRequest *request, Answerer answer) {
    Name name;
    TRY(rest_table_name(request, &name));
    icepin_status status = with_open_table(request, name, answer);
    if (status == ICEPIN_NOT_FOUND && caller_is_the_server(request)) {
        table_cache_invalidate(&request->service->tables, name.text);
        reply_reset(request, 200);
        status = with_open_table(request, name, answer);
    }
    return status == ICEPIN_NOT_FOUND ? ICEPIN_IO_ERROR : status;
}

static icepin_status get_rows(HttpRequest *request) {
    return answer_rows(request, answer_key);
}

static icepin_status query_rows(HttpRequest *request) {
    return answer_rows(request, answer_query);
}

static const HttpRoute routes[] = {
    {"getRows", "GET", TABLE_PATH "/rows", ACCESS_READ, get_rows},
    {"queryRows", "POST", TABLE_PATH "/rows", ACCESS_READ, query_rows},
};

const RouteTable row_routes = {routes, COUNT_OF(routes), .counted_list = "keys",
                               .check_count = check_key_count};
