/* A commit to an index that another writer has prepared, and describes in JSON. What it adds goes
 * into the metadata as it is spelled. What it removes is left to commit.h, which retires the
 * files. */
#include <inttypes.h>
#include <strings.h>

#include "base/json.h"

#include "index/leaf_names.h"
#include "index/settings.h"
#include "indexing/commit.h"
#include "indexing/files.h"

#define UNMET "Requirement failed: "
#define MOVE_POINTER "set-metadata-location"

typedef struct IndexRequest {
    const json_t *json;
    Arena arena;
    IndexView view;
    json_t *metadata; /* As the updates so far have left it. */
    Buffer text;
    Buffer added;    /* int64_t: IDs. */
    Buffer removed;  /* Likewise. */
    bool names_base; /* It has required the metadata file that it starts from. */
    bool was_overtaken;
} IndexRequest;

static icepin_status require_table_snapshot(const IndexRequest *request, const json_t *requirement,
                                            icepin_error *error) {
    const Snapshot *current = request->view.table->metadata->current_snapshot;
    bool wants_one = json_member(requirement, "snapshot-id") != NULL;
    int64_t wanted;
    TRY(json_optional_integer(requirement, "snapshot-id", 0, &wanted, error));
    if (current ? wants_one && current->id == wanted : !wants_one)
        return ICEPIN_OK;
    return current ? FAIL(error, ICEPIN_CONFLICT, UNMET "the table is at snapshot %" PRId64,
                          current->id)
                   : FAIL(error, ICEPIN_CONFLICT, UNMET "the table has no snapshot");
}

static icepin_status require(IndexRequest *request, const json_t *requirement,
                             icepin_error *error) {
    const IndexView *view = &request->view;
    const char *type, *wanted;
    TRY(json_need_text(requirement, "type", &request->arena, &type, error));
    if (strcmp(type, "assert-table-snapshot-id") == 0)
        return require_table_snapshot(request, requirement, error);
    if (strcmp(type, "assert-index-uuid") == 0) {
        TRY(json_need_text(requirement, "uuid", &request->arena, &wanted, error));
        return strcasecmp(wanted, view->metadata.uuid) == 0
                   ? ICEPIN_OK
                   : FAIL(error, ICEPIN_CONFLICT, UNMET "the index has the UUID %s",
                          view->metadata.uuid);
    }
    if (strcmp(type, "assert-metadata-location") != 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "'%s' is no requirement of an index", type);
    TRY(json_need_text(requirement, "metadata-location", &request->arena, &wanted, error));
    request->names_base = true;
    return strcmp(wanted, view->ref.location) == 0
               ? ICEPIN_OK
               : FAIL(error, ICEPIN_CONFLICT, UNMET "the index's metadata is now %s",
                      view->ref.location);
}

/* Makes the view that of the metadata as it now is. */
static icepin_status reread(IndexRequest *request, icepin_error *error) {
    buffer_clear(&request->text);
    TRY(json_write(request->metadata, JSON_COMPACT, &request->text, error));
    request->view.text = buffer_slice(&request->text);
    return index_metadata_parse(request->view.text, &request->arena, &request->view.metadata,
                                error);
}

static icepin_status add_part(IndexRequest *request, const json_t *update, bool is_layer,
                              icepin_error *error) {
    json_t *part = json_member(update, is_layer ? "layer" : "snapshot");
    const char *list = index_metadata_list_name(is_layer);
    int64_t id;
    TRY(json_need_integer(part, index_metadata_id_name(is_layer), &id, error));
    if (index_part_with_id(&request->view.metadata, id))
        return FAIL(error, ICEPIN_CONFLICT, "the index has a snapshot or a layer %" PRId64, id);
    if (json_member(part, "key-metadata"))
        return FAIL(error, ICEPIN_UNSUPPORTED, "encrypted indexes are not supported");
    TRY(json_set_if_absent(request->metadata, list, json_array(), error));
    TRY(json_append(json_member(request->metadata, list), json_incref(part), error));
    return buffer_append(&request->added, &id, sizeof id, error);
}

static icepin_status remove_parts(IndexRequest *request, const json_t *update, bool are_layers,
                                  icepin_error *error) {
    json_t *ids;
    TRY(json_need_array(update, are_layers ? "layer-ids" : "snapshot-ids", &ids, error));
    for (size_t i = 0; i < json_array_size(ids); i++) {
        if (!json_is_integer(json_array_get(ids, i)))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "an ID is not an integer");
        const IndexPart *part =
            index_part_with_id(&request->view.metadata, json_integer_value(json_array_get(ids, i)));
        if (part && part->is_layer == are_layers)
            TRY(buffer_append(&request->removed, &part->id, sizeof part->id, error));
    }
    return ICEPIN_OK;
}

static icepin_status change_properties(IndexRequest *request, const json_t *update, bool removes,
                                       icepin_error *error) {
    json_t *changes = json_member(update, "updates"), *value;
    FrontEnd front_end = request->view.table->context->front_end;
    const char **keys, *key;
    size_t count;
    TRY(json_set_if_absent(request->metadata, "properties", json_object(), error));
    json_t *properties = json_member(request->metadata, "properties");
    if (removes) {
        TRY(json_optional_texts(update, "removals", &request->arena, &keys, &count, error));
        for (size_t i = 0; i < count; i++) {
            TRY(index_settings_check_key(keys[i], front_end, error));
            json_object_del(properties, keys[i]);
        }
        return ICEPIN_OK;
    }
    if (!json_is_object(changes))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "\"updates\" is not an object");
    json_object_foreach(changes, key, value) {
        TRY(index_settings_check_key(key, front_end, error));
        TRY(json_set(properties, key, json_incref(value), error));
    }
    return ICEPIN_OK;
}

static const struct {
    const char *name;
    icepin_status (*apply)(IndexRequest *request, const json_t *update, bool variant,
                           icepin_error *error);
    bool variant;
} actions[] = {
    {"add-snapshot", add_part, false},
    {"add-layer", add_part, true},
    {"remove-snapshots", remove_parts, false},
    {"remove-layers", remove_parts, true},
    {"set-properties", change_properties, false},
    {"remove-properties", change_properties, true},
};

static icepin_status apply(IndexRequest *request, const json_t *update, icepin_error *error) {
    const char *action;
    TRY(json_need_text(update, "action", &request->arena, &action, error));
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(action, actions[i].name) != 0)
            continue;
        TRY(error_in(actions[i].apply(request, update, actions[i].variant, error), action, error));
        return error_in(reread(request, error), action, error);
    }
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "'%s' is no update of an index", action);
}

static icepin_status require_all(IndexRequest *request, icepin_error *error) {
    json_t *requirements;
    TRY(json_optional_array(request->json, "requirements", &requirements, error));
    for (size_t i = 0; i < json_array_size(requirements); i++)
        TRY(require(request, json_array_get(requirements, i), error));
    return ICEPIN_OK;
}

static icepin_status apply_all(IndexRequest *request, icepin_error *error) {
    json_t *updates;
    IndexSettings settings;
    TRY(json_need_array(request->json, "updates", &updates, error));
    for (size_t i = 0; i < json_array_size(updates); i++)
        TRY(apply(request, json_array_get(updates, i), error));
    return index_settings_read(&request->view.metadata, &settings, error);
}

static icepin_status find_file(IndexRequest *request, const char *name, const char **out,
                               icepin_error *error) {
    const IndexView *view = &request->view;
    const char *folder;
    icepin_file_info info;
    TRY(index_store_folder(&view->table->indexes, &view->ref, &request->arena, &folder, error));
    TRY(arena_format(&request->arena, out, error, "%s/%s/%s", folder, view->metadata.uuid, name));
    return storage_stat(view->table->indexes.io, *out, &info, error);
}

/* Expiry knows only the files in <index UUID>/, so no part may rest on any other. */
static icepin_status find_recorded(IndexRequest *request, const char *recorded, const char **out,
                                   icepin_error *error) {
    const IndexMetadata *metadata = &request->view.metadata;
    const char *folder;
    TRY(path_join(&request->arena, metadata->location, metadata->uuid, &folder, error));
    const char *name = path_name_in(recorded, folder);
    return name ? find_file(request, name, out, error)
                : FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s does not lie in the index's folder, %s",
                       recorded, folder);
}

static icepin_status check_files(IndexRequest *request, const IndexPart *part,
                                 icepin_error *error) {
    const char *path;
    const LeafNames *leaves;
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    if (part->is_damaged)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the icepin.checksum of %" PRId64 " does not match", part->id);
    if (part->coverage_file)
        TRY(find_recorded(request, part->coverage_file, &path, error));
    if (part->model_file)
        TRY(find_recorded(request, part->model_file, &path, error));
    TRY(find_recorded(request, part->tracking_file, &path, error));
    TRY(leaf_names_pin(index_part_io(part, request->view.table->indexes.io), path, &pin, &leaves,
                       error));
    for (size_t i = 0; i < leaves->count; i++)
        TRY(find_file(request, leaves->items[i], &path, error));
    return ICEPIN_OK;
}

static icepin_status commit(IndexRequest *request, icepin_error *error) {
    IndexChange change = {.removed = BUFFER_ITEMS(&request->removed, int64_t),
                          .removed_count = BUFFER_COUNT(&request->removed, int64_t),
                          .is_edited = true};
    icepin_expire_report report;
    for (size_t i = 0; i < BUFFER_COUNT(&request->added, int64_t); i++) {
        const IndexPart *part =
            index_part_with_id(&request->view.metadata, BUFFER_ITEMS(&request->added, int64_t)[i]);
        TRY(check_files(request, part, error));
        change.kept = part->is_layer ? change.kept : part;
    }
    icepin_status status =
        index_commit(&request->view, &change, NULL, &request->arena, &report, error);
    request->was_overtaken = status == ICEPIN_CONFLICT;
    return status;
}

static bool same_ids(FieldIds a, FieldIds b) {
    return a.count == b.count && (!a.count || !memcmp(a.items, b.items, a.count * sizeof *a.items));
}

static bool same_definition(const IndexMetadata *a, const IndexMetadata *b) {
    return strcmp(a->uuid, b->uuid) == 0 && strcasecmp(a->type, b->type) == 0 &&
           strcasecmp(a->transform, b->transform) == 0 && same_ids(a->keys, b->keys) &&
           same_ids(a->included, b->included);
}

/* For a writer that has written the next metadata file itself, and does its own expiry. */
static icepin_status move_pointer(IndexRequest *request, const json_t *updates,
                                  icepin_error *error) {
    const IndexView *view = &request->view;
    IndexView next = *view;
    const char *folder;
    if (json_array_size(updates) > 1 || !request->names_base || !view->ref.is_in_catalog)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    MOVE_POINTER " must be the only update, of an index that the catalog owns, and "
                                 "needs the requirement assert-metadata-location");
    TRY(json_need_text(json_array_get(updates, 0), "metadata-location", &request->arena,
                       &next.ref.location, error));
    TRY(path_parent(&request->arena, view->ref.location, &folder, error));
    if (!path_name_in(next.ref.location, folder))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s does not lie in %s", next.ref.location,
                    folder);
    TRY(storage_read_file(view->table->indexes.io, next.ref.location, &request->text, error));
    TRY(error_in(
        index_metadata_parse(buffer_slice(&request->text), &request->arena, &next.metadata, error),
        next.ref.location, error));
    if (!same_definition(&next.metadata, &view->metadata))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s is the metadata of another index",
                    next.ref.location);
    TRY(index_files_check_own(&next, error));
    return index_store_point(&view->table->indexes, &view->ref, next.ref.location, error);
}

static icepin_status attempt(icepin_table *table, const char *name, const json_t *json,
                             bool *was_overtaken, icepin_error *error) {
    TableState *state;
    *was_overtaken = false;
    TRY(table_state_open(table, &state, error));
    Buffer empty = {.allocator = &state->context->allocator};
    IndexRequest request = {
        json, {empty.allocator}, .text = empty, .added = empty, .removed = empty};
    json_t *before = NULL;
    icepin_status status;
    TRY_OR_DONE(index_open_for_change(state, name, &request.arena, &request.view, error));
    TRY_OR_DONE(error_in_request(require_all(&request, error), error));
    if (json_any_has_text(json_member(json, "updates"), "action", MOVE_POINTER)) {
        status =
            error_in_request(move_pointer(&request, json_member(json, "updates"), error), error);
        goto done;
    }
    TRY_OR_DONE(json_parse(request.view.text, &before, error));
    TRY_OR_DONE(json_parse(request.view.text, &request.metadata, error));
    TRY_OR_DONE(error_in_request(apply_all(&request, error), error));
    if (request.removed.size > 0 || !json_equal(before, request.metadata))
        status = commit(&request, error);
    *was_overtaken = request.was_overtaken;
done:
    json_decref(before);
    json_decref(request.metadata);
    buffer_free(&request.text);
    buffer_free(&request.added);
    buffer_free(&request.removed);
    arena_free(&request.arena);
    table_state_release(&state);
    return status;
}

icepin_status icepin_index_commit(icepin_table *table, const char *name, const char *request_json,
                                  icepin_error *error) {
    json_auto_t *json = NULL;
    Backoff backoff = {0};
    bool was_overtaken;
    icepin_status status;
    TRY(error_in_request(
        error_in(json_parse(slice_of(request_json ? request_json : ""), &json, error),
                 "the request", error),
        error));
    do
        status = attempt(table, name, json, &was_overtaken, error);
    while (was_overtaken && backoff_retry(&backoff, table_context(table), &status, error));
    return status;
}
