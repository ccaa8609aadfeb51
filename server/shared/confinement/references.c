#include "server/shared/confinement/references.h"

#include <stdio.h>

static const char *const FOLDER_PROPERTIES[] = {"write.data.path", "write.metadata.path",
                                                "write.object-storage.path",
                                                "write.folder-storage.path"};

typedef icepin_status (*Step)(Trail *trail, const char *path, icepin_error *error);

const char *true_name_within(const char *name, const char *folder) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    bool is_within = strncmp(name, folder, length) == 0 && (!name[length] || name[length] == '/');
    return is_within ? name + length : NULL;
}

static icepin_status for_each_spelling(Trail *trail, const char *path, Step step,
                                       icepin_error *error) {
    const icepin_table_options *tables = &trail->options->tables;
    char name[ICEPIN_TRUE_NAME_SIZE], other[ICEPIN_TRUE_NAME_SIZE];
    if (!path || !*path)
        return ICEPIN_OK;
    for (size_t i = 0; i < tables->path_map_count; i++) {
        const icepin_path_mapping *mapping = &tables->path_map[i];
        const char *rest = icepin_true_name(trail->options->context, path, name) &&
                                   icepin_true_name(trail->options->context, mapping->from, other)
                               ? true_name_within(name, other)
                               : NULL;
        if (rest && (size_t)snprintf(other, sizeof other, "%s%s", mapping->to, rest) < sizeof other)
            TRY(step(trail, other, error));
    }
    return step(trail, path, error);
}

static icepin_status at_folder(Trail *trail, const char *path, icepin_error *error) {
    return trail->visit(trail->state, PLACE_FOLDER, path, error);
}

static icepin_status at_file(Trail *trail, const char *path, icepin_error *error) {
    return trail->visit(trail->state, PLACE_FILE, path, error);
}

icepin_status trail_visit(Trail *trail, PlaceKind kind, const char *path, icepin_error *error) {
    return for_each_spelling(trail, path, kind == PLACE_FOLDER ? at_folder : at_file, error);
}

icepin_status trail_read(const Trail *trail, __typeof__(icepin_metadata_read) *read,
                         const char *path, icepin_name_callback callback, void *state,
                         icepin_error *error) {
    char name[ICEPIN_TRUE_NAME_SIZE];
    bool is_local =
        trail->unconfined && icepin_true_name(trail->unconfined, path, name) && *name == '/';
    return is_local ? read(trail->unconfined, name, callback, state, error)
                    : read(trail->options->context, path, callback, state, error);
}

typedef struct Descent {
    Trail *trail;
    Step step;
    icepin_status status;
    icepin_error *error;
} Descent;

static icepin_status take_step(void *state, const char *path, icepin_error *error) {
    (void)error;
    Descent *descent = state;
    return descent->status = for_each_spelling(descent->trail, path, descent->step, descent->error);
}

/* Visits an Avro file, and takes `step` for each path in it. */
static icepin_status descend(Trail *trail, const char *path, Step step, icepin_error *error) {
    Descent descent = {trail, step, ICEPIN_OK, error};
    icepin_error failure;
    if (json_object_get(trail->followed, path))
        return ICEPIN_OK;
    TRY(at_file(trail, path, error));
    if (!trail->followed)
        return ICEPIN_OK;
    icepin_status status =
        trail_read(trail, icepin_manifest_paths, path, take_step, &descent, &failure);
    TRY(descent.status);
    if (status == ICEPIN_OK)
        return set_add(trail->followed, path, error);
    return is_unreadable(status) ? ICEPIN_OK : (*error = failure).status;
}

static icepin_status at_manifest(Trail *trail, const char *path, icepin_error *error) {
    return descend(trail, path, at_file, error);
}

static icepin_status at_manifest_list(Trail *trail, const char *path, icepin_error *error) {
    return descend(trail, path, at_manifest, error);
}

/* Takes `step` for each path that `keys`, which end with NULL, lead to. Wherever a value is a list,
 * each of its items stands for it: an update has one of what metadata has many. */
static icepin_status for_each_path(Trail *trail, const json_t *json, const char *const *keys,
                                   Step step, icepin_error *error) {
    for (size_t i = 0; i < json_array_size(json); i++)
        TRY(for_each_path(trail, json_array_get(json, i), keys, step, error));
    if (!*keys)
        return for_each_spelling(trail, json_string_value(json), step, error);
    const json_t *member = json_object_get(json, *keys);
    return member ? for_each_path(trail, member, keys + 1, step, error) : ICEPIN_OK;
}

icepin_status trail_follow(Trail *trail, const json_t *json, icepin_error *error) {
    static const struct {
        const char *keys[3];
        Step step;
    } paths[] = {{{"location"}, at_folder},
                 {{"metadata-log", "metadata-file"}, at_file},
                 {{"statistics", "statistics-path"}, at_file},
                 {{"partition-statistics", "statistics-path"}, at_file},
                 {{"snapshots", "manifest-list"}, at_manifest_list},
                 {{"snapshots", "manifests"}, at_manifest},
                 {{"snapshot", "manifest-list"}, at_manifest_list},
                 {{"snapshot", "manifests"}, at_manifest}};
    static const char *const holders[] = {"properties", "updates"}, *const ids[] = {"table-uuid",
                                                                                    "uuid"};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const char *uuid = json_string_value(json_object_get(json, ids[i]));
        if (uuid)
            TRY(trail->visit(trail->state, PLACE_UUID, uuid, error));
    }
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        for (size_t k = 0; k < COUNT_OF(FOLDER_PROPERTIES); k++)
            TRY(for_each_path(trail, json, (const char *[]){holders[i], FOLDER_PROPERTIES[k], NULL},
                              at_folder, error));
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        TRY(for_each_path(trail, json, paths[i].keys, paths[i].step, error));
    return ICEPIN_OK;
}

/* Snapshot IDs may be too large for Jansson's integers, and no number matters here. */
icepin_status trail_parse(const char *metadata, json_t **out, icepin_error *error) {
    json_error_t failure;
    if ((*out = json_loads(metadata, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &failure)))
        return ICEPIN_OK;
    return json_error_code(&failure) == json_error_out_of_memory
               ? OUT_OF_MEMORY(error)
               : FAIL(error, ICEPIN_CORRUPT, "the metadata is not JSON: %s", failure.text);
}
