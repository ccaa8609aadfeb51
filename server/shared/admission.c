#include "server/shared/admission.h"

#include "server/shared/service.h"

icepin_status admit_write(Request *request) {
    Server *server = request->server;
    if (fence_await(&server->fence, clock_now() + server->options.timeout_seconds))
        return ICEPIN_OK;
    return FAIL(&request->error, ICEPIN_CANCELLED,
                "nothing was changed, since the server cannot tell just now which files are not "
                "for its clients; try again, or see its log");
}

static icepin_status check(Request *request, PlaceKind kind, const char *place, bool or_above,
                           icepin_error *error) {
    if (!place || !fence_keeps(&request->server->fence, kind, place, or_above))
        return ICEPIN_OK;
    if (kind == PLACE_UUID)
        return FAIL(error, ICEPIN_ACCESS_DENIED,
                    "the UUID %s is not for this server's clients; give the table one of its own",
                    place);
    return FAIL(error, ICEPIN_ACCESS_DENIED,
                "%.1500s is, holds or lies in a place that is not for this server's clients; "
                "choose another",
                place);
}

static icepin_status check_new(void *request, PlaceKind kind, const char *place,
                               icepin_error *error) {
    return check(request, kind, place, true, error);
}

/* A table's purge deletes files one by one, so its folder may hold what is not its own. */
static icepin_status check_purged(void *request, PlaceKind kind, const char *place,
                                  icepin_error *error) {
    if (check(request, kind, place, kind == PLACE_FILE, error) == ICEPIN_OK)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_ACCESS_DENIED,
                "it has files that are not for this server's clients, so it was not dropped; drop "
                "it without its files");
}

icepin_status admit_folder(Request *request, const char *folder) {
    return check_new(request, PLACE_FOLDER, folder, &request->error);
}

icepin_status admit_uuid(Request *request, const char *uuid) {
    return check_new(request, PLACE_UUID, uuid, &request->error);
}

static bool hides_tables(const Request *request) {
    return request->server->options.pattern_count > 0;
}

/* Where no table is hidden, manifests are not worth reading: all that one can do to the server's
 * own files, the fence prevents. */
static icepin_status follow_metadata(void *state, const char *metadata, icepin_error *error) {
    Trail *trail = state;
    json_t *json;
    TRY(trail_parse(metadata, &json, error));
    trail->followed = hides_tables(trail->state) ? json_object() : NULL;
    icepin_status status = hides_tables(trail->state) && !trail->followed
                               ? OUT_OF_MEMORY(error)
                               : trail_follow(trail, json, error);
    json_decref(trail->followed);
    json_decref(json);
    return status;
}

static Trail trail_of(Request *request) {
    return (Trail){&request->server->options, check_new, request};
}

icepin_status admit_metadata_file(Request *request, const char *path) {
    Trail trail = trail_of(request);
    TRY(trail_visit(&trail, PLACE_FILE, path, &request->error));
    return icepin_metadata_read(trail.options->context, path, follow_metadata, &trail,
                                &request->error);
}

typedef struct Inspection {
    Trail trail;
    icepin_status verdict;
} Inspection;

static icepin_status inspect(void *state, const icepin_entry *entry, icepin_error *error) {
    (void)error;
    Inspection *inspection = state;
    Trail *trail = &inspection->trail;
    Request *request = trail->state;
    inspection->verdict = trail_visit(trail, PLACE_FILE, entry->location, &request->error);
    if (inspection->verdict == ICEPIN_OK && entry->metadata_json)
        inspection->verdict = follow_metadata(trail, entry->metadata_json, &request->error);
    return ICEPIN_OK;
}

/* Only the catalog knows where it would put the table, and tells by staging one. If it cannot, the
 * creation will say why. */
icepin_status admit_creation(Request *request, Name parent, Name name) {
    Inspection inspection = {trail_of(request)};
    Text staging = {0};
    TRY(trail_follow(&inspection.trail, request->json, &request->error));
    if (!hides_tables(request) || json_is_string(json_object_get(request->json, "location")))
        return ICEPIN_OK;
    text_put_json(&staging, json_pack("{sssbs{sss[]}}", "name", name.levels[parent.count],
                                      "stage-create", true, "schema", "type", "struct", "fields"));
    icepin_status status = text_status(&staging, &request->error);
    if (status == ICEPIN_OK &&
        icepin_catalog_create_table(request->server->catalog, parent.text, staging.data, inspect,
                                    &inspection, NULL) == ICEPIN_OK)
        status = inspection.verdict;
    text_free(&staging);
    return status;
}

icepin_status admit_commit(Request *request) {
    Fence *fence = &request->server->fence;
    const json_t *updates = json_object_get(request->json, "updates");
    Trail trail = trail_of(request);
    if (hides_tables(request) && !(trail.followed = fence_borrow_admitted(fence)))
        return OUT_OF_MEMORY(&request->error);
    icepin_status status = ICEPIN_OK;
    for (size_t i = 0; status == ICEPIN_OK && i < json_array_size(updates); i++)
        status = trail_follow(&trail, json_array_get(updates, i), &request->error);
    if (trail.followed)
        fence_return_admitted(fence, trail.followed);
    return status;
}

/* The fence alone would not do: where the catalog is another server, that one deletes the files. */
icepin_status admit_purge(Request *request, Name name) {
    Inspection inspection = {{&request->server->options, check_purged, request}};
    icepin_error failure;
    icepin_status status = icepin_catalog_inspect_table(request->server->catalog, name.text,
                                                        inspect, &inspection, &failure);
    if (status == ICEPIN_OK)
        return inspection.verdict;
    bool has_nothing_to_purge = status == ICEPIN_NO_SUCH_TABLE || status == ICEPIN_NOT_FOUND ||
                                status == ICEPIN_CORRUPT || status == ICEPIN_UNSUPPORTED;
    return has_nothing_to_purge ? ICEPIN_OK : (request->error = failure).status;
}

static bool is_allowed(const ServerOptions *options, const char *path) {
    char name[ICEPIN_TRUE_NAME_SIZE], folder[ICEPIN_TRUE_NAME_SIZE];
    for (size_t i = 0; i < options->folder_count; i++)
        if (icepin_true_name(options->context, path, name) &&
            icepin_true_name(options->context, options->folders[i], folder) &&
            true_name_within(name, folder))
            return true;
    return false;
}

/* A namespace is above its hidden tables as a matter of course. Those that are created later go to
 * its location, which must not be a folder of the client's own. */
icepin_status admit_namespace(Request *request, const icepin_property *properties, size_t count) {
    for (const icepin_property *it = properties; it < properties + count; it++) {
        if (strcmp(it->key, "location") != 0 || !it->value || !*it->value)
            continue;
        TRY(check(request, PLACE_FOLDER, it->value, false, &request->error));
        if (hides_tables(request) && !is_allowed(&request->server->options, it->value))
            return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                        "%.1500s lies outside the folders that are allowed", it->value);
    }
    return ICEPIN_OK;
}
