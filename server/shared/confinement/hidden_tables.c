#include "server/shared/confinement/hidden_tables.h"

#include "server/runtime/cancel.h"
#include "server/shared/catalog/walk.h"

/* What is known of a table only grows, until it has grown by so much. Then all is read anew. */
enum { SPARE_MANIFESTS = 1000 };

/* One pass over the catalog. */
typedef struct HiddenUpdate {
    HiddenTables *hidden;
    json_t *locations;     /* Of each hidden table as it is listed, or null. */
    json_t *shown_folders; /* The set of the folders of the tables that are shown. */
    json_t *tables;        /* What is known of the hidden ones. */
    /* Of the table at hand. */
    const char *name;
    const char *listed; /* Its location, if the listing tells. */
    const char *shared; /* Its folder, if that is also a shown table's. */
    json_t *known;
} HiddenUpdate;

/* Turns the canonical path of a file in a folder "metadata" into that of the folder above. */
static bool cut_to_table_folder(char *name) {
    static const char folder[] = "/metadata/";
    size_t end = (size_t)(strrchr(name, '/') + 1 - name), start = end - strlen(folder);
    if (end <= strlen(folder) || strncmp(name + start, folder, strlen(folder)) != 0)
        return false;
    name[start] = '\0';
    return true;
}

static bool find_table_folder(const HiddenUpdate *update, const char *file,
                              char out[ICEPIN_CANONICAL_PATH_SIZE]) {
    return file && icepin_canonical_path(update->hidden->options->context, file, out) &&
           cut_to_table_folder(out);
}

/* A table that is renamed keeps its folder, where a new one of the old name then goes too. If one
 * of them is shown, the other's files are guarded one by one. */
static icepin_status add_reference(void *state, ReferenceKind kind, const char *target,
                                   icepin_error *error) {
    HiddenUpdate *update = state;
    PathSet *paths = json_object_get(update->known, "paths");
    const icepin_context *context = update->hidden->options->context;
    char name[ICEPIN_CANONICAL_PATH_SIZE];
    size_t before = json_object_size(paths);
    bool is_folder = kind == REFERENCE_FOLDER && icepin_canonical_path(context, target, name);
    if (is_folder && update->shared && strcmp(name, update->shared) == 0)
        return ICEPIN_OK;
    bool is_new_folder = is_folder && !path_set_covers(paths, name);
    icepin_status status = path_set_add(paths, context, kind, target, error);
    update->hidden->has_changed |= json_object_size(paths) != before || is_new_folder;
    return status;
}

static ReferenceWalk walk_of(HiddenUpdate *update) {
    return (ReferenceWalk){update->hidden->options, add_reference, update,
                           json_object_get(update->known, "manifests-read"),
                           update->hidden->unconfined};
}

static icepin_status start_anew(HiddenUpdate *update, icepin_error *error) {
    update->known =
        json_pack("{s{}s{}sb}", "paths", "manifests-read", "shares-folder", update->shared != NULL);
    update->hidden->has_changed = true;
    return json_set_unchecked(update->tables, update->name, update->known, error);
}

static bool is_known_at(const HiddenUpdate *update, const char *location) {
    const char *last = json_text(update->known, "location");
    return last && location && strcmp(last, location) == 0;
}

/* A metadata file that is outside the table's folders, or cannot be read, stands for the folder
 * that holds its own. */
static icepin_status add_metadata_file(HiddenUpdate *update, const char *file,
                                       icepin_error *error) {
    char name[ICEPIN_CANONICAL_PATH_SIZE];
    ReferenceWalk walk = walk_of(update);
    if (!file || !icepin_canonical_path(walk.options->context, file, name) ||
        path_set_covers(json_object_get(update->known, "paths"), name))
        return ICEPIN_OK;
    bool is_folder = !update->shared && cut_to_table_folder(name);
    return references_visit(&walk, is_folder ? REFERENCE_FOLDER : REFERENCE_FILE, name, error);
}

static icepin_status add_metadata(HiddenUpdate *update, const icepin_entry *entry, json_t *metadata,
                                  icepin_error *error) {
    json_t *uuid = json_object_get(metadata, "table-uuid");
    json_int_t most = json_integer_value(json_object_get(update->known, "most-manifests"));
    bool is_new =
        !json_equal(uuid, json_object_get(update->known, "uuid")) ||
        (json_int_t)json_object_size(json_object_get(update->known, "manifests-read")) > most;
    if (is_new)
        TRY(start_anew(update, error));
    ReferenceWalk walk = walk_of(update);
    TRY(references_walk(&walk, metadata, error));
    TRY(add_metadata_file(update, entry->location, error));
    if (is_new) {
        most = 2 * (json_int_t)json_object_size(walk.manifests_read) + SPARE_MANIFESTS;
        TRY(json_set_unchecked(update->known, "most-manifests", json_integer(most), error));
        TRY(json_set_unchecked(update->known, "uuid", uuid ? json_incref(uuid) : json_null(),
                               error));
    }
    return ICEPIN_OK;
}

static icepin_status note_entry(void *state, const icepin_entry *entry, icepin_error *error) {
    HiddenUpdate *update = state;
    if (is_known_at(update, entry->location))
        return ICEPIN_OK;
    if (entry->metadata_json) {
        json_t *metadata;
        TRY(references_parse(entry->metadata_json, &metadata, error));
        icepin_status status = add_metadata(update, entry, metadata, error);
        json_decref(metadata);
        TRY(status);
    } else {
        TRY(start_anew(update, error));
        TRY(add_reference(update, REFERENCE_FOLDER, entry->location, error));
    }
    return entry->location ? json_set_unchecked(update->known, "location",
                                                json_string_nocheck(entry->location), error)
                           : ICEPIN_OK;
}

static icepin_status note_metadata(void *state, const char *metadata, icepin_error *error) {
    HiddenUpdate *update = state;
    return note_entry(
        update, &(icepin_entry){.location = update->listed, .metadata_json = metadata}, error);
}

static icepin_status update_table(HiddenUpdate *update, icepin_error *error) {
    const char *name = update->name;
    update->known = json_object_get(update->hidden->tables, name);
    bool is_kept = update->known && json_is_true(json_object_get(update->known, "shares-folder")) ==
                                        (update->shared != NULL);
    TRY(is_kept ? json_set_unchecked(update->tables, name, json_incref(update->known), error)
                : start_anew(update, error));
    if (is_known_at(update, update->listed))
        return ICEPIN_OK;
    icepin_status status = icepin_catalog_inspect_table(update->hidden->options->tables.catalog,
                                                        name, note_entry, update, error);
    if (status == ICEPIN_ACCESS_DENIED && update->listed) {
        ReferenceWalk walk = walk_of(update);
        status = references_read_file(&walk, icepin_metadata_read, update->listed, note_metadata,
                                      update, error);
    }
    if (is_unreadable(status) || status == ICEPIN_NO_SUCH_TABLE) {
        update->shared = NULL; /* Its files cannot be told from the other's. */
        return add_metadata_file(update, update->listed, error);
    }
    return status == ICEPIN_OK ? status : FAIL(error, status, "%s: %s", name, error->message);
}

static icepin_status update_tables(HiddenUpdate *update, icepin_error *error) {
    char folder[ICEPIN_CANONICAL_PATH_SIZE];
    json_t *listed;
    json_object_foreach(update->locations, update->name, listed) {
        update->listed = json_string_value(listed);
        bool shares = find_table_folder(update, update->listed, folder) &&
                      json_object_get(update->shown_folders, folder);
        update->shared = shares ? folder : NULL;
        icepin_status status = update_table(update, error);
        update->shared = NULL;
        TRY(status);
    }
    return ICEPIN_OK;
}

static icepin_status visit(void *state, Name name, const icepin_entry *listed,
                           icepin_error *error) {
    HiddenUpdate *update = state;
    char folder[ICEPIN_CANONICAL_PATH_SIZE];
    if (!name_is_shown(update->hidden->options, name, NAME_TABLE))
        return json_set_unchecked(
            update->locations, name.text,
            listed->location ? json_string_nocheck(listed->location) : json_null(), error);
    bool has_folder = strcmp(listed->format, ICEPIN_FORMAT_ICEBERG) == 0 &&
                      find_table_folder(update, listed->location, folder);
    return has_folder ? json_add_key(update->shown_folders, folder, error) : ICEPIN_OK;
}

/* Some servers refuse to list below the one level that they have. */
static icepin_status on_failure(void *state, const char *name, icepin_status status,
                                const icepin_error *error) {
    (void)state, (void)name, (void)error;
    bool is_out_of_sight = status == ICEPIN_NO_SUCH_NAMESPACE || status == ICEPIN_ACCESS_DENIED ||
                           status == ICEPIN_UNSUPPORTED || status == ICEPIN_INVALID_ARGUMENT;
    return is_out_of_sight ? ICEPIN_OK : status;
}

icepin_status hidden_tables_update(HiddenTables *hidden, icepin_error *error) {
    icepin_context_options options = {sizeof options, .threads = 1, .is_cancelled = cancel_is_due};
    if (!hidden->unconfined)
        TRY(icepin_context_open(&options, &hidden->unconfined, error));
    HiddenUpdate update = {hidden, json_object(), json_object(), json_object()};
    icepin_status status =
        update.locations && update.shown_folders && update.tables
            ? walk_catalog(hidden->options,
                           (CatalogVisitor){visit, on_failure, &update, .enters_hidden = true},
                           error)
            : OUT_OF_MEMORY(error);
    if (status == ICEPIN_OK)
        status = update_tables(&update, error);
    json_decref(update.locations);
    json_decref(update.shown_folders);
    if (status != ICEPIN_OK) {
        json_decref(update.tables);
        return status;
    }
    hidden->has_changed |= json_object_size(update.tables) != json_object_size(hidden->tables);
    json_decref(hidden->tables);
    hidden->tables = update.tables;
    return ICEPIN_OK;
}

icepin_status hidden_tables_add_paths(const HiddenTables *hidden, PathSet *out,
                                      icepin_error *error) {
    const char *name;
    json_t *known;
    json_object_foreach(hidden->tables, name, known) {
        TRY(path_set_add_all(out, json_object_get(known, "paths"), error));
    }
    return ICEPIN_OK;
}

void hidden_tables_free(HiddenTables *hidden) {
    icepin_context_close(hidden->unconfined);
    json_decref(hidden->tables);
}
