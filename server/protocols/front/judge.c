#include "server/protocols/front/judge.h"

#include "server/http/body.h"
#include "server/shared/admission.h"
#include "server/shared/rest.h"

static icepin_status make_room(HttpRequest *request, size_t count, Subjects *out) {
    return REQUEST_NEW(request, out->names, count);
}

icepin_status judge_unknown(HttpRequest *request, Subjects *out) {
    (void)out;
    return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                "under --tables, the server forwards only the routes in which it can tell which "
                "tables are meant");
}

icepin_status judge_signing(HttpRequest *request) {
    if (request->options->is_writable)
        return ICEPIN_OK;
    TRY(body_parse(request));
    const char *method = json_text(request->json, "method");
    if (texts_equal(method, "GET") || texts_equal(method, "HEAD"))
        return ICEPIN_OK;
    return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                "the server is read-only, so only GET and HEAD may be signed; it forwards more "
                "when it is started with --writable");
}

icepin_status judge_namespace(HttpRequest *request, Subjects *out) {
    (void)out;
    return rest_namespace_name(request, &(Name){0});
}

icepin_status judge_table(HttpRequest *request, Subjects *out) {
    TRY(make_room(request, 1, out));
    TRY(rest_table_name(request, out->names));
    out->count = 1;
    return ICEPIN_OK;
}

icepin_status judge_drop(HttpRequest *request, Subjects *out) {
    bool purges;
    TRY(judge_table(request, out));
    TRY(request_flag(request, "purgeRequested", &purges));
    return purges && hides_tables(request) ? admit_purge(request, *out->names) : ICEPIN_OK;
}

static icepin_status judge_properties(HttpRequest *request, const char *member) {
    icepin_property *properties;
    size_t count;
    TRY(request_properties(request, member, 0, &properties, &count));
    return admit_namespace(request, properties, count);
}

icepin_status judge_new_namespace(HttpRequest *request, Subjects *out) {
    (void)out;
    json_t *levels;
    Name name;
    TRY(body_parse(request));
    TRY(request_need(request, request->json, "namespace", JSON_ARRAY, &levels));
    TRY(name_of_json(request, levels, &name));
    TRY(name_check_new(request, name, NAME_NAMESPACE));
    return judge_properties(request, "properties");
}

icepin_status judge_namespace_update(HttpRequest *request, Subjects *out) {
    TRY(judge_namespace(request, out));
    TRY(body_parse(request));
    return judge_properties(request, "updates");
}

icepin_status judge_new_name(HttpRequest *request, Subjects *out) {
    TRY(make_room(request, 1, out));
    TRY(body_parse(request));
    TRY(rest_new_table_name(request, &(Name){0}, out->names));
    out->count = 1;
    return ICEPIN_OK;
}

icepin_status judge_new_table(HttpRequest *request, Subjects *out) {
    Name parent;
    TRY(judge_new_name(request, out));
    TRY(name_parent(request, *out->names, &parent));
    return hides_tables(request) ? admit_creation(request, parent, *out->names) : ICEPIN_OK;
}

icepin_status judge_new_view(HttpRequest *request, Subjects *out) {
    TRY(judge_new_name(request, out));
    return admit_folder(request, json_text(request->json, "location"));
}

/* The file is read with the server's rights, so why that fails is not for the caller. */
icepin_status judge_registration(HttpRequest *request, Subjects *out) {
    json_t *location;
    TRY(judge_new_name(request, out));
    if (!hides_tables(request))
        return ICEPIN_OK;
    TRY(request_need(request, request->json, "metadata-location", JSON_STRING, &location));
    if (!request->options->tables.catalog)
        return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                    "under --tables, the server registers nothing unless it has credentials with "
                    "which to find the files of the hidden tables");
    if (admit_metadata_file(request, json_string_value(location)) == ICEPIN_OK)
        return ICEPIN_OK;
    return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                "%.1500s is not a table metadata file that this server's clients may use",
                json_string_value(location));
}

static icepin_status judge_change(HttpRequest *request, const json_t *change, Name *out) {
    TRY(rest_identifier(request, change, "identifier", out));
    TRY(name_check_shown(request, *out, NAME_TABLE));
    return hides_tables(request) ? admit_updates(request, change) : ICEPIN_OK;
}

icepin_status judge_commit(HttpRequest *request, Subjects *out) {
    TRY(judge_table(request, out));
    if (!hides_tables(request))
        return ICEPIN_OK;
    TRY(body_parse(request));
    return json_member(request->json, "identifier")
               ? judge_change(request, request->json, &(Name){0})
               : admit_updates(request, request->json);
}

icepin_status judge_transaction(HttpRequest *request, Subjects *out) {
    json_t *changes;
    TRY(body_parse(request));
    TRY(request_need(request, request->json, "table-changes", JSON_ARRAY, &changes));
    TRY(make_room(request, json_array_size(changes), out));
    for (; out->count < json_array_size(changes); out->count++)
        TRY(judge_change(request, json_array_get(changes, out->count), &out->names[out->count]));
    return ICEPIN_OK;
}

icepin_status judge_rename(HttpRequest *request, Subjects *out) {
    TRY(make_room(request, 2, out));
    TRY(body_parse(request));
    TRY(rest_identifier(request, request->json, "source", &out->names[0]));
    TRY(rest_identifier(request, request->json, "destination", &out->names[1]));
    out->count = 2;
    TRY(name_check_shown(request, out->names[0], NAME_TABLE));
    return name_check_new(request, out->names[1], NAME_TABLE);
}
