#include "change/rivals.h"

#include "iceberg/delete_history.h"
#include "iceberg/snapshot_summary.h"

/* New files with more rows than this are searched through an index, if one covers them. */
enum { MOST_ROWS_TO_SCAN = 1 << 20 };

/* What has become of one task of the newer plan. */
typedef struct Fate {
    const Task *before; /* NULL if the file is new. */
    WatchedFile *watched;
    bool needs_search;
} Fate;

typedef struct Comparison {
    Rivals *rivals;
    TableView *now;
    Arena scratch;
    Fate *fates;
    size_t *changed; /* The tasks whose files are the same, but not their deletes. */
    size_t changed_count;
} Comparison;

static icepin_status conflict_over_files(icepin_error *error) {
    return FAIL(error, ICEPIN_CONFLICT, "another writer has changed the same files");
}

static WatchedFile *find_watched(const Rivals *rivals, const ContentFile *file) {
    size_t number;
    return interner_find(&rivals->watched_paths, slice_of(file->path), &number)
               ? &rivals->watched[number]
               : NULL;
}

const WatchedFile *rivals_find(const Rivals *rivals, const ContentFile *file) {
    return find_watched(rivals, file);
}

static icepin_status pin_marks(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Rivals *rivals = state;
    WatchedFile *watched = &rivals->watched[item];
    return position_deletes_pin(rivals->first->spec.io,
                                &(Task){watched->file, .deletes = watched->deletes}, &watched->pin,
                                &watched->marked, error);
}

/* Lists ascend by sequence number, so new files come at the end. */
static bool list_extends(DeleteList now, DeleteList before) {
    return now.count >= before.count &&
           delete_list_digest(now, before.count) == delete_list_digest(before, before.count);
}

static bool are_same_below(const Deletes *now, const Deletes *before, DeleteReach end) {
    for (DeleteReach reach = 0; reach < end; reach++)
        if (now->lists[reach].count != before->lists[reach].count ||
            !list_extends(now->lists[reach], before->lists[reach]))
            return false;
    return true;
}

icepin_status rivals_start(Rivals *rivals, const TableState *table, const Candidates *candidates,
                           Matches matches, Arena *arena, icepin_error *error) {
    /* Converting deletes into marks is right whatever equality deletes come after, and a stream
     * adds many. */
    *rivals = (Rivals){candidates,
                       table->snapshot ? table->snapshot->sequence_number : 0,
                       candidates->search->sought != SOUGHT_DEAD,
                       .watched_paths = interner_make(arena->allocator),
                       .plan = &candidates->listed,
                       .snapshot = table->snapshot};
    TRY(ARENA_NEW(arena, rivals->watched, matches.count, error));
    for (size_t i = 0, number; i < matches.count; i++) {
        const Task *task = &matches.items[i].task;
        size_t known = rivals->watched_paths.count;
        rivals->watched[known] =
            (WatchedFile){task->file, matches.items[i].rows, .deletes = task->deletes,
                          .deleted.allocator = arena->allocator};
        TRY(interner_add(&rivals->watched_paths, slice_of(task->file->path), &number, error));
        /* A file that is listed twice has one set of marks, which must suit both entries. */
        if (!are_same_below(&task->deletes, &rivals->watched[number].deletes, DELETE_REACH_COUNT))
            return matches_refuse_repeat(task->file->path, error);
    }
    return pool_for_each(tasks_pool(&candidates->spec, candidates->plan.tasks, matches.count),
                         rivals->watched_paths.count, pin_marks, rivals, error);
}

/* Rows get their IDs from the first commit after an upgrade, which may be a rival's. */
static bool is_same_file(const ContentFile *a, const ContentFile *b) {
    return a->sequence_number == b->sequence_number && a->has_row_ids == b->has_row_ids &&
           a->first_row_id == b->first_row_id;
}

static icepin_status pair_tasks(Comparison *comparison, icepin_error *error) {
    const FilePlan *before = comparison->rivals->plan, *now = &comparison->now->candidates.listed;
    SCOPED(interner_free) Interner paths = interner_make(comparison->scratch.allocator);
    const Task **unpaired;
    size_t number;
    TRY(ARENA_NEW(&comparison->scratch, unpaired, before->count, error));
    TRY(ARENA_NEW(&comparison->scratch, comparison->fates, now->count, error));
    TRY(ARENA_NEW(&comparison->scratch, comparison->changed, now->count, error));
    for (size_t i = 0; i < before->count; i++) {
        TRY(interner_add(&paths, slice_of(before->tasks[i].file->path), &number, error));
        unpaired[number] = &before->tasks[i];
    }
    for (size_t i = 0; i < now->count; i++) {
        const Task *task = &now->tasks[i];
        Fate *fate = &comparison->fates[i];
        *fate =
            (Fate){.watched = find_watched(comparison->rivals, task->file), .needs_search = true};
        if (!interner_find(&paths, slice_of(task->file->path), &number) || !unpaired[number] ||
            !is_same_file(unpaired[number]->file, task->file))
            continue;
        *fate = (Fate){unpaired[number], fate->watched};
        unpaired[number] = NULL;
        if (!are_same_below(&task->deletes, &fate->before->deletes, DELETE_REACH_COUNT))
            comparison->changed[comparison->changed_count++] = i;
    }
    return ICEPIN_OK;
}

/* False if some of `before` are missing from `now`. `out`, which may be NULL, gets the others. */
static bool subtract_positions(Positions now, Positions before, Buffer *out) {
    size_t found = 0;
    for (size_t i = 0; i < now.count; i++) {
        if (found < before.count && before.items[found] == now.items[i])
            found++;
        else if (out)
            row_ranges_put(out, now.items[i], now.items[i] + 1);
    }
    return found == before.count;
}

static icepin_status compare_watched(Io io, const Task *task, Fate *fate, icepin_error *error) {
    WatchedFile *watched = fate->watched;
    CacheEntry *pin = NULL;
    Positions now;
    TRY(position_deletes_pin(io, task, &pin, &now, error));
    fate->needs_search = !subtract_positions(now, watched->marked, &watched->deleted);
    cache_unpin(&watched->pin);
    watched->pin = pin;
    watched->marked = now;
    watched->has_other_marks = true;
    return buffer_status(&watched->deleted, error);
}

static icepin_status compare_unwatched(Io io, const Task *task, Fate *fate, icepin_error *error) {
    SCOPED(cache_unpin) CacheEntry *old_pin = NULL, *pin = NULL;
    Positions before, now;
    icepin_error failure;
    icepin_status status = position_deletes_pin(io, fate->before, &old_pin, &before, &failure);
    if (status != ICEPIN_OK && status != ICEPIN_NOT_FOUND)
        return error_copy(error, &failure);
    if (status == ICEPIN_OK && before.count == 0)
        return ICEPIN_OK;
    TRY(position_deletes_pin(io, task, &pin, &now, error));
    fate->needs_search = status != ICEPIN_OK || !subtract_positions(now, before, NULL);
    return ICEPIN_OK;
}

/* A branch that is set to another line of history may gain deletes from before the search. Those
 * would not reach new files that have the sequence number of the search. */
static bool gains_old_deletes(const Rivals *rivals, DeleteList now, DeleteList before) {
    return now.count > before.count &&
           now.files[before.count]->sequence_number <= rivals->sequence_number;
}

/* A row whose delete was undone, as by a rollback, may be one that matches. */
static icepin_status compare_deletes(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Comparison *comparison = state;
    const Candidates *now = &comparison->now->candidates;
    const Task *task = &now->listed.tasks[comparison->changed[item]];
    Fate *fate = &comparison->fates[comparison->changed[item]];
    const Deletes *before = &fate->before->deletes;
    if (!fate->watched && now->search->sought != SOUGHT_LIVE && now->search->sought != SOUGHT_DEAD)
        return ICEPIN_OK;
    for (DeleteReach reach = DELETES_PARTITION_EQUALITY; reach < DELETE_REACH_COUNT; reach++) {
        DeleteList list = task->deletes.lists[reach];
        fate->needs_search |= !list_extends(list, before->lists[reach]) ||
                              gains_old_deletes(comparison->rivals, list, before->lists[reach]);
    }
    if (fate->needs_search || are_same_below(&task->deletes, before, DELETES_PARTITION_EQUALITY))
        return ICEPIN_OK;
    return (fate->watched ? compare_watched : compare_unwatched)(now->spec.io, task, fate, error);
}

static Task with_new_equality_deletes(const Task *now, const Task *before) {
    Task task = {now->file};
    for (DeleteReach reach = DELETES_PARTITION_EQUALITY; reach < DELETE_REACH_COUNT; reach++) {
        DeleteList all = now->deletes.lists[reach];
        size_t old = before->deletes.lists[reach].count;
        if (all.count > old)
            task.deletes.lists[reach] = delete_list_after(all, old);
        task.deletes.count += task.deletes.lists[reach].count;
    }
    return task;
}

static icepin_status apply_equality_deletes(Comparison *comparison, icepin_error *error) {
    const Candidates *now = &comparison->now->candidates;
    SCOPED(buffer_free) Buffer both = {.allocator = comparison->scratch.allocator};
    Matches reached = {0};
    RowRanges *dead;
    TRY(ARENA_NEW(&comparison->scratch, reached.items, comparison->changed_count, error));
    for (size_t i = 0; i < comparison->changed_count; i++) {
        const Fate *fate = &comparison->fates[comparison->changed[i]];
        Task task =
            with_new_equality_deletes(&now->listed.tasks[comparison->changed[i]], fate->before);
        if (fate->watched && task.deletes.count > 0)
            reached.items[reached.count++].task = task;
    }
    TRY(matches_find_dead(now, reached, &comparison->scratch, &dead, error));
    for (size_t i = 0; i < reached.count; i++) {
        Buffer *deleted = &find_watched(comparison->rivals, reached.items[i].task.file)->deleted;
        buffer_clear(&both);
        row_ranges_unite(row_ranges_in(deleted), dead[i], &both);
        TRY(buffer_status(&both, error));
        buffer_swap(&both, deleted);
    }
    return ICEPIN_OK;
}

/* Whether the commits after `before` are all known, and have removed no data file but those whose
 * every row was deleted. A file that was rewritten may have held rows that are being erased, of
 * which no copy must come back. */
static bool were_only_emptied(const json_t *table, const Snapshot *before, const Snapshot *now) {
    const json_t *snapshots = json_member(table, "snapshots");
    json_int_t wanted = now ? now->id : 0;
    for (size_t i = json_array_size(snapshots); before && i-- > 0;) {
        const json_t *snapshot = json_array_get(snapshots, i),
                     *summary = json_member(snapshot, "summary");
        if (json_integer_value(json_member(snapshot, "snapshot-id")) != wanted)
            continue;
        if (wanted == before->id)
            return true;
        const char *operation = json_text(summary, "operation");
        if (!operation ||
            (strcmp(operation, "append") != 0 && !json_member(summary, EMPTIED_FILES_PROPERTY) &&
             (json_member(summary, "deleted-data-files") ||
              !json_member(summary, "total-data-files"))))
            return false;
        wanted = json_integer_value(json_member(snapshot, "parent-snapshot-id"));
    }
    return false;
}

static icepin_status check_deleted(const WatchedFile *watched, icepin_error *error) {
    SCOPED(buffer_free) Buffer both = {.allocator = watched->deleted.allocator};
    row_ranges_intersect(watched->rows, row_ranges_in(&watched->deleted), &both);
    TRY(buffer_status(&both, error));
    return both.size == 0
               ? ICEPIN_OK
               : FAIL(error, ICEPIN_CONFLICT, "another writer has changed the same rows");
}

static icepin_status check_watched(Comparison *comparison, const json_t *json,
                                   icepin_error *error) {
    Rivals *rivals = comparison->rivals;
    const Candidates *now = &comparison->now->candidates;
    bool *is_there, may_be_gone = false;
    TRY(ARENA_NEW(&comparison->scratch, is_there, rivals->watched_paths.count, error));
    for (size_t i = 0; i < now->listed.count; i++) {
        WatchedFile *watched = comparison->fates[i].watched;
        if (!watched)
            continue;
        if (comparison->fates[i].needs_search)
            return conflict_over_files(error);
        TRY(now->search->sought == SOUGHT_DEAD ? ICEPIN_OK : check_deleted(watched, error));
        watched->deletes = now->listed.tasks[i].deletes;
        is_there[watched - rivals->watched] = true;
    }
    for (size_t i = 0; i < rivals->watched_paths.count; i++) {
        WatchedFile *watched = &rivals->watched[i];
        if (is_there[i] || watched->is_gone)
            continue;
        may_be_gone = may_be_gone ||
                      (now->search->sought == SOUGHT_FILES &&
                       were_only_emptied(json, rivals->snapshot, comparison->now->table->snapshot));
        if (!may_be_gone)
            return conflict_over_files(error);
        watched->is_gone = true;
        watched->deletes = (Deletes){0};
        row_ranges_put(&watched->deleted, 0, (uint64_t)watched->file->record_count);
        TRY(buffer_status(&watched->deleted, error));
    }
    return ICEPIN_OK;
}

static bool needs_old_deletes(const Rivals *rivals, const Task *task) {
    for (DeleteReach reach = DELETES_PARTITION_EQUALITY; reach < DELETE_REACH_COUNT; reach++)
        if (task->deletes.lists[reach].count > 0 &&
            task->deletes.lists[reach].files[0]->sequence_number <= rivals->sequence_number)
            return true;
    return false;
}

/* Counts the files with matches among those that are named. */
static icepin_status search_among(Comparison *comparison, Candidates candidates,
                                  const Interner *paths, size_t *out, icepin_error *error) {
    FilePlan all = candidates.plan, *plan = &candidates.plan;
    Matches matches = {0};
    size_t number;
    TRY(ARENA_NEW(&comparison->scratch, plan->tasks, all.count, error));
    plan->count = 0;
    for (size_t i = 0; i < all.count; i++)
        if (interner_find(paths, slice_of(all.tasks[i].file->path), &number))
            plan->tasks[plan->count++] = all.tasks[i];
    if (candidates.search->sought != SOUGHT_DEAD)
        TRY(candidates_search(&candidates, &comparison->scratch, &matches, error));
    for (size_t i = 0; candidates.search->sought == SOUGHT_DEAD && i < plan->count; i++)
        matches.count += needs_old_deletes(comparison->rivals, &plan->tasks[i]);
    *out = matches.count;
    return ICEPIN_OK;
}

static icepin_status check_unwatched(Comparison *comparison, icepin_error *error) {
    const Candidates *now = &comparison->now->candidates;
    SCOPED(interner_free) Interner paths = interner_make(comparison->scratch.allocator);
    SCOPED(candidates_free) Candidates narrowed = {0};
    size_t number, match_count;
    Int128 rows = 0;
    for (size_t i = 0; i < now->listed.count; i++) {
        const ContentFile *file = now->listed.tasks[i].file;
        if (comparison->fates[i].needs_search) {
            TRY(interner_add(&paths, slice_of(file->path), &number, error));
            rows += file->record_count;
        }
    }
    if (paths.count == 0 || now->search->sought == SOUGHT_FILES)
        return ICEPIN_OK;
    if (rows > MOST_ROWS_TO_SCAN)
        TRY(candidates_plan(comparison->now->table, now->search, &comparison->scratch, &narrowed,
                            error));
    TRY(search_among(comparison, narrowed.search ? narrowed : *now, &paths, &match_count, error));
    return match_count == 0
               ? ICEPIN_OK
               : FAIL(error, ICEPIN_CONFLICT, "another writer has added rows that match");
}

static icepin_status compare(Comparison *comparison, const json_t *json, icepin_error *error) {
    Rivals *rivals = comparison->rivals;
    TableView *view = comparison->now;
    const Candidates *now = &view->candidates;
    TRY(candidates_list(view->table, rivals->first->search, &view->arena, &view->candidates,
                        error));
    for (size_t i = 0; i < rivals->watched_paths.count; i++) {
        rivals->watched[i].has_other_marks = false;
        buffer_clear(&rivals->watched[i].deleted);
    }
    TRY(pair_tasks(comparison, error));
    TRY(pool_for_each(tasks_pool(&now->spec, now->listed.tasks, now->listed.count),
                      comparison->changed_count, compare_deletes, comparison, error));
    if (rivals->follows_equality_deletes)
        TRY(apply_equality_deletes(comparison, error));
    TRY(check_watched(comparison, json, error));
    return check_unwatched(comparison, error);
}

static void view_free(TableView *view) {
    candidates_free(&view->candidates);
    table_state_release(&view->table);
    arena_free(&view->arena);
}

icepin_status rivals_check(Rivals *rivals, TableState *now, const json_t *json,
                           icepin_error *error) {
    const Allocator *allocator = &now->context->allocator;
    SCOPED(view_free) TableView view = {{allocator}, now};
    Comparison comparison = {rivals, &view, {allocator}};
    now->references++;
    icepin_status status = compare(&comparison, json, error);
    arena_free(&comparison.scratch);
    TRY(status);
    TableView before = rivals->view;
    rivals->view = view;
    view = before;
    rivals->plan = &rivals->view.candidates.listed;
    rivals->snapshot = now->snapshot;
    return ICEPIN_OK;
}

void rivals_free(Rivals *rivals) {
    for (size_t i = 0; i < rivals->watched_paths.count; i++) {
        cache_unpin(&rivals->watched[i].pin);
        buffer_free(&rivals->watched[i].deleted);
    }
    interner_free(&rivals->watched_paths);
    view_free(&rivals->view);
}
