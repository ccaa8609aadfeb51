#include "server/shared/admission.h"

#include "server/shared/catalog/caller.h"
#include "server/shared/service.h"

static icepin_status admit_write(HttpRequest *request) {
    double deadline = clock_seconds() + request->options->timeout_seconds;
    if (deny_list_await(&request->service->deny_list, deadline))
        return ICEPIN_OK;
    return FAIL(&request->error, ICEPIN_CANCELLED,
                "nothing was changed, since the server cannot tell just now which files are not "
                "for its clients; try again, or see its log");
}

/* Some servers cut a segment at a semicolon, and some gateways decode a path before they pass it
 * on. The upstream would then read other names than this server. */
static icepin_status check_spelling(HttpRequest *request) {
    for (size_t i = 0; i < MOST_PARTS && request->parts[i]; i++)
        if (strpbrk(request->parts[i], "/\\%;?#"))
            return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                        "under --tables, the server forwards no name that holds one of /\\%%;?#");
    return ICEPIN_OK;
}

icepin_status admit_request(HttpRequest *request) {
    TRY(caller_prepare(request));
    if (request->is_forwarded && hides_tables(request))
        TRY(check_spelling(request));
    return request->route->access == ACCESS_WRITE ? admit_write(request) : ICEPIN_OK;
}

static icepin_status check(HttpRequest *request, ReferenceKind kind, const char *target,
                           bool or_above, icepin_error *error) {
    if (!target || !deny_list_has(&request->service->deny_list, kind, target, or_above))
        return ICEPIN_OK;
    if (kind == REFERENCE_UUID)
        return FAIL(error, ICEPIN_ACCESS_DENIED,
                    "the UUID %s is not for this server's clients; give the table one of its own",
                    target);
    return FAIL(error, ICEPIN_ACCESS_DENIED,
                "%.1500s overlaps a location that is not for this server's clients; choose another",
                target);
}

static icepin_status check_new(void *request, ReferenceKind kind, const char *target,
                               icepin_error *error) {
    return check(request, kind, target, true, error);
}

/* A table's purge deletes files one by one, so its folder may hold what is not its own. */
static icepin_status check_purged(void *request, ReferenceKind kind, const char *target,
                                  icepin_error *error) {
    if (check(request, kind, target, kind == REFERENCE_FILE, error) == ICEPIN_OK)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_ACCESS_DENIED,
                "it has files that are not for this server's clients, so it was not dropped; drop "
                "it without its files");
}

icepin_status admit_folder(HttpRequest *request, const char *folder) {
    return check_new(request, REFERENCE_FOLDER, folder, &request->error);
}

icepin_status admit_uuid(HttpRequest *request, const char *uuid) {
    return check_new(request, REFERENCE_UUID, uuid, &request->error);
}

/* Where no table is hidden, manifests are not worth reading: all that one can do to the server's
 * own files, the deny list prevents. */
static icepin_status check_metadata(void *state, const char *metadata, icepin_error *error) {
    ReferenceWalk *walk = state;
    json_t *json;
    TRY(references_parse(metadata, &json, error));
    walk->manifests_read = hides_tables(walk->state) ? json_object() : NULL;
    icepin_status status = hides_tables(walk->state) && !walk->manifests_read
                               ? OUT_OF_MEMORY(error)
                               : references_walk(walk, json, error);
    json_decref(walk->manifests_read);
    json_decref(json);
    return status;
}

static ReferenceWalk walk_of(HttpRequest *request) {
    return (ReferenceWalk){request->options, check_new, request};
}

icepin_status admit_metadata_file(HttpRequest *request, const char *path) {
    ReferenceWalk walk = walk_of(request);
    TRY(references_visit(&walk, REFERENCE_FILE, path, &request->error));
    return icepin_metadata_read(walk.options->context, path, check_metadata, &walk,
                                &request->error);
}

typedef struct EntryCheck {
    ReferenceWalk walk;
    icepin_status status;
} EntryCheck;

static icepin_status check_entry(void *state, const icepin_entry *entry, icepin_error *error) {
    (void)error;
    EntryCheck *entry_check = state;
    ReferenceWalk *walk = &entry_check->walk;
    HttpRequest *request = walk->state;
    entry_check->status = references_visit(walk, REFERENCE_FILE, entry->location, &request->error);
    if (entry_check->status == ICEPIN_OK && entry->metadata_json)
        entry_check->status = check_metadata(walk, entry->metadata_json, &request->error);
    return ICEPIN_OK;
}

/* Only the catalog knows where it would put the table, and tells by staging one. If it cannot, the
 * creation will say why. */
icepin_status admit_creation(HttpRequest *request, Name parent, Name name) {
    EntryCheck entry_check = {walk_of(request)};
    Buffer staging = {&system_allocator};
    TRY(references_walk(&entry_check.walk, request->json, &request->error));
    if (!hides_tables(request) || json_is_string(json_object_get(request->json, "location")))
        return ICEPIN_OK;
    buffer_put_json(&staging,
                    json_pack("{sssbs{sss[]}}", "name", name.levels[parent.count], "stage-create",
                              true, "schema", "type", "struct", "fields"));
    icepin_status status = buffer_status(&staging, &request->error);
    if (status == ICEPIN_OK &&
        icepin_catalog_create_table(catalog_of(request), parent.text, buffer_text(&staging),
                                    check_entry, &entry_check, NULL) == ICEPIN_OK)
        status = entry_check.status;
    buffer_free(&staging);
    return status;
}

icepin_status admit_updates(HttpRequest *request, const json_t *commit) {
    DenyList *deny_list = &request->service->deny_list;
    const json_t *updates = json_object_get(commit, "updates");
    ReferenceWalk walk = walk_of(request);
    if (hides_tables(request) && !(walk.manifests_read = deny_list_borrow_checked(deny_list)))
        return OUT_OF_MEMORY(&request->error);
    icepin_status status = ICEPIN_OK;
    for (size_t i = 0; status == ICEPIN_OK && i < json_array_size(updates); i++)
        status = references_walk(&walk, json_array_get(updates, i), &request->error);
    if (walk.manifests_read)
        deny_list_return_checked(deny_list, walk.manifests_read);
    return status;
}

/* The deny list alone would not do: where the catalog is another server, that one deletes the
 * files. */
icepin_status admit_purge(HttpRequest *request, Name name) {
    EntryCheck entry_check = {{request->options, check_purged, request}};
    icepin_error failure;
    icepin_status status = icepin_catalog_inspect_table(catalog_of(request), name.text, check_entry,
                                                        &entry_check, &failure);
    if (status == ICEPIN_OK)
        return entry_check.status;
    bool has_nothing_to_purge = status == ICEPIN_NO_SUCH_TABLE || status == ICEPIN_NOT_FOUND ||
                                status == ICEPIN_CORRUPT || status == ICEPIN_UNSUPPORTED;
    return has_nothing_to_purge ? ICEPIN_OK : error_copy(&request->error, &failure);
}

static bool is_allowed(const ServerOptions *options, const char *path) {
    char name[ICEPIN_CANONICAL_PATH_SIZE], folder[ICEPIN_CANONICAL_PATH_SIZE];
    for (size_t i = 0; i < options->folder_count; i++)
        if (icepin_canonical_path(options->context, path, name) &&
            icepin_canonical_path(options->context, options->folders[i], folder) &&
            canonical_path_within(name, folder))
            return true;
    return false;
}

/* A namespace is above its hidden tables as a matter of course. Those that are created later go to
 * its location, which must not be a folder of the client's own. */
icepin_status admit_namespace(HttpRequest *request, const icepin_property *properties,
                              size_t count) {
    for (const icepin_property *it = properties; it < properties + count; it++) {
        if (strcmp(it->key, "location") != 0 || !it->value || !*it->value)
            continue;
        TRY(check(request, REFERENCE_FOLDER, it->value, false, &request->error));
        if (hides_tables(request) && !is_allowed(request->options, it->value))
            return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                        "%.1500s lies outside the folders that are allowed", it->value);
    }
    return ICEPIN_OK;
}
