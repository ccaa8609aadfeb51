#include "iceberg/reachable.h"

#include <strings.h>

#include "iceberg/manifest.h"

const char *const statistics_lists[] = {"statistics", "partition-statistics"};

typedef struct SnapshotWalk {
    Reachability *reach;
    ManifestScope scope;
    ManifestReader *reader;
    Arena arena; /* For one snapshot. */
} SnapshotWalk;

static icepin_status tolerate(Reachability *reach, icepin_status status,
                              const icepin_error *failure, icepin_error *error) {
    if (status == ICEPIN_OK)
        return ICEPIN_OK;
    if (status == ICEPIN_OUT_OF_MEMORY || status == ICEPIN_CANCELLED ||
        (reach->tolerates && !reach->tolerates(status)))
        return error_copy(error, failure);
    reach->unread = *failure;
    return ICEPIN_OK;
}

static icepin_status visit_once(Reachability *reach, FileRole role, const char *path, bool *is_new,
                                icepin_error *error) {
    size_t known = reach->opened.count, number;
    TRY(interner_add(&reach->opened, slice_of(path), &number, error));
    *is_new = number == known;
    return *is_new ? reach->visit(reach->state, role, path, error) : ICEPIN_OK;
}

static icepin_status visit_content(void *state, const ContentFile *file, icepin_error *error) {
    const Reachability *reach = state;
    return reach->visit(reach->state, ROLE_CONTENT, file->location, error);
}

static icepin_status walk_snapshot(SnapshotWalk *walk, const Snapshot *snapshot,
                                   icepin_error *error) {
    Reachability *reach = walk->reach;
    ManifestList list;
    icepin_error failure;
    bool is_new = true;
    TRY(context_check_cancelled(reach->io.context, error));
    if (snapshot->manifest_list)
        TRY(visit_once(reach, ROLE_LISTED, snapshot->manifest_list, &is_new, error));
    if (!is_new)
        return ICEPIN_OK;
    arena_reset(&walk->arena);
    icepin_status status =
        manifest_list_read(&walk->scope, snapshot, &walk->arena, &list, &failure);
    if (status != ICEPIN_OK)
        return tolerate(reach, status, &failure, error);
    for (const ManifestFile *manifest = list.manifests; list.count-- > 0; manifest++) {
        TRY(visit_once(reach, ROLE_MANIFEST, manifest->location, &is_new, error));
        if (is_new && !reach->skips_content)
            TRY(tolerate(reach,
                         manifest_read(walk->reader, manifest, visit_content, reach, &failure),
                         &failure, error));
    }
    return ICEPIN_OK;
}

static icepin_status walk_snapshots(Reachability *reach, const json_t *json, icepin_error *error) {
    Arena arena = {.allocator = &reach->io.context->allocator};
    SnapshotWalk walk = {reach, .arena = arena};
    TableMetadata metadata;
    icepin_status status;
    TRY_OR_DONE(metadata_from_json(json, &arena, &metadata, error));
    walk.scope = (ManifestScope){reach->io, &metadata, &metadata.current_schema->root};
    TRY_OR_DONE(manifest_reader_open(&walk.scope, NULL, 0, &walk.reader, error));
    for (size_t i = 0; i < metadata.snapshot_count; i++)
        TRY_OR_DONE(walk_snapshot(&walk, &metadata.snapshots[i], error));
done:
    manifest_reader_close(walk.reader);
    arena_free(&walk.arena);
    arena_free(&arena);
    return status;
}

static icepin_status visit_listed(Reachability *reach, const json_t *list, const char *member,
                                  icepin_error *error) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *path = json_text(json_array_get(list, i), member);
        if (path)
            TRY(reach->visit(reach->state, ROLE_LISTED, path, error));
    }
    return ICEPIN_OK;
}

icepin_status reach_table(Reachability *reach, const char *file, const json_t *json,
                          icepin_error *error) {
    icepin_error failure;
    if (file)
        TRY(reach->visit(reach->state, ROLE_METADATA, file, error));
    for (size_t i = 0; i < STATISTICS_LIST_COUNT; i++)
        TRY(visit_listed(reach, json_member(json, statistics_lists[i]), "statistics-path", error));
    TRY(visit_listed(reach, json_member(json, "metadata-log"), "metadata-file", error));
    return tolerate(reach, walk_snapshots(reach, json, &failure), &failure, error);
}

icepin_status reach_narrow(const json_t *json, json_t *snapshots, json_t **out,
                           icepin_error *error) {
    static const char *const dropped[] = {"current-snapshot-id", "refs",
                                          "snapshot-log",        "metadata-log",
                                          "statistics",          "partition-statistics"};
    *out = json_object();
    bool is_whole = *out && json_object_update(*out, (json_t *)json) == 0;
    TRY(json_set(*out, "snapshots", snapshots, error));
    for (size_t i = 0; i < COUNT_OF(dropped); i++)
        json_object_del(*out, dropped[i]);
    return is_whole ? ICEPIN_OK : OUT_OF_MEMORY(error);
}

bool reach_may_collect(const json_t *json) {
    const char *collects = json_text(json_member(json, "properties"), "gc.enabled");
    return !collects || strcasecmp(collects, "true") == 0;
}

/* Every engine that adds files in place sets a name mapping, and a clone turns off gc.enabled. */
bool reach_may_borrow(const json_t *json) {
    return !reach_may_collect(json) ||
           json_text(json_member(json, "properties"), "schema.name-mapping.default");
}
