#include "indexing/garbage.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "index/leaf_names.h"

/* Where several apply to one file, the latest in this list holds. */
typedef enum Liveness { FILE_STRAY, FILE_RETIRED, FILE_UNLISTED, FILE_LIVE } Liveness;

typedef struct FileState {
    Liveness liveness;
    size_t retirement; /* Among those of the metadata, for FILE_RETIRED. */
} FileState;

typedef struct FolderScan {
    const IndexMetadata *metadata;
    Io io;
    Arena *arena;
    icepin_path_mapping move; /* From where the index says it lies to where it does. */
    const char *folder;
    Listing listing;
    FileState *states;       /* For each entry of the listing. */
    bool has_unknown_leaves; /* A part is unlisted whose tracking file cannot be read. */
    Grace grace;
    int64_t now_ms;
    Garbage *garbage;
} FolderScan;

static int compare_name(const void *name, const void *entry) {
    return strcmp(name, ((const FolderEntry *)entry)->name);
}

/* NULL if the folder has no file of that name. */
static FileState *find_state(const FolderScan *scan, const char *name) {
    const Listing *listing = &scan->listing;
    const FolderEntry *entry =
        bsearch(name, listing->entries, listing->count, sizeof *entry, compare_name);
    return entry ? &scan->states[entry - listing->entries] : NULL;
}

static void mark_file(const FolderScan *scan, const char *path, Liveness liveness) {
    FileState *state = path ? find_state(scan, path_name(path)) : NULL;
    if (state)
        state->liveness = MAX(state->liveness, liveness);
}

static icepin_status mark_leaves(const FolderScan *scan, const IndexPart *part, Liveness liveness,
                                 icepin_error *error) {
    const char *tracking_file = part->tracking_file, *name = path_name(tracking_file), *location;
    const LeafNames *leaves;
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    TRY(find_state(scan, name) ? path_join(scan->arena, scan->folder, name, &location, error)
                               : path_map_apply((PathMap){&scan->move, 1}, tracking_file,
                                                scan->arena, &location, error));
    TRY(leaf_names_pin(index_part_io(part, scan->io), location, &pin, &leaves, error));
    for (size_t i = 0; i < leaves->count; i++)
        mark_file(scan, leaves->items[i], liveness);
    return ICEPIN_OK;
}

static icepin_status mark_part(FolderScan *scan, const IndexPart *part, Liveness liveness,
                               icepin_error *error) {
    icepin_error failure;
    mark_file(scan, part->tracking_file, liveness);
    mark_file(scan, part->coverage_file, liveness);
    mark_file(scan, part->model_file, liveness);
    icepin_status status = mark_leaves(scan, part, liveness, &failure);
    if (status == ICEPIN_OK)
        return ICEPIN_OK;
    if (!index_failure_is_own(status))
        return error_copy(error, &failure);
    if (liveness == FILE_UNLISTED)
        scan->has_unknown_leaves = true;
    else if (scan->garbage->doubt.status == ICEPIN_OK)
        scan->garbage->doubt = failure;
    return ICEPIN_OK;
}

static icepin_status mark_parts(FolderScan *scan, const IndexEdit *edit, icepin_error *error) {
    if (edit->added)
        TRY(mark_part(scan, edit->added, FILE_LIVE, error));
    scan->garbage->doubts_added = scan->garbage->doubt.status != ICEPIN_OK;
    for (size_t i = 0; i < index_part_count(scan->metadata); i++) {
        const IndexPart *part = index_part_at(scan->metadata, i);
        TRY(mark_part(scan, part, index_edit_removes(edit, part->id) ? FILE_UNLISTED : FILE_LIVE,
                      error));
    }
    return ICEPIN_OK;
}

static void mark_retired(const FolderScan *scan) {
    for (size_t i = 0; i < scan->metadata->retired_count; i++) {
        const RetiredFiles *files = &scan->metadata->retired[i];
        for (size_t j = 0; j < files->count; j++) {
            FileState *state = find_state(scan, files->names[j]);
            if (state && state->liveness <= FILE_RETIRED)
                *state = (FileState){FILE_RETIRED, i};
        }
    }
}

/* Any file that is not live may be one of those leaves, and is owed the whole grace period. */
static void mark_unknown_leaves(const FolderScan *scan) {
    for (size_t i = 0; i < scan->listing.count; i++) {
        FileState *state = &scan->states[i];
        const FolderEntry *entry = &scan->listing.entries[i];
        if (state->liveness == FILE_LIVE || entry->is_folder ||
            !text_is_utf8(slice_of(entry->name)))
            continue;
        scan->garbage->takes_strays |= state->liveness == FILE_STRAY;
        state->liveness = FILE_UNLISTED;
    }
}

/* The metadata's retirements and this commit's, with room for their names but none yet. */
static icepin_status prepare_garbage(FolderScan *scan, icepin_error *error) {
    const IndexMetadata *metadata = scan->metadata;
    Garbage *garbage = scan->garbage;
    scan->now_ms = clock_now_ms();
    garbage->retired_count = metadata->retired_count + 1;
    TRY(ARENA_NEW(scan->arena, garbage->retired, garbage->retired_count, error));
    for (size_t i = 0; i < garbage->retired_count; i++) {
        RetiredFiles room =
            i < metadata->retired_count
                ? metadata->retired[i]
                : (RetiredFiles){.timestamp_ms = scan->now_ms, .count = scan->listing.count};
        garbage->retired[i].timestamp_ms = room.timestamp_ms;
        TRY(ARENA_NEW(scan->arena, garbage->retired[i].names, room.count, error));
    }
    return ARENA_NEW(scan->arena, garbage->due, scan->listing.count, error);
}

bool grace_has_passed(uint64_t seconds, int64_t since_ms, int64_t now_ms) {
    return since_ms <= now_ms - (int64_t)MIN(seconds, INT64_MAX / 1000) * 1000;
}

static bool is_due(const FolderScan *scan, uint64_t grace_seconds, int64_t since_ms) {
    return scan->garbage->doubt.status == ICEPIN_OK &&
           grace_has_passed(grace_seconds, since_ms, scan->now_ms);
}

/* Takes a stray if it is old enough, and any other file at once. */
static icepin_status take_file(const FolderScan *scan, const char *name, bool is_stray,
                               icepin_error *error) {
    Garbage *garbage = scan->garbage;
    icepin_file_info info = {0};
    icepin_error failure;
    const char *path;
    TRY(path_join(scan->arena, scan->folder, name, &path, error));
    icepin_status status = storage_stat(scan->io, path, &info, &failure);
    if (status == ICEPIN_NOT_FOUND)
        return ICEPIN_OK;
    if (status != ICEPIN_OK)
        return error_copy(error, &failure);
    if (is_stray && (info.modified_ms == 0 || !is_due(scan, scan->grace.stray, info.modified_ms))) {
        garbage->waiting_count++;
        return ICEPIN_OK;
    }
    garbage->due[garbage->due_count++] = (DueFile){path, info.size};
    garbage->takes_strays |= is_stray;
    return ICEPIN_OK;
}

static icepin_status classify_file(const FolderScan *scan, const char *name, FileState state,
                                   icepin_error *error) {
    Garbage *garbage = scan->garbage;
    if (state.liveness == FILE_LIVE)
        return ICEPIN_OK;
    if (state.liveness == FILE_STRAY)
        return take_file(scan, name, true, error);
    RetiredFiles *files =
        &garbage->retired[state.liveness == FILE_RETIRED ? state.retirement
                                                         : garbage->retired_count - 1];
    if (is_due(scan, scan->grace.retired, files->timestamp_ms))
        return take_file(scan, name, false, error);
    files->names[files->count++] = name;
    garbage->waiting_count++;
    return ICEPIN_OK;
}

icepin_status garbage_find(const IndexView *view, const IndexEdit *edit, Grace grace, Arena *arena,
                           Garbage *out, icepin_error *error) {
    const IndexStore *store = &view->table->indexes;
    FolderScan scan = {.metadata = &view->metadata,
                       .io = store->io,
                       .arena = arena,
                       .move.from = view->metadata.location,
                       .grace = grace,
                       .garbage = out};
    *out = (Garbage){0};
    TRY(index_store_folder(store, &view->ref, arena, &scan.move.to, error));
    TRY(path_join(arena, scan.move.to, view->metadata.uuid, &scan.folder, error));
    TRY(storage_list(scan.io, scan.folder, arena, &scan.listing, error));
    TRY(ARENA_NEW(arena, scan.states, scan.listing.count, error));
    TRY(mark_parts(&scan, edit, error));
    mark_retired(&scan);
    if (scan.has_unknown_leaves)
        mark_unknown_leaves(&scan);
    TRY(prepare_garbage(&scan, error));
    for (size_t i = 0; i < scan.listing.count; i++)
        if (!scan.listing.entries[i].is_folder)
            TRY(classify_file(&scan, scan.listing.entries[i].name, scan.states[i], error));
    return ICEPIN_OK;
}
