#include "indexing/garbage.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "index/leaf_names.h"

/* Of the claims on one file, the latest in this list holds. */
typedef enum Claim { CLAIM_NONE, CLAIM_RETIRED, CLAIM_UNLISTED, CLAIM_LIVE } Claim;

typedef struct FileState {
    Claim claim;
    size_t retirement; /* Among those of the metadata, for CLAIM_RETIRED. */
} FileState;

typedef struct Survey {
    const IndexMetadata *metadata;
    Io io;
    Arena *arena;
    icepin_path_mapping move; /* From where the index says it lies to where it does. */
    const char *folder;
    Listing listing;
    FileState *states;       /* For each entry of the listing. */
    bool has_unknown_leaves; /* A part is unlisted whose tracking file cannot be read. */
    int64_t due_until_ms;
    Garbage *garbage;
} Survey;

static int compare_name(const void *name, const void *entry) {
    return strcmp(name, ((const FolderEntry *)entry)->name);
}

/* NULL if the folder has no file of that name. */
static FileState *find_state(const Survey *survey, const char *name) {
    const Listing *listing = &survey->listing;
    const FolderEntry *entry =
        bsearch(name, listing->entries, listing->count, sizeof *entry, compare_name);
    return entry ? &survey->states[entry - listing->entries] : NULL;
}

static void claim_file(const Survey *survey, const char *path, Claim claim) {
    FileState *state = path ? find_state(survey, path_name(path)) : NULL;
    if (state)
        state->claim = MAX(state->claim, claim);
}

static icepin_status claim_leaves(const Survey *survey, const IndexPart *part, Claim claim,
                                  icepin_error *error) {
    const char *tracking_file = part->tracking_file, *name = path_name(tracking_file), *location;
    const LeafNames *leaves;
    CacheEntry *pin;
    TRY(find_state(survey, name) ? path_join(survey->arena, survey->folder, name, &location, error)
                                 : path_map_apply((PathMap){&survey->move, 1}, tracking_file,
                                                  survey->arena, &location, error));
    TRY(leaf_names_pin(index_part_io(part, survey->io), location, &pin, &leaves, error));
    for (size_t i = 0; i < leaves->count; i++)
        claim_file(survey, leaves->items[i], claim);
    cache_unpin(&pin);
    return ICEPIN_OK;
}

static icepin_status claim_part(Survey *survey, const IndexPart *part, Claim claim,
                                icepin_error *error) {
    icepin_error failure;
    claim_file(survey, part->tracking_file, claim);
    claim_file(survey, part->coverage_file, claim);
    icepin_status status = claim_leaves(survey, part, claim, &failure);
    if (status == ICEPIN_OK)
        return ICEPIN_OK;
    if (!index_failure_is_own(status))
        return error_copy(error, &failure);
    if (claim == CLAIM_UNLISTED)
        survey->has_unknown_leaves = true;
    else if (survey->garbage->doubt.status == ICEPIN_OK)
        survey->garbage->doubt = failure;
    return ICEPIN_OK;
}

static icepin_status claim_parts(Survey *survey, const IndexEdit *edit, icepin_error *error) {
    if (edit->added)
        TRY(claim_part(survey, edit->added, CLAIM_LIVE, error));
    survey->garbage->doubts_added = survey->garbage->doubt.status != ICEPIN_OK;
    for (size_t i = 0; i < index_part_count(survey->metadata); i++) {
        const IndexPart *part = index_part_at(survey->metadata, i);
        TRY(claim_part(survey, part,
                       index_edit_removes(edit, part->id) ? CLAIM_UNLISTED : CLAIM_LIVE, error));
    }
    return ICEPIN_OK;
}

static void claim_retired(const Survey *survey) {
    for (size_t i = 0; i < survey->metadata->retired_count; i++) {
        const RetiredFiles *files = &survey->metadata->retired[i];
        for (size_t j = 0; j < files->count; j++) {
            FileState *state = find_state(survey, files->names[j]);
            if (state && state->claim <= CLAIM_RETIRED)
                *state = (FileState){CLAIM_RETIRED, i};
        }
    }
}

/* Any file that is not live may be one of those leaves, and is owed the whole grace period. */
static void claim_unknown_leaves(const Survey *survey) {
    for (size_t i = 0; i < survey->listing.count; i++) {
        FileState *state = &survey->states[i];
        const FolderEntry *entry = &survey->listing.entries[i];
        if (state->claim == CLAIM_LIVE || entry->is_folder || !text_is_utf8(slice_of(entry->name)))
            continue;
        survey->garbage->takes_strays |= state->claim == CLAIM_NONE;
        state->claim = CLAIM_UNLISTED;
    }
}

/* The retirements of the metadata and that of this commit, with room for their names but none yet.
 */
static icepin_status prepare_garbage(Survey *survey, uint64_t grace_seconds, icepin_error *error) {
    const IndexMetadata *metadata = survey->metadata;
    Garbage *garbage = survey->garbage;
    int64_t now_ms = clock_now_ms();
    survey->due_until_ms = now_ms - (int64_t)MIN(grace_seconds, INT64_MAX / 1000) * 1000;
    garbage->retired_count = metadata->retired_count + 1;
    TRY(ARENA_NEW(survey->arena, garbage->retired, garbage->retired_count, error));
    for (size_t i = 0; i < garbage->retired_count; i++) {
        RetiredFiles room =
            i < metadata->retired_count
                ? metadata->retired[i]
                : (RetiredFiles){.timestamp_ms = now_ms, .count = survey->listing.count};
        garbage->retired[i].timestamp_ms = room.timestamp_ms;
        TRY(ARENA_NEW(survey->arena, garbage->retired[i].names, room.count, error));
    }
    return ARENA_NEW(survey->arena, garbage->due, survey->listing.count, error);
}

static bool is_due(const Survey *survey, int64_t since_ms) {
    return survey->garbage->doubt.status == ICEPIN_OK && since_ms <= survey->due_until_ms;
}

/* Takes a stray if it is old enough, and any other file at once. */
static icepin_status take_file(const Survey *survey, const char *name, bool is_stray,
                               icepin_error *error) {
    Garbage *garbage = survey->garbage;
    icepin_file_info info = {0};
    icepin_error failure;
    const char *path;
    TRY(path_join(survey->arena, survey->folder, name, &path, error));
    icepin_status status = storage_stat(survey->io, path, &info, &failure);
    if (status == ICEPIN_NOT_FOUND)
        return ICEPIN_OK;
    if (status != ICEPIN_OK)
        return error_copy(error, &failure);
    if (is_stray && (info.modified_ms == 0 || !is_due(survey, info.modified_ms))) {
        garbage->waiting_count++;
        return ICEPIN_OK;
    }
    garbage->due[garbage->due_count++] = (DueFile){path, info.size};
    garbage->takes_strays |= is_stray;
    return ICEPIN_OK;
}

static icepin_status judge_file(const Survey *survey, const char *name, FileState state,
                                icepin_error *error) {
    Garbage *garbage = survey->garbage;
    if (state.claim == CLAIM_LIVE)
        return ICEPIN_OK;
    if (state.claim == CLAIM_NONE)
        return take_file(survey, name, true, error);
    RetiredFiles *files =
        &garbage->retired[state.claim == CLAIM_RETIRED ? state.retirement
                                                       : garbage->retired_count - 1];
    if (is_due(survey, files->timestamp_ms))
        return take_file(survey, name, false, error);
    files->names[files->count++] = name;
    garbage->waiting_count++;
    return ICEPIN_OK;
}

icepin_status garbage_find(const IndexView *view, const IndexEdit *edit, uint64_t grace_seconds,
                           Arena *arena, Garbage *out, icepin_error *error) {
    const IndexStore *store = &view->table->indexes;
    Survey survey = {.metadata = &view->metadata,
                     .io = store->io,
                     .arena = arena,
                     .move.from = view->metadata.location,
                     .garbage = out};
    *out = (Garbage){0};
    TRY(index_store_folder(store, &view->ref, arena, &survey.move.to, error));
    TRY(path_join(arena, survey.move.to, view->metadata.uuid, &survey.folder, error));
    TRY(storage_list(survey.io, survey.folder, arena, &survey.listing, error));
    TRY(ARENA_NEW(arena, survey.states, survey.listing.count, error));
    TRY(claim_parts(&survey, edit, error));
    claim_retired(&survey);
    if (survey.has_unknown_leaves)
        claim_unknown_leaves(&survey);
    TRY(prepare_garbage(&survey, grace_seconds, error));
    for (size_t i = 0; i < survey.listing.count; i++)
        if (!survey.listing.entries[i].is_folder)
            TRY(judge_file(&survey, survey.listing.entries[i].name, survey.states[i], error));
    return ICEPIN_OK;
}
