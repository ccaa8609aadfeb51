/* Narrows a plan's tasks to the rows that routes have found. */
#include "plan/hits.h"
#include "plan/path.h"

/* A route's place among the tasks, as they are gone through in order. */
typedef struct Finder {
    const Route *route;
    Hits left;
    Hits own; /* Of the task at hand. */
    bool covers;
    Buffer ranges;
} Finder;

static icepin_status find_task(Finder *finder, size_t task, icepin_error *error) {
    bool has_hits = finder->left.count > 0 && row_file(finder->left.items->word) == task;
    finder->own = has_hits ? hits_take_task(&finder->left) : (Hits){0};
    finder->covers = finder->route && route_covers(finder->route, task);
    return hits_to_ranges(finder->own, &finder->ranges, error);
}

static bool holds_deleted_by(const Route *route, const Task *task) {
    for (DeleteReach reach = DELETES_PARTITION_EQUALITY; reach <= DELETES_GLOBAL_EQUALITY; reach++)
        for (size_t i = 0; i < task->deletes.lists[reach].count; i++)
            for (size_t j = 0; j < task->deletes.lists[reach].files[i]->equality_id_count; j++)
                if (!field_find_id(&route->schema,
                                   task->deletes.lists[reach].files[i]->equality_ids[j], NULL))
                    return false;
    return true;
}

/* Gives a narrowed task what spares it work: no deletes, its values, or its page maps. */
static icepin_status equip_task(const Finder *finder, size_t number, bool may_hold, Arena *arena,
                                Task *task, icepin_error *error) {
    const Route *route = finder->route;
    const IndexView *view = route->legs->view;
    const PartView *part = index_view_part_of(view, number);
    task->indexed = index_view_fingerprint(view, number);
    if (route->leg_count == 1 && part->is_exact)
        task->deletes = (Deletes){0};
    if (may_hold && route->is_covering && holds_deleted_by(route, task)) {
        task->held = (HeldRows){&route->values, task->indexed_rows,
                                (size_t)(finder->own.items - hits_in(&route->hits).items)};
        return ICEPIN_OK;
    }
    CacheEntry *pin;
    Slice maps;
    TRY(coverage_pin_page_maps(part->files.io, part->files.coverage,
                               (size_t)view->covers[number].row, &pin, &maps, error));
    task->page_maps.size = maps.size;
    icepin_status status = ARENA_COPY(arena, task->page_maps.data, maps.data, maps.size, error);
    cache_unpin(&pin);
    return status;
}

static icepin_status narrow_tasks(Finder *first, Finder *second, Buffer *both, const bool *wanted,
                                  Arena *arena, FilePlan *plan, size_t *uncovered,
                                  IndexView **culprit, icepin_error *error) {
    Task *tasks;
    size_t count = 0;
    TRY(ARENA_NEW(arena, tasks, plan->count, error));
    for (size_t i = 0; i < plan->count; i++) {
        TRY(find_task(first, i, error));
        TRY(find_task(second, i, error));
        if (first->covers && second->covers &&
            !views_saw_same_file(first->route->legs->view, second->route->legs->view, i))
            first->covers = second->covers = false;
        const Finder *finder = first->covers ? first : second;
        const Buffer *ranges = first->covers && second->covers ? both : &finder->ranges;
        buffer_clear(both);
        row_ranges_intersect(row_ranges_in(&first->ranges), row_ranges_in(&second->ranges), both);
        if ((wanted && !wanted[i]) || (finder->covers && ranges->size == 0 && !ranges->failed))
            continue;
        Task *task = &tasks[count++];
        *task = plan->tasks[i];
        task->is_indexed = finder->covers;
        *uncovered += !finder->covers;
        if (finder->covers) {
            TRY(row_ranges_keep(ranges, arena, &task->indexed_rows, error));
            *culprit = finder->route->legs->view;
            TRY(equip_task(finder, i, !second->route, arena, task, error));
        }
    }
    plan->tasks = tasks;
    plan->count = count;
    return ICEPIN_OK;
}

icepin_status route_apply(const Route *route, const Route *also, const bool *wanted, Arena *arena,
                          FilePlan *plan, size_t *uncovered, IndexView **culprit,
                          icepin_error *error) {
    Buffer both = {.allocator = arena->allocator};
    Finder first = {route, hits_in(&route->hits), .ranges = both},
           second = {also, also ? hits_in(&also->hits) : (Hits){0}, .ranges = both};
    *uncovered = 0;
    *culprit = route->legs->view;
    icepin_status status =
        narrow_tasks(&first, &second, &both, wanted, arena, plan, uncovered, culprit, error);
    buffer_free(&first.ranges);
    buffer_free(&second.ranges);
    buffer_free(&both);
    return status;
}
