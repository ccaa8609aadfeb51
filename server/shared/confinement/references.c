#include "server/shared/confinement/references.h"

#include <stdio.h>

static const char *const FOLDER_PROPERTIES[] = {"write.data.path", "write.metadata.path",
                                                "write.object-storage.path",
                                                "write.folder-storage.path"};

typedef icepin_status (*PathStep)(ReferenceWalk *walk, const char *path, icepin_error *error);

const char *canonical_path_within(const char *name, const char *folder) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    bool is_within = strncmp(name, folder, length) == 0 && (!name[length] || name[length] == '/');
    return is_within ? name + length : NULL;
}

/* Takes `step` for each path that --path-map makes of `path`, and then for `path` itself. */
static icepin_status for_each_mapping(ReferenceWalk *walk, const char *path, PathStep step,
                                      icepin_error *error) {
    const icepin_table_options *tables = &walk->options->tables;
    char name[ICEPIN_CANONICAL_PATH_SIZE], other[ICEPIN_CANONICAL_PATH_SIZE];
    if (!path || !*path)
        return ICEPIN_OK;
    for (size_t i = 0; i < tables->path_map_count; i++) {
        const icepin_path_mapping *mapping = &tables->path_map[i];
        const char *rest =
            icepin_canonical_path(walk->options->context, path, name) &&
                    icepin_canonical_path(walk->options->context, mapping->from, other)
                ? canonical_path_within(name, other)
                : NULL;
        if (rest && (size_t)snprintf(other, sizeof other, "%s%s", mapping->to, rest) < sizeof other)
            TRY(step(walk, other, error));
    }
    return step(walk, path, error);
}

static icepin_status at_folder(ReferenceWalk *walk, const char *path, icepin_error *error) {
    return walk->visit(walk->state, REFERENCE_FOLDER, path, error);
}

static icepin_status at_file(ReferenceWalk *walk, const char *path, icepin_error *error) {
    return walk->visit(walk->state, REFERENCE_FILE, path, error);
}

icepin_status references_visit(ReferenceWalk *walk, ReferenceKind kind, const char *path,
                               icepin_error *error) {
    return for_each_mapping(walk, path, kind == REFERENCE_FOLDER ? at_folder : at_file, error);
}

icepin_status references_read_file(const ReferenceWalk *walk,
                                   __typeof__(icepin_metadata_read) *read, const char *path,
                                   icepin_name_callback callback, void *state,
                                   icepin_error *error) {
    char name[ICEPIN_CANONICAL_PATH_SIZE];
    bool is_local =
        walk->unconfined && icepin_canonical_path(walk->unconfined, path, name) && *name == '/';
    return is_local ? read(walk->unconfined, name, callback, state, error)
                    : read(walk->options->context, path, callback, state, error);
}

typedef struct AvroVisit {
    ReferenceWalk *walk;
    PathStep step;
    icepin_status status;
    icepin_error *error;
} AvroVisit;

static icepin_status take_step(void *state, const char *path, icepin_error *error) {
    (void)error;
    AvroVisit *visit = state;
    return visit->status = for_each_mapping(visit->walk, path, visit->step, visit->error);
}

/* Visits an Avro file, and takes `step` for each path in it. */
static icepin_status visit_avro_file(ReferenceWalk *walk, const char *path, PathStep step,
                                     icepin_error *error) {
    AvroVisit visit = {walk, step, ICEPIN_OK, error};
    icepin_error failure;
    if (json_object_get(walk->manifests_read, path))
        return ICEPIN_OK;
    TRY(at_file(walk, path, error));
    if (!walk->manifests_read)
        return ICEPIN_OK;
    icepin_status status =
        references_read_file(walk, icepin_manifest_paths, path, take_step, &visit, &failure);
    TRY(visit.status);
    if (status == ICEPIN_OK)
        return json_add_key(walk->manifests_read, path, error);
    return is_unreadable(status) ? ICEPIN_OK : error_copy(error, &failure);
}

static icepin_status at_manifest(ReferenceWalk *walk, const char *path, icepin_error *error) {
    return visit_avro_file(walk, path, at_file, error);
}

static icepin_status at_manifest_list(ReferenceWalk *walk, const char *path, icepin_error *error) {
    return visit_avro_file(walk, path, at_manifest, error);
}

/* Takes `step` for each path that `keys`, which end with NULL, lead to. Wherever a value is a list,
 * each of its items stands for it: an update has one of what metadata has many. */
static icepin_status for_each_path(ReferenceWalk *walk, const json_t *json, const char *const *keys,
                                   PathStep step, icepin_error *error) {
    for (size_t i = 0; i < json_array_size(json); i++)
        TRY(for_each_path(walk, json_array_get(json, i), keys, step, error));
    if (!*keys)
        return for_each_mapping(walk, json_string_value(json), step, error);
    const json_t *member = json_object_get(json, *keys);
    return member ? for_each_path(walk, member, keys + 1, step, error) : ICEPIN_OK;
}

icepin_status references_walk(ReferenceWalk *walk, const json_t *json, icepin_error *error) {
    static const struct {
        const char *keys[3];
        PathStep step;
    } paths[] = {{{"location"}, at_folder},
                 {{"metadata-log", "metadata-file"}, at_file},
                 {{"statistics", "statistics-path"}, at_file},
                 {{"partition-statistics", "statistics-path"}, at_file},
                 {{"snapshots", "manifest-list"}, at_manifest_list},
                 {{"snapshots", "manifests"}, at_manifest},
                 {{"snapshot", "manifest-list"}, at_manifest_list},
                 {{"snapshot", "manifests"}, at_manifest}};
    static const char *const holders[] = {"properties", "updates"};
    static const char *const ids[] = {"table-uuid", "uuid"};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const char *uuid = json_text(json, ids[i]);
        if (uuid)
            TRY(walk->visit(walk->state, REFERENCE_UUID, uuid, error));
    }
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        for (size_t k = 0; k < COUNT_OF(FOLDER_PROPERTIES); k++)
            TRY(for_each_path(walk, json, (const char *[]){holders[i], FOLDER_PROPERTIES[k], NULL},
                              at_folder, error));
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        TRY(for_each_path(walk, json, paths[i].keys, paths[i].step, error));
    return ICEPIN_OK;
}

/* Snapshot IDs may be too large for Jansson's integers, and no number matters here. */
icepin_status references_parse(const char *metadata, json_t **out, icepin_error *error) {
    return error_in(
        json_parse_with(slice_of(metadata), JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, out, error),
        "the metadata", error);
}
