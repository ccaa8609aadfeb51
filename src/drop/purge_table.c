/* A file is deleted before those that name it, so a purge that is cut short leaves none that the
 * metadata file does not lead to. */
#include "drop/purge.h"

enum { DELETED_AT_ONCE = 1000 };

typedef struct Purge {
    icepin_context *context;
    const char *pending[DELETED_AT_ONCE];
    size_t pending_count;
    Interner folders; /* That the deleted files lay in. */
} Purge;

const char *purge_forbidden_by(const Ownership *ownership) {
    const char *setting = NULL;
    for (size_t i = 0; !setting && i < ownership->folder_count; i++)
        setting = storage_keeps_files(ownership->context, ownership->folders[i]);
    return setting;
}

static bool has_hold(const Ownership *ownership, Hold hold) {
    size_t count;
    const TableFile *files = ownership_files(ownership, &count);
    for (size_t i = 0; i < count; i++)
        if (files[i].hold == hold)
            return true;
    return false;
}

bool purge_may_take_location(const Ownership *ownership) {
    return !has_hold(ownership, HOLD_SHARED) && !has_hold(ownership, HOLD_UNCOLLECTED) &&
           !ownership->has_neighbour && !purge_forbidden_by(ownership);
}

bool purge_is_plain(const Ownership *ownership) {
    return purge_may_take_location(ownership) && !has_hold(ownership, HOLD_OUTSIDE) &&
           (ownership->own.unread.status == ICEPIN_OK || !reach_may_borrow(ownership->json));
}

/* After a failure they are tried one by one, so that each that stays is told of. */
static icepin_status delete_pending(Purge *purge, icepin_error *error) {
    icepin_context *context = purge->context;
    size_t count = purge->pending_count;
    icepin_error failure;
    purge->pending_count = 0;
    TRY(context_check_cancelled(context, error));
    if (storage_remove_all(context, purge->pending, count, NULL) != ICEPIN_OK)
        for (size_t i = 0; i < count; i++)
            TRY(purge_tolerate(context, storage_remove(context, purge->pending[i], &failure),
                               &failure, error));
    return ICEPIN_OK;
}

static icepin_status delete_role(Purge *purge, const Ownership *ownership, FileRole role,
                                 icepin_error *error) {
    size_t count, number;
    for (const TableFile *file = ownership_files(ownership, &count); count-- > 0; file++) {
        if (file->role != role || file->hold != HOLD_NONE)
            continue;
        Slice folder = {(const uint8_t *)file->path, (size_t)(path_name(file->path) - file->path)};
        TRY(interner_add(&purge->folders, folder, &number, error));
        purge->pending[purge->pending_count++] = file->path;
        if (purge->pending_count == DELETED_AT_ONCE)
            TRY(delete_pending(purge, error));
    }
    return delete_pending(purge, error);
}

static icepin_status stop_at_first(void *state, const char *name, bool is_folder,
                                   icepin_error *error) {
    (void)state, (void)name, (void)is_folder;
    return FAIL(error, ICEPIN_NOT_EMPTY, "the folder is not empty");
}

static icepin_status remove_empty_folders(const Ownership *ownership, Slice lowest, Arena *arena,
                                          icepin_error *error) {
    icepin_context *context = ownership->context;
    icepin_error ignored;
    const char *folder;
    TRY(ARENA_COPY(arena, folder, lowest.data, lowest.size, error));
    TRY(path_absolute(arena, folder, &folder, error));
    while (path_within(folder, json_text(ownership->json, "location")) && path_local(folder) &&
           storage_visit((Io){context}, folder, stop_at_first, NULL, &ignored) == ICEPIN_OK &&
           storage_remove(context, folder, &ignored) == ICEPIN_OK)
        TRY(path_parent(arena, folder, &folder, error));
    return ICEPIN_OK;
}

void purge_tell_what_stays(const Ownership *ownership) {
    static const char *const reasons[] = {[HOLD_OUTSIDE] = "outside the table's folders",
                                          [HOLD_SHARED] = "also named by ",
                                          [HOLD_UNCOLLECTED] = "since gc.enabled is false",
                                          [HOLD_IMPORTED] = "since an import may have read them"};
    size_t counts[HOLD_KINDS] = {0}, count;
    const char *examples[HOLD_KINDS] = {0};
    for (const TableFile *file = ownership_files(ownership, &count); count-- > 0; file++) {
        counts[file->hold]++;
        examples[file->hold] = file->path;
    }
    for (Hold hold = HOLD_OUTSIDE; hold < HOLD_KINDS; hold++)
        if (counts[hold] > 0)
            context_warn(ownership->context, "%zu %s left, %s%s: %s%s", counts[hold],
                         counts[hold] == 1 ? "file was" : "files were", reasons[hold],
                         hold == HOLD_SHARED ? ownership->sharer : "", examples[hold],
                         counts[hold] == 1 ? "" : " and others");
    if (ownership->own.unread.status != ICEPIN_OK)
        context_warn(ownership->context, "files were left behind: %s",
                     ownership->own.unread.message);
}

icepin_status purge_table(const Ownership *ownership, icepin_error *error) {
    icepin_context *context = ownership->context;
    const char *setting = purge_forbidden_by(ownership);
    if (setting) {
        context_warn(context, "no file was deleted from %s, because of the setting %s",
                     json_text(ownership->json, "location"), setting);
        return ICEPIN_OK;
    }
    Arena arena = {.allocator = &context->allocator};
    Purge purge = {context, .folders = interner_make(arena.allocator)};
    icepin_status status = ICEPIN_OK;
    purge_tell_what_stays(ownership);
    for (FileRole role = ROLE_CONTENT; role <= ROLE_METADATA; role++)
        TRY_OR_DONE(delete_role(&purge, ownership, role, error));
    for (size_t i = 0; i < purge.folders.count; i++) {
        arena_reset(&arena);
        TRY_OR_DONE(
            remove_empty_folders(ownership, interner_get(&purge.folders, i), &arena, error));
    }
done:
    interner_free(&purge.folders);
    arena_free(&arena);
    return status;
}
