/* What is left in the table's folders: files that no snapshot names, and empty folders. */
#include "base/clock.h"
#include "catalog/backoff.h"
#include "drop/purge.h"
#include "erase/stray.h"

/* Deleting a file can make others stale, and one that a writer has open will soon be whole. */
enum { MOST_PASSES = 7 };

typedef struct Pass {
    Erasure *erasure;
    Interner vacated; /* The folders of partitions that held the rows, and now have no file. */
    Interner named;   /* The files that are remnants. */
    bool may_change;  /* Another pass may find less. */
    bool is_shared;   /* Another table names one of them. */
} Pass;

static Slice folder_of(const char *path) {
    const char *start = path_local(path) ? path_local(path) : path;
    return (Slice){(const uint8_t *)start, (size_t)(path_name(start) - start)};
}

static icepin_status find_vacated(Pass *pass, icepin_error *error) {
    SCOPED(interner_free) Interner occupied = interner_make(pass->erasure->arena.allocator);
    size_t count, number;
    const TableFile *file = ownership_files(&pass->erasure->expiry.sweep.ownership, &count);
    for (; count-- > 0; file++)
        if (file->hold == HOLD_NEEDED)
            TRY(interner_add(&occupied, folder_of(file->path), &number, error));
    const Suspect *suspect = evidence_suspects(&pass->erasure->evidence, &count);
    for (; count-- > 0; suspect++) {
        Slice folder = folder_of(suspect->file.path);
        if (suspect->finding == FOUND_ROWS && memchr(folder.data, '=', folder.size) &&
            !partition_spec_is_unpartitioned(suspect->file.spec) &&
            !interner_find(&occupied, folder, &number))
            TRY(interner_add(&pass->vacated, folder, &number, error));
    }
    return ICEPIN_OK;
}

static const char *remedy_for(const TableFile *file, Judgement judgement) {
    if (file->hold == HOLD_SHARED)
        return "it can be deleted once no other table names it";
    if (judgement == STRAY_UNREADABLE)
        return "it could not be read, so look into it, and move or delete it yourself";
    return file->hold == HOLD_NONE ? "delete it yourself, unless a running writer is to commit it"
                                   : "delete it yourself, since it is not provably the table's";
}

/* Beside another table, a file that this one can no longer commit may be that table's. */
static bool may_delete(const Erasure *erasure, size_t candidate, const char *path,
                       Judgement judgement) {
    const Sweep *sweep = &erasure->expiry.sweep;
    if (erasure->expiry.keeps_files || judgement == STRAY_UNREADABLE ||
        !sweep_is_free(sweep, candidate) ||
        !strays_is_in_own_folder(&erasure->expiry.strays, path) ||
        !purge_lies_within(path, erasure->expiry.table.metadata.location))
        return false;
    return (judgement == STRAY_STALE && !sweep->ownership.has_neighbour) ||
           sweep_is_older(sweep, candidate, clock_now_ms() - USUAL_ORPHAN_AGE_MS);
}

static bool is_named_as_original(const Erasure *erasure, const char *path) {
    const Suspect *suspect = evidence_find(&erasure->evidence, path);
    return suspect && finding_may_hold(suspect->finding) &&
           evidence_is_imported(&erasure->evidence, &suspect->file);
}

static icepin_status weigh_candidate(Pass *pass, size_t candidate, icepin_error *error) {
    Erasure *erasure = pass->erasure;
    Sweep *sweep = &erasure->expiry.sweep;
    const TableFile *file = &ownership_files(&sweep->ownership, &(size_t){0})[candidate];
    Presence *presence = &sweep->presences[candidate];
    Judgement judgement;
    bool is_misplaced; /* Its folder's name has the values. */
    if (!presence->exists || presence->is_due || is_named_as_original(erasure, file->path))
        return ICEPIN_OK;
    TRY(stray_judge(erasure, file->path, &judgement, error));
    TRY(matcher_read_folders(&erasure->evidence.matcher, file->path, &is_misplaced, error));
    if (judgement == STRAY_HARMLESS &&
        (is_misplaced || interner_find(&pass->vacated, folder_of(file->path), &(size_t){0})))
        judgement = STRAY_TAINTED;
    if (judgement == STRAY_HARMLESS)
        return ICEPIN_OK;
    pass->may_change = true;
    pass->is_shared |= file->hold == HOLD_SHARED;
    if ((presence->is_due = may_delete(erasure, candidate, file->path, judgement)))
        return ICEPIN_OK;
    TRY(interner_add(&pass->named, slice_of(file->path), &(size_t){0}, error));
    return erasure_add_remnant(erasure, "unreferenced-file", file->path,
                               remedy_for(file, judgement), error);
}

/* Whatever the table names or has named, no file that was found to hold the rows may be there. */
static icepin_status check_suspects(Pass *pass, icepin_error *error) {
    Erasure *erasure = pass->erasure;
    size_t count;
    for (const Suspect *suspect = evidence_suspects(&erasure->evidence, &count); count-- > 0;
         suspect++) {
        const char *path = suspect->file.path;
        Finding finding = suspect->finding;
        icepin_error failure;
        if (!finding_may_hold(finding) ||
            evidence_is_imported(&erasure->evidence, &suspect->file) ||
            interner_find(&pass->named, slice_of(path), &(size_t){0}))
            continue;
        TRY(finding_of_failure(
            storage_stat((Io){erasure->context}, path, &(icepin_file_info){0}, &failure), &failure,
            &finding, error));
        if (finding != FOUND_NO_FILE)
            TRY(erasure_add_remnant(erasure, "data-file", path,
                                    suspect->is_live
                                        ? "it is deleted with the snapshots that name it"
                                        : "delete it yourself",
                                    error));
    }
    return ICEPIN_OK;
}

static icepin_status run_pass(Pass *pass, icepin_error *error) {
    Expiry *expiry = &pass->erasure->expiry;
    size_t count;
    TRY(erasure_plan_sweep(pass->erasure, STRAYS_ALL, error));
    TRY(evidence_review(&pass->erasure->evidence, &expiry->table.metadata, error));
    TRY(find_vacated(pass, error));
    ownership_files(&expiry->sweep.ownership, &count);
    for (size_t i = 0; i < count; i++)
        TRY(weigh_candidate(pass, i, error));
    if (pass->is_shared)
        TRY(erasure_add_remnant(pass->erasure, "other-table", expiry->sweep.ownership.sharer,
                                "erase the rows in that other table or drop it, and erase again; a "
                                "metadata file that no catalog has may be deleted",
                                error));
    if (!expiry->keeps_files)
        TRY(expiry_finish(expiry, error));
    return check_suspects(pass, error);
}

/* Which of them had the rows' values in its name cannot be told once its files are gone. On an
 * object store, an empty folder is an object whose name ends with a slash. */
static icepin_status remove_empty_folders(Erasure *erasure, icepin_error *error) {
    const Strays *strays = &erasure->expiry.strays;
    SCOPED(arena_free) Arena arena = {.allocator = erasure->arena.allocator};
    for (size_t i = strays->folder_count; i-- > 0; arena_reset(&arena)) {
        const char *folder = strays->folders[i];
        Listing listing;
        TRY(storage_list((Io){erasure->context}, folder, &arena, &listing, error));
        if (listing.count > 0 || !strchr(folder, '='))
            continue;
        TRY(path_join(&arena, folder, "", &folder, error));
        if (storage_remove(erasure->context, folder, NULL) == ICEPIN_OK) {
            TRY(storage_sync_removal(erasure->context, strays->folders[i], error));
            continue;
        }
        TRY(storage_list((Io){erasure->context}, folder, &arena, &listing, error));
        if (listing.count == 0)
            TRY(erasure_add_remnant(erasure, "folder", folder, "delete the empty folder yourself",
                                    error));
    }
    return ICEPIN_OK;
}

icepin_status erase_leftovers(Erasure *erasure, icepin_error *error) {
    const Allocator *allocator = erasure->arena.allocator;
    size_t earlier = erasure->remnants.size;
    for (Backoff backoff = {0};;) {
        Pass pass = {erasure, interner_make(allocator), interner_make(allocator)};
        erasure->remnants.size = earlier;
        icepin_status status = run_pass(&pass, error);
        interner_free(&pass.vacated);
        interner_free(&pass.named);
        /* A file is missing if a rival has expired its snapshot meanwhile. */
        if (status != ICEPIN_NOT_FOUND || backoff.pauses == MOST_PASSES)
            TRY(status);
        if (status == ICEPIN_OK && (!pass.may_change || backoff.pauses == MOST_PASSES))
            break;
        TRY(backoff_pause(&backoff, erasure->context, error));
    }
    if (erasure->expiry.strays.unlisted)
        TRY(erasure_add_remnant(erasure, "folder", erasure->expiry.strays.unlisted,
                                "it cannot be listed, so have the store remove its unreferenced "
                                "files",
                                error));
    return remove_empty_folders(erasure, error);
}
