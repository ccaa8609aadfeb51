#include "change/rivals.h"

#include "scan/position_deletes.h"

/* Converting deletes into marks is right whatever equality deletes come after, and a stream adds
 * many. They would not reach a file that is written after them, though. Rows get their IDs from the
 * first commit after an upgrade, which may be a rival's. */
static icepin_status note_file(Rivals *rivals, const Task *whole, size_t *number,
                               icepin_error *error) {
    DeleteReach end = rivals->search->sought == SOUGHT_DEAD && !rivals->rewrites
                          ? DELETES_PARTITION_EQUALITY
                          : DELETE_REACH_COUNT;
    uint64_t state[] = {(uint64_t)whole->file->sequence_number, 0, whole->file->has_row_ids};
    for (DeleteReach reach = 0; reach < end; reach++)
        for (size_t i = 0; i < whole->deletes.lists[reach].count; i++)
            state[1] += delete_file_hash(whole->deletes.lists[reach].files[i], 0);
    buffer_clear(&rivals->name);
    buffer_put(&rivals->name, state, sizeof state);
    TRY(buffer_append(&rivals->name, whole->file->path, strlen(whole->file->path), error));
    return interner_add(&rivals->searched, buffer_slice(&rivals->name), number, error);
}

icepin_status rivals_start(Rivals *rivals, const TableState *table, const Candidates *candidates,
                           Matches matches, bool rewrites, Arena *arena, icepin_error *error) {
    size_t number;
    *rivals = (Rivals){candidates->search,
                       table->snapshot ? table->snapshot->sequence_number : 0,
                       interner_make(arena->allocator),
                       matches.count,
                       {arena->allocator},
                       rewrites};
    for (size_t i = 0; i < matches.count; i++) {
        TRY(note_file(rivals, &matches.items[i].task, &number, error));
        if (number != i)
            return FAIL(error, ICEPIN_CORRUPT, "the snapshot lists %s twice, which Iceberg forbids",
                        matches.items[i].task.file->path);
    }
    for (size_t i = 0; i < candidates->plan.count; i++) {
        Task whole;
        TRY(candidates_whole_task(candidates, &candidates->plan.tasks[i], arena, &whole, error));
        TRY(note_file(rivals, &whole, &number, error));
    }
    return ICEPIN_OK;
}

/* Leaves in the plan the files that have not been searched as they now are. */
static icepin_status keep_newcomers(Rivals *rivals, Candidates *now, Arena *arena,
                                    icepin_error *error) {
    size_t known = rivals->searched.count, unchanged = 0, count = 0, number;
    for (size_t i = 0; i < now->plan.count; i++) {
        Task whole;
        TRY(candidates_whole_task(now, &now->plan.tasks[i], arena, &whole, error));
        TRY(note_file(rivals, &whole, &number, error));
        unchanged += number < rivals->matched_count;
        if (number >= known)
            now->plan.tasks[count++] = now->plan.tasks[i];
    }
    now->plan.count = count;
    if (unchanged != rivals->matched_count)
        return FAIL(error, ICEPIN_CONFLICT, "another writer has changed the same files");
    return ICEPIN_OK;
}

static bool needs_old_deletes(const Rivals *rivals, const Task *task) {
    for (DeleteReach reach = DELETES_PARTITION_EQUALITY; reach < DELETE_REACH_COUNT; reach++)
        for (size_t i = 0; i < task->deletes.lists[reach].count; i++)
            if (task->deletes.lists[reach].files[i]->sequence_number <= rivals->sequence_number)
                return true;
    return false;
}

static icepin_status check_newcomers(const Rivals *rivals, const Candidates *now, Arena *arena,
                                     icepin_error *error) {
    Matches matches = {0};
    if (rivals->search->sought != SOUGHT_DEAD)
        TRY(candidates_search(now, arena, &matches, error));
    for (size_t i = 0; rivals->search->sought == SOUGHT_DEAD && i < now->plan.count; i++)
        matches.count += needs_old_deletes(rivals, &now->plan.tasks[i]);
    return matches.count == 0
               ? ICEPIN_OK
               : FAIL(error, ICEPIN_CONFLICT, "another writer has added rows that match");
}

icepin_status rivals_check(Rivals *rivals, const TableState *now, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {rivals->name.allocator};
    SCOPED(candidates_free) Candidates candidates = {0};
    TRY(candidates_plan(now, rivals->search, &arena, &candidates, error));
    TRY(keep_newcomers(rivals, &candidates, &arena, error));
    return check_newcomers(rivals, &candidates, &arena, error);
}

void rivals_free(Rivals *rivals) {
    interner_free(&rivals->searched);
    buffer_free(&rivals->name);
}
