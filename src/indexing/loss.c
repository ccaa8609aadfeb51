#include "indexing/loss.h"

#include <stdlib.h>
#include <strings.h>

#include "index/leaf_names.h"
#include "indexing/commit.h"
#include "indexing/files.h"

typedef struct LossSearch {
    Io io;
    Arena *arena;
    const char *folder;
    Listing listing;
} LossSearch;

/* Sets `*gone` if the folder has no file of that name, unless it is set already. */
static icepin_status look_for(const LossSearch *search, const char *name, const char **gone,
                              icepin_error *error) {
    const Listing *listing = &search->listing;
    if (*gone || bsearch(&(FolderEntry){name}, listing->entries, listing->count,
                         sizeof(FolderEntry), folder_entry_compare))
        return ICEPIN_OK;
    return path_join(search->arena, search->folder, name, gone, error);
}

/* A tracking file that cannot be read is no loss, and is left to whoever needs it. */
static icepin_status find_gone_file(const LossSearch *search, const IndexPart *part,
                                    const char **gone, icepin_error *error) {
    const char *tracking_file = path_name(part->tracking_file);
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    const LeafNames *leaves;
    icepin_error failure;
    TRY(look_for(search, tracking_file, gone, error));
    if (part->coverage_file)
        TRY(look_for(search, path_name(part->coverage_file), gone, error));
    if (part->model_file)
        TRY(look_for(search, path_name(part->model_file), gone, error));
    if (*gone)
        return ICEPIN_OK;
    TRY(path_join(search->arena, search->folder, tracking_file, &tracking_file, error));
    icepin_status status =
        leaf_names_pin(index_part_io(part, search->io), tracking_file, &pin, &leaves, &failure);
    if (status != ICEPIN_OK)
        return index_failure_is_own(status) ? ICEPIN_OK : error_copy(error, &failure);
    for (size_t i = 0; i < leaves->count; i++)
        TRY(look_for(search, leaves->items[i], gone, error));
    return ICEPIN_OK;
}

/* Another writer's files may lie anywhere, so their absence from the folder proves nothing. */
static bool lies_in_folder(const IndexMetadata *metadata, const IndexPart *part) {
    return part->is_sealed && path_within(part->tracking_file, metadata->location);
}

icepin_status loss_find_parts(const IndexView *view, Arena *arena, LostParts *out,
                              icepin_error *error) {
    const IndexMetadata *metadata = &view->metadata;
    LossSearch search = {view->table->indexes.io, arena};
    *out = (LostParts){0};
    TRY(index_store_folder(&view->table->indexes, &view->ref, arena, &search.folder, error));
    TRY(path_join(arena, search.folder, metadata->uuid, &search.folder, error));
    TRY(storage_list(search.io, search.folder, arena, &search.listing, error));
    TRY(ARENA_NEW(arena, out->ids, index_part_count(metadata), error));
    for (size_t i = 0; i < index_part_count(metadata); i++) {
        const IndexPart *part = index_part_at(metadata, i);
        const char *gone = NULL;
        if (lies_in_folder(metadata, part))
            TRY(find_gone_file(&search, part, &gone, error));
        if (!gone)
            continue;
        out->ids[out->count++] = part->id;
        out->example = gone;
    }
    return ICEPIN_OK;
}

static void warn_of_loss(const TableState *table, const char *file, const char *name,
                         const char *remedy) {
    context_warn(table->context,
                 "%s is gone, so the index '%s' %s; if orphan-file removal has deleted it, %s "
                 "keeps indexes outside the table's folder",
                 file, name, remedy, advice(table->context->front_end, ADVICE_INDEX_ROOT));
}

/* It is not known yet which index snapshot serves the table, so all the whole ones stay. */
icepin_status loss_unlist_parts(const IndexView *view, LostParts lost, Arena *arena,
                                icepin_error *error) {
    IndexChange change = {.removed = lost.ids, .removed_count = lost.count};
    icepin_expire_options options = {sizeof options, .keep_snapshots = &(uint64_t){UINT64_MAX}};
    TRY(index_commit(view, &change, &options, arena, &(icepin_expire_report){0}, error));
    warn_of_loss(view->table, lost.example, view->ref.name,
                 "drops the parts whose files are missing, and indexes their rows again if needed");
    return ICEPIN_OK;
}

/* On storage, the version before a deleted one is empty. */
static icepin_status is_blank(const TableState *table, const char *location, Arena *arena,
                              bool *out, icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = arena->allocator};
    Io io = {table->context, .files_change = true};
    icepin_status status = storage_read_file(io, location, &text, error);
    *out = status == ICEPIN_NOT_FOUND || (status == ICEPIN_OK && text.size == 0);
    return *out ? ICEPIN_OK : status;
}

/* Gives the state to commit from, which has no location unless the index was lost. A drop takes a
 * catalog's pointer away, but leaves a version on storage. Versions go on from the known one, so
 * that no reader takes the new metadata for what it has seen under that name. */
static icepin_status find_lost_index(const TableState *table, const icepin_index_info *known,
                                     Arena *arena, IndexRef *out, icepin_error *error) {
    uint64_t known_version = index_store_version(path_name(known->metadata_location));
    bool is_lost;
    TRY(index_store_look(&table->indexes, known->name, arena, out, error));
    if (out->location)
        TRY(is_blank(table, out->location, arena, &is_lost, error));
    else
        is_lost = out->version == 0 && known_version > 0 &&
                  path_within(known->metadata_location, table->indexes.folder);
    out->version = MAX(out->version, known_version);
    if (!is_lost || out->is_in_catalog != (strcmp(known->owner, INDEX_OWNER_CATALOG) == 0))
        out->location = NULL;
    else if (!out->location)
        out->location = known->metadata_location;
    return ICEPIN_OK;
}

/* The files that are left keep their folder, where they expire. It counts as a sweep, since a
 * refresh that began before the loss must not build on them. */
static icepin_status commit_definition(const IndexView *view, Arena *arena, icepin_error *error) {
    const IndexMetadata *metadata = &view->metadata;
    SCOPED(buffer_free) Buffer text = {.allocator = arena->allocator};
    int64_t *parts;
    TRY(ARENA_NEW(arena, parts, index_part_count(metadata), error));
    for (size_t i = 0; i < index_part_count(metadata); i++)
        parts[i] = index_part_at(metadata, i)->id;
    IndexEdit edit = {.removed = parts,
                      .removed_count = index_part_count(metadata),
                      .retired = metadata->retired,
                      .retired_count = metadata->retired_count,
                      .sweeps = (int64_t)((uint64_t)metadata->sweeps + 1)};
    TRY(index_metadata_edit(view->text, metadata, &edit, &text, error));
    return index_store_swap(&view->table->indexes, &view->ref, buffer_slice(&text), arena, error);
}

icepin_status loss_restore_definition(const TableState *table, const icepin_index_info *known,
                                      Arena *arena, bool *is_restored, icepin_error *error) {
    IndexView view = {table, .text = slice_of(known->metadata_json)};
    *is_restored = false;
    TRY(index_check_table(table, error));
    TRY(index_metadata_parse(view.text, arena, &view.metadata, error));
    if (table->callers_map.count > 0 ||
        strcasecmp(view.metadata.table_uuid, table->indexes.table_uuid) != 0)
        return ICEPIN_OK;
    TRY(find_lost_index(table, known, arena, &view.ref, error));
    if (!view.ref.location)
        return ICEPIN_OK;
    TRY(index_files_check_type(&view, error));
    TRY(index_files_check_own(&view, error));
    TRY(commit_definition(&view, arena, error));
    warn_of_loss(table, known->metadata_location, known->name, "is built again as it was defined");
    *is_restored = true;
    return ICEPIN_OK;
}
