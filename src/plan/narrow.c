/* Narrows a plan's tasks to the rows that paths have found. */
#include "iceberg/delete_history.h"
#include "index/read/hits.h"
#include "plan/access_path.h"

/* A path's place among the tasks, as they are gone through in order. */
typedef struct HitCursor {
    const AccessPath *path;
    Hits left;
    Hits own; /* Of the task at hand. */
    bool covers;
    Buffer ranges;
} HitCursor;

static icepin_status find_task(HitCursor *cursor, const FilePlan *plan, size_t task,
                               icepin_error *error) {
    bool has_hits = cursor->left.count > 0 && row_file(cursor->left.items->row) == task;
    cursor->own = has_hits ? hits_take_task(&cursor->left) : (Hits){0};
    cursor->covers = cursor->path && access_path_covers(cursor->path, task);
    buffer_clear(&cursor->ranges);
    uint64_t row_count = (uint64_t)plan->tasks[task].file->record_count;
    for (size_t i = 0; i < cursor->own.count; i++) {
        /* A hit past the end stays, so that reading it reports the damage. */
        uint64_t start = row_position(cursor->own.items[i].row),
                 end = MIN(start + 1 + cursor->own.items[i].key, row_count);
        row_ranges_put(&cursor->ranges, start, MAX(end, start + 1));
    }
    return buffer_status(&cursor->ranges, error);
}

/* One index by itself leaves only the tasks that have hits, and those that it does not cover. */
static bool can_skip(const HitCursor *first, const HitCursor *second) {
    return first->path && first->path->scan_count == 1 && !second->path;
}

static size_t next_task(const HitCursor *first, const HitCursor *second, size_t task,
                        size_t count) {
    if (!can_skip(first, second))
        return task;
    size_t uncovered = access_path_next_uncovered(first->path, task, count);
    return first->left.count > 0 ? MIN(uncovered, row_file(first->left.items->row)) : uncovered;
}

static bool holds_deleted_by(const AccessPath *path, const Task *task) {
    for (DeleteReach reach = DELETES_PARTITION_EQUALITY; reach < DELETE_REACH_COUNT; reach++) {
        for (size_t i = 0; i < delete_list_series_count(task->deletes.lists[reach]); i++) {
            const ContentFile *file = delete_list_sample(task->deletes.lists[reach], i);
            for (size_t j = 0; file && j < file->equality_id_count; j++)
                if (!field_find_id(&path->schema, file->equality_ids[j], NULL))
                    return false;
        }
    }
    return true;
}

/* Gives a narrowed task what spares it work: no deletes, its values, or its page maps. */
static icepin_status attach_index_data(const HitCursor *cursor, size_t number, bool may_hold,
                                       Arena *arena, Task *task, icepin_error *error) {
    const AccessPath *path = cursor->path;
    const IndexView *view = path->scans->view;
    const PartView *part = index_view_part_of(view, number);
    task->indexed = index_view_fingerprint(view, number);
    if (path->scan_count == 1 && part->is_exact && !path->finds_blocks && !path->has_bundles)
        task->deletes = (Deletes){0};
    if (may_hold && path->has_values && holds_deleted_by(path, task))
        *(path->is_covering ? &task->held : &task->deciding) =
            (HeldRows){&path->values, task->indexed_rows,
                       (size_t)(cursor->own.items - hits_in(&path->hits).items)};
    return task->held.values ? ICEPIN_OK : index_view_equip(view, number, arena, task, error);
}

static icepin_status narrow_tasks(HitCursor *first, HitCursor *second, Buffer *both,
                                  const bool *wanted, Arena *arena, FilePlan *plan,
                                  size_t *uncovered, IndexView **culprit, icepin_error *error) {
    Task *tasks;
    size_t count = 0, room = plan->count;
    if (can_skip(first, second))
        room = MIN(room, first->left.count + first->path->uncovered_files);
    TRY(ARENA_NEW(arena, tasks, room, error));
    for (size_t i = next_task(first, second, 0, plan->count); i < plan->count;
         i = next_task(first, second, i + 1, plan->count)) {
        TRY(find_task(first, plan, i, error));
        TRY(find_task(second, plan, i, error));
        if (first->covers && second->covers &&
            !views_saw_same_file(first->path->scans->view, second->path->scans->view, i))
            first->covers = second->covers = false;
        const HitCursor *cursor = first->covers ? first : second;
        const Buffer *ranges = first->covers && second->covers ? both : &cursor->ranges;
        buffer_clear(both);
        row_ranges_intersect(row_ranges_in(&first->ranges), row_ranges_in(&second->ranges), both);
        if ((wanted && !wanted[i]) || (cursor->covers && ranges->size == 0 && !ranges->failed))
            continue;
        Task *task = &tasks[count++];
        *task = plan->tasks[i];
        task->is_indexed = cursor->covers;
        *uncovered += !cursor->covers;
        if (cursor->covers) {
            TRY(row_ranges_keep(ranges, arena, &task->indexed_rows, error));
            *culprit = cursor->path->scans->view;
            TRY(attach_index_data(cursor, i, !second->path, arena, task, error));
        }
    }
    plan->tasks = tasks;
    plan->count = count;
    plan->identity = 0;
    return ICEPIN_OK;
}

icepin_status access_path_apply(const AccessPath *path, const AccessPath *also, const bool *wanted,
                                Arena *arena, FilePlan *plan, size_t *uncovered,
                                IndexView **culprit, icepin_error *error) {
    SCOPED(buffer_free) Buffer both = {.allocator = arena->allocator};
    HitCursor first = {path, path ? hits_in(&path->hits) : (Hits){0}, .ranges = both},
              second = {also, also ? hits_in(&also->hits) : (Hits){0}, .ranges = both};
    *uncovered = 0;
    icepin_status status =
        narrow_tasks(&first, &second, &both, wanted, arena, plan, uncovered, culprit, error);
    buffer_free(&first.ranges);
    buffer_free(&second.ranges);
    return status;
}
