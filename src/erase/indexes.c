/* An index may hold a row's key though not the columns of the filter, and keeps entries that the
 * table has long dropped. So each is built anew, and none of its earlier files may stay. */
#include <stdlib.h>

#include "catalog/backoff.h"
#include "erase/erasure.h"
#include "indexing/commit.h"
#include "indexing/files.h"

typedef struct IndexErasure {
    Erasure *erasure;
    const char *name;
    Arena *arena;
    const char *folder; /* <index UUID>/ */
    Listing before;
} IndexErasure;

static icepin_status fence_once(const IndexErasure *index, icepin_error *error) {
    SCOPED(index_view_close) IndexView view = {0};
    icepin_expire_options keep = {sizeof keep, .keep_snapshots = &(uint64_t){UINT64_MAX},
                                  .grace_seconds = &(uint64_t){UINT64_MAX}};
    TRY(index_open_for_change(index->erasure->first, index->name, index->arena, &view, error));
    return index_commit(&view, &(IndexChange){.fences = true}, &keep, index->arena,
                        &(icepin_expire_report){0}, error);
}

/* A refresh that began before the rewrite may have the rows in its memory, and no file yet. */
static icepin_status fence_refreshes(const IndexErasure *index, icepin_error *error) {
    Backoff backoff = {0};
    icepin_status status;
    do
        status = fence_once(index, error);
    while (backoff_retry(&backoff, index->erasure->context, &status, error));
    return status;
}

static icepin_status look_before(IndexErasure *index, bool *has_parts, icepin_error *error) {
    const TableState *table = index->erasure->first;
    SCOPED(index_view_close) IndexView view = {0};
    TRY(index_open_for_change(table, index->name, index->arena, &view, error));
    TRY(index_store_folder(&table->indexes, &view.ref, index->arena, &index->folder, error));
    TRY(path_join(index->arena, index->folder, view.metadata.uuid, &index->folder, error));
    *has_parts = index_part_count(&view.metadata) > 0;
    return storage_list(table->indexes.io, index->folder, index->arena, &index->before, error);
}

/* An earlier metadata file may hold what a type of index has learnt from the keys. On storage, the
 * names of old versions must stay taken. */
static icepin_status clear_old_metadata(const IndexErasure *index, icepin_error *error) {
    const TableState *table = index->erasure->first;
    SCOPED(index_view_close) IndexView view = {0};
    const char *folder, *path;
    icepin_file_info info;
    Listing listing;
    TRY(index_open_for_change(table, index->name, index->arena, &view, error));
    index_files_prune_metadata(&view, 1, index->arena);
    if (view.ref.is_in_catalog || storage_keeps_files(table->context, view.ref.location))
        return storage_sync_removal(table->context, view.ref.location, error);
    TRY(path_parent(index->arena, view.ref.location, &folder, error));
    TRY(storage_list(table->indexes.io, folder, index->arena, &listing, error));
    for (size_t i = 0; i < listing.count; i++) {
        uint64_t version = index_store_version(listing.entries[i].name);
        if (version == 0 || version >= view.ref.version)
            continue;
        TRY(path_join(index->arena, folder, listing.entries[i].name, &path, error));
        TRY(storage_stat(table->indexes.io, path, &info, error));
        if (info.size > 0)
            TRY(storage_write_file(table->context, path, slice_of(""), WRITE_REPLACE, error));
    }
    return ICEPIN_OK;
}

static icepin_status rebuild(IndexErasure *index, icepin_error *error) {
    Erasure *erasure = index->erasure;
    icepin_refresh_options full = {sizeof full, ICEPIN_REFRESH_FULL};
    icepin_expire_options at_once = {sizeof at_once, .grace_seconds = &(uint64_t){0}};
    icepin_expire_report expired = ICEPIN_EXPIRE_REPORT_INIT;
    const char *path;
    bool has_parts;
    TRY(fence_refreshes(index, error));
    TRY(look_before(index, &has_parts, error));
    if (has_parts)
        TRY(icepin_index_refresh(erasure->handle, index->name, &full, NULL, error));
    erasure->report.indexes_rebuilt += has_parts;
    TRY(icepin_index_expire(erasure->handle, index->name, &at_once, &expired, error));
    erasure->report.files_deleted += expired.files_deleted;
    erasure->report.bytes_deleted += expired.bytes_deleted;
    if (index->before.count > 0) {
        TRY(path_join(index->arena, index->folder, index->before.entries->name, &path, error));
        TRY(storage_sync_removal(erasure->context, path, error));
    }
    return clear_old_metadata(index, error);
}

static icepin_status check_files(const IndexErasure *index, bool *is_clean, icepin_error *error) {
    Erasure *erasure = index->erasure;
    const Listing *before = &index->before;
    Listing now;
    TRY(storage_list(erasure->first->indexes.io, index->folder, index->arena, &now, error));
    *is_clean = true;
    for (size_t i = 0; *is_clean && i < now.count; i++) {
        const FolderEntry *entry = &now.entries[i];
        Finding finding = FOUND_NOTHING;
        const char *path;
        TRY(path_join(index->arena, index->folder, entry->name, &path, error));
        if (text_starts_with(entry->name, "leaf-"))
            TRY(matcher_read_path(&erasure->evidence.matcher, path, CONTENT_PARQUET, KIND_DELETES,
                                  &finding, error));
        *is_clean = !finding_may_hold(finding) &&
                    (before->count == 0 || !bsearch(entry, before->entries, before->count,
                                                    sizeof *entry, folder_entry_compare));
    }
    return ICEPIN_OK;
}

/* An index that cannot be rebuilt, such as another writer's, does not stop the other steps. */
static icepin_status erase_from_index(Erasure *erasure, const IndexRef *ref, Arena *arena,
                                      Interner *known, icepin_error *error) {
    IndexErasure index = {erasure, ref->name, arena};
    icepin_error failure;
    bool is_clean = false;
    const char *place;
    icepin_status status = rebuild(&index, &failure);
    if (index.folder)
        TRY(interner_add(known, slice_of(path_name(index.folder)), &(size_t){0}, error));
    if (status == ICEPIN_OK)
        TRY(check_files(&index, &is_clean, error));
    else if (status == ICEPIN_UNSUPPORTED || status == ICEPIN_CORRUPT ||
             status == ICEPIN_INVALID_ARGUMENT)
        context_warn(erasure->context, "the index '%s' was not rebuilt: %s", ref->name,
                     failure.message);
    else if (status != ICEPIN_NO_SUCH_INDEX)
        return error_copy(error, &failure);
    if (is_clean || status == ICEPIN_NO_SUCH_INDEX)
        return ICEPIN_OK;
    TRY(arena_format(arena, &place, error, "the index '%s'", ref->name));
    return erasure_add_remnant(erasure, "index", place, "drop the index, or erase again", error);
}

/* `folder` is that of an index's name. It has "metadata", and a folder for each build. */
static icepin_status check_builds(Erasure *erasure, const char *folder, const Interner *known,
                                  Arena *arena, icepin_error *error) {
    Io io = {erasure->context};
    Listing builds, files;
    const char *path;
    TRY(storage_list(io, folder, arena, &builds, error));
    for (const FolderEntry *build = builds.entries; builds.count-- > 0; build++) {
        if (!build->is_folder || strcmp(build->name, "metadata") == 0 ||
            interner_find(known, slice_of(build->name), &(size_t){0}))
            continue;
        TRY(path_join(arena, folder, build->name, &path, error));
        TRY(storage_list(io, path, arena, &files, error));
        if (files.count > 0)
            TRY(erasure_add_remnant(erasure, "index", path,
                                    "erase again through the catalog and the index root that have "
                                    "that index, or delete the folder if none has",
                                    error));
    }
    return ICEPIN_OK;
}

static icepin_status check_root(Erasure *erasure, const char *root, const Interner *known,
                                Arena *arena, icepin_error *error) {
    Listing names;
    const char *path;
    if (!storage_can_list_now(erasure->context, root))
        return ICEPIN_OK;
    TRY(storage_list((Io){erasure->context}, root, arena, &names, error));
    for (const FolderEntry *name = names.entries; names.count-- > 0; name++) {
        TRY(path_join(arena, root, name->name, &path, error));
        if (name->is_folder)
            TRY(check_builds(erasure, path, known, arena, error));
    }
    return ICEPIN_OK;
}

/* Indexes may have been built in the usual place before an index root was chosen. */
icepin_status erase_from_indexes(Erasure *erasure, icepin_error *error) {
    const IndexStore *store = &erasure->first->indexes;
    SCOPED(arena_free) Arena arena = {.allocator = erasure->arena.allocator};
    SCOPED(interner_free) Interner known = interner_make(arena.allocator);
    IndexRefs refs;
    const char *usual;
    if (!store->table_uuid)
        return ICEPIN_OK;
    TRY(index_store_list(store, &arena, &refs, error));
    for (size_t i = 0; i < refs.count; i++)
        TRY(erase_from_index(erasure, &refs.items[i], &arena, &known, error));
    TRY(check_root(erasure, store->folder, &known, &arena, error));
    TRY(arena_format(&arena, &usual, error, "%s/" USUAL_INDEX_ROOT "/%s", erasure->first->folder,
                     store->table_uuid));
    TRY(path_absolute(&arena, usual, &usual, error));
    return path_is_same(usual, store->folder) ? ICEPIN_OK
                                              : check_root(erasure, usual, &known, &arena, error);
}
