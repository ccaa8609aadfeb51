#include "scan/split.h"

/* What fetching one row reads, about, when its pages serve no other row. */
enum { BYTES_PER_FETCH = 256 << 10 };

typedef struct TaskPruner {
    Arena kept;
    Arena scratch;
    Buffer groups;
    PruneTally tally;
} TaskPruner;

/* Where in a worker's groups those of one task are. */
typedef struct TaskGroups {
    size_t worker;
    size_t first;
    size_t count;
} TaskGroups;

typedef struct Splitter {
    const ScanSpec *spec;
    const Task *tasks;
    Columns columns;
    TaskPruner *workers;
    TaskGroups *found;
} Splitter;

static icepin_status prune_task(const Splitter *splitter, const Task *task, TaskPruner *worker,
                                icepin_error *error) {
    SCOPED(source_close) Source source = {0};
    AdapterRules rules;
    Adapter adapter;
    PruneRequest request = {spec_pruning_filter(splitter->spec),
                            &adapter,
                            &rules,
                            &worker->kept,
                            &worker->groups,
                            &worker->tally,
                            splitter->spec->reads_leaves};
    arena_reset(&worker->scratch);
    TRY(task_open(splitter->spec, task, &worker->scratch, &source, &rules, error));
    if (splitter->spec->io.counters && !splitter->spec->reads_leaves)
        splitter->spec->io.counters->data_files_read++;
    TRY(adapter_plan(&source.schema, splitter->columns, &rules, &worker->scratch, &adapter, error));
    return source.format->prune(&source, &request, error);
}

static GroupRows indexed_group(const Task *task) {
    enum { ASSUMED_EXPANSION = 4 };
    uint64_t rows = row_ranges_size(task->indexed_rows), size = (uint64_t)MAX(task->file->size, 0);
    if (task->held.values)
        return (GroupRows){task->indexed_rows, rows,
                           vector_bytes(task->held.values) / task->held.values->length * rows,
                           true};
    uint64_t row_size = size / (uint64_t)MAX(task->file->record_count, 1) + 1;
    return (GroupRows){task->indexed_rows,
                       MIN(task->indexed_rows.count * BYTES_PER_FETCH + rows * row_size, size),
                       rows * row_size * ASSUMED_EXPANSION, task->file->format == CONTENT_PARQUET};
}

Split split_of_hits(const Task *task) {
    return (Split){task, indexed_group(task), 1, true};
}

static icepin_status split_task(void *state, size_t item, size_t worker_number,
                                icepin_error *error) {
    const Splitter *splitter = state;
    const Task *task = &splitter->tasks[item];
    TaskPruner *worker = &splitter->workers[worker_number];
    size_t first = BUFFER_COUNT(&worker->groups, GroupRows);
    TRY(context_check_cancelled(splitter->spec->io.context, error));
    if (task->is_indexed) {
        GroupRows group = indexed_group(task);
        TRY(buffer_append(&worker->groups, &group, sizeof group, error));
    } else {
        TRY(error_in(prune_task(splitter, task, worker, error), task->file->location, error));
    }
    splitter->found[item] =
        (TaskGroups){worker_number, first, BUFFER_COUNT(&worker->groups, GroupRows) - first};
    return ICEPIN_OK;
}

static icepin_status collect(const Splitter *splitter, size_t task_count, Arena *arena, Splits *out,
                             icepin_error *error) {
    size_t total = 0;
    for (size_t i = 0; i < task_count; i++)
        total += splitter->found[i].count;
    TRY(ARENA_NEW(arena, out->items, total, error));
    for (size_t i = 0; i < task_count; i++) {
        TaskGroups found = splitter->found[i];
        const GroupRows *groups = BUFFER_ITEMS(&splitter->workers[found.worker].groups, GroupRows);
        for (size_t j = 0; j < found.count; j++)
            out->items[out->count++] =
                (Split){&splitter->tasks[i], groups[found.first + j], 1, j == 0};
    }
    return ICEPIN_OK;
}

static void retire(TaskPruner *worker, Arena *arena, PruneTally *tally) {
    tally->groups += worker->tally.groups;
    tally->by_statistics += worker->tally.by_statistics;
    tally->by_dictionary += worker->tally.by_dictionary;
    tally->by_bloom_filter += worker->tally.by_bloom_filter;
    tally->by_page_index += worker->tally.by_page_index;
    tally->rows_by_page_index += worker->tally.rows_by_page_index;
    arena_adopt(arena, &worker->kept);
    arena_free(&worker->scratch);
    buffer_free(&worker->groups);
}

icepin_status splits_plan(const ScanSpec *spec, const Task *tasks, size_t task_count, Arena *arena,
                          Splits *out, PruneTally *tally, icepin_error *error) {
    Pool *pool = tasks_pool(spec, tasks, task_count);
    const Allocator *allocator = arena->allocator;
    Splitter splitter = {.spec = spec, .tasks = tasks};
    *out = (Splits){0};
    TRY(spec_all_columns(spec, arena, &splitter.columns, error));
    TRY(ARENA_NEW(arena, splitter.found, task_count, error));
    TRY(ARENA_NEW(arena, splitter.workers, pool->width, error));
    for (size_t i = 0; i < pool->width; i++)
        splitter.workers[i] = (TaskPruner){.kept.allocator = allocator,
                                           .scratch.allocator = allocator,
                                           .groups.allocator = allocator};
    icepin_status status = pool_for_each(pool, task_count, split_task, &splitter, error);
    if (status == ICEPIN_OK)
        status = collect(&splitter, task_count, arena, out, error);
    for (size_t i = 0; i < pool->width; i++)
        retire(&splitter.workers[i], arena, tally);
    return status;
}
