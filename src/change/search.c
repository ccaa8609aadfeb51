#include "change/search.h"

#include "index/build/part_files.h"
#include "scan/pack.h"
#include "scan/split_loop.h"

/* What one split holds. */
typedef struct SplitMatches {
    Buffer rows;
    Buffer keys;
} SplitMatches;

typedef struct MatchCollector {
    const Candidates *candidates;
    Arena scratch;

    Splits splits;
    SplitMatches *pieces;
} MatchCollector;

/* A task of the whole file, with all its deletes. */
static icepin_status make_whole_task(const Candidates *candidates, const Task *task, Arena *arena,
                                     Task *out, icepin_error *error) {
    *out = (Task){task->file, .indexed = task->indexed};
    return candidates->deletes
               ? delete_index_find(candidates->deletes, task->file, arena, &out->deletes, error)
               : ICEPIN_OK;
}

/* An index holds only live rows, so it tells of hidden ones only in files that have none. */
static icepin_status widen_to_stored(Candidates *candidates, Arena *arena, icepin_error *error) {
    const FilePlan *all = &candidates->listed;
    FilePlan *plan = &candidates->plan;
    Task *tasks, whole;
    size_t count = 0;
    TRY(ARENA_NEW(arena, tasks, all->count, error));
    for (size_t i = 0; i < all->count; i++)
        if (all->tasks[i].deletes.count > 0)
            tasks[count++] = (Task){all->tasks[i].file};
    for (size_t i = 0; i < plan->count; i++) {
        TRY(make_whole_task(candidates, &plan->tasks[i], arena, &whole, error));
        if (whole.deletes.count == 0)
            tasks[count++] = plan->tasks[i];
    }
    plan->tasks = tasks;
    plan->count = count;
    return ICEPIN_OK;
}

static icepin_status find_files(const TableState *table, bool narrows, Arena *arena,
                                Candidates *out, icepin_error *error) {
    PlanRequest request = {table, &out->spec, &(IndexHint){0}};
    bool has_filter = out->spec.filter.root.kind != FILTER_TRUE;
    IndexViews views;
    TRY(has_filter ? plan_files_and_indexes(&request, arena, &out->listed, &views, error)
                   : table_plan(table, out->spec.io, &out->spec.filter, (Columns){0}, arena,
                                &out->listed, error));
    out->plan = out->listed;
    return has_filter && narrows
               ? planner_narrow_through(&request, views, arena, &out->plan, &out->narrowing, error)
               : ICEPIN_OK;
}

static icepin_status make_plan(const TableState *table, const RowSearch *search, bool narrows,
                               Arena *arena, Candidates *out, icepin_error *error) {
    const Column columns[] = {position_column, key_number_column};
    const FilePlan *plan = &out->plan;
    *out = (Candidates){search,
                        {.io = {table->context, .in_passing = true, .is_thorough = true},
                         .metadata = table->metadata,
                         .schema = table->schema,
                         .columns.count = 1 + search->tells_keys,
                         .filter = search->filter,
                         .keys = search->keys}};
    TRY(ARENA_COPY(arena, out->spec.columns.items, columns, COUNT_OF(columns), error));
    TRY(find_files(table, narrows, arena, out, error));
    if (plan->tally.delete_files == 0)
        return ICEPIN_OK;
    TRY(delete_index_build(plan->deletes, plan->tally.delete_files, arena, &out->deletes, error));
    return search->sought == SOUGHT_STORED ? widen_to_stored(out, arena, error) : ICEPIN_OK;
}

icepin_status candidates_plan(const TableState *table, const RowSearch *search, Arena *arena,
                              Candidates *out, icepin_error *error) {
    return make_plan(table, search, true, arena, out, error);
}

icepin_status candidates_list(const TableState *table, const RowSearch *search, Arena *arena,
                              Candidates *out, icepin_error *error) {
    return make_plan(table, search, false, arena, out, error);
}

void candidates_free(Candidates *candidates) {
    narrowing_free(&candidates->narrowing);
    *candidates = (Candidates){0};
}

static icepin_status keep_matches(void *state, SplitBatch *batch, icepin_error *error) {
    const MatchCollector *collector = state;
    SplitMatches *piece = &collector->pieces[batch->split];
    const Vector *columns = batch->rows->children;
    const uint64_t *positions = BUFFER_ITEMS(&columns[0].values, uint64_t);
    for (size_t i = 0; i < batch->rows->length; i++)
        row_ranges_put(&piece->rows, positions[i], positions[i] + 1);
    for (size_t i = 0; collector->candidates->search->tells_keys && i < batch->rows->length; i++)
        buffer_put(&piece->keys, &(uint32_t){(uint32_t)vector_get(&columns[1], i).integer},
                   sizeof(uint32_t));
    TRY(buffer_status(&piece->keys, error));
    return buffer_status(&piece->rows, error);
}

/* The splits of a file follow each other, in the order of their rows. */
static icepin_status join_pieces(const MatchCollector *collector, Arena *arena, Matches *out,
                                 icepin_error *error) {
    const Split *splits = collector->splits.items;
    TRY(ARENA_NEW(arena, out->items, collector->candidates->plan.count, error));
    for (size_t first = 0, next; first < collector->splits.count; first = next) {
        SplitMatches *all = &collector->pieces[first];
        for (next = first + 1;
             next < collector->splits.count && splits[next].task == splits[first].task; next++) {
            const SplitMatches *more = &collector->pieces[next];
            RowRanges rows = row_ranges_in(&more->rows);
            for (size_t i = 0; i < rows.count; i++)
                row_ranges_put(&all->rows, rows.ranges[i].start, rows.ranges[i].end);
            TRY(buffer_append(&all->keys, more->keys.data, more->keys.size, error));
        }
        TRY(buffer_status(&all->rows, error));
        if (all->rows.size == 0)
            continue;
        FileMatch *match = &out->items[out->count++];
        TRY(make_whole_task(collector->candidates, splits[first].task, arena, &match->task, error));
        TRY(row_ranges_keep(&all->rows, arena, &match->rows, error));
        if (all->keys.size > 0)
            TRY(ARENA_COPY(arena, match->keys, all->keys.data, BUFFER_COUNT(&all->keys, uint32_t),
                           error));
    }
    return ICEPIN_OK;
}

static icepin_status search_splits(MatchCollector *collector, icepin_error *error) {
    const ScanSpec *spec = &collector->candidates->spec;
    const FilePlan *plan = &collector->candidates->plan;
    Arena *scratch = &collector->scratch;
    Splits groups;
    TRY(splits_plan(spec, plan->tasks, plan->count, scratch, &groups, &(PruneTally){0}, error));
    TRY(splits_resize(groups, tasks_pool(spec, plan->tasks, plan->count)->width, UINT32_MAX,
                      scratch, &collector->splits, error));
    TRY(ARENA_NEW(scratch, collector->pieces, collector->splits.count, error));
    for (size_t i = 0; i < collector->splits.count; i++)
        collector->pieces[i].rows.allocator = collector->pieces[i].keys.allocator =
            scratch->allocator;
    return splits_read(&(SplitLoop){spec, collector->splits, keep_matches, collector}, error);
}

static icepin_status search_rows(const Candidates *candidates, Arena *arena, Matches *out,
                                 icepin_error *error) {
    MatchCollector collector = {candidates, {arena->allocator}};
    icepin_status status = search_splits(&collector, error);
    if (status == ICEPIN_OK)
        status = join_pieces(&collector, arena, out, error);
    for (size_t i = 0; collector.pieces && i < collector.splits.count; i++) {
        buffer_free(&collector.pieces[i].rows);
        buffer_free(&collector.pieces[i].keys);
    }
    arena_free(&collector.scratch);
    return status;
}

icepin_status matches_find_dead(const Candidates *candidates, Matches matches, Arena *arena,
                                RowRanges **out, icepin_error *error) {
    const ScanSpec *spec = &candidates->spec;
    FilePlan plan = candidates->plan;
    PartFiles files = {{spec->io, spec->metadata, spec->schema}, &plan};
    TRY(ARENA_NEW(arena, plan.tasks, matches.count, error));
    TRY(ARENA_NEW(arena, files.left_out, matches.count, error));
    for (plan.count = 0; plan.count < matches.count; plan.count++)
        plan.tasks[plan.count] = matches.items[plan.count].task;
    *out = files.left_out;
    return part_files_find_dead(&files, NULL, spec->io.context->pool.width, arena, error);
}

static icepin_status count_position_deletes(Io io, const Task *task, uint64_t *out,
                                            icepin_error *error) {
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    Positions deleted;
    TRY(position_deletes_pin(io, task, &pin, &deleted, error));
    *out = positions_before(deleted, (uint64_t)task->file->record_count);
    return ICEPIN_OK;
}

static icepin_status search_dead(const Candidates *candidates, Arena *arena, Matches *out,
                                 icepin_error *error) {
    const FilePlan *plan = &candidates->plan;
    Matches reached = {0};
    RowRanges *dead;
    TRY(ARENA_NEW(arena, reached.items, plan->count, error));
    for (size_t i = 0; i < plan->count; i++)
        if (task_has_equality_deletes(&plan->tasks[i]))
            reached.items[reached.count++].task = plan->tasks[i];
    TRY(matches_find_dead(candidates, reached, arena, &dead, error));
    out->items = reached.items;
    for (size_t i = 0; i < reached.count; i++) {
        uint64_t by_position;
        TRY(count_position_deletes(candidates->spec.io, &reached.items[i].task, &by_position,
                                   error));
        if (row_ranges_size(dead[i]) > by_position)
            out->items[out->count++] = (FileMatch){reached.items[i].task, dead[i]};
    }
    return ICEPIN_OK;
}

static icepin_status search_files(const Candidates *candidates, Arena *arena, Matches *out,
                                  icepin_error *error) {
    const Interner *paths = candidates->search->paths;
    const FilePlan *plan = &candidates->plan;
    size_t number;
    TRY(ARENA_NEW(arena, out->items, paths->count, error));
    for (size_t i = 0; i < plan->count; i++) {
        const char *path = plan->tasks[i].file->path;
        if (!interner_find(paths, slice_of(path), &number))
            continue;
        if (out->items[number].task.file)
            return matches_refuse_repeat(path, error);
        out->items[number].task = plan->tasks[i];
    }
    for (size_t i = 0; i < paths->count; i++)
        if (out->items[i].task.file)
            out->items[out->count++] = out->items[i];
    return ICEPIN_OK;
}

typedef struct RowCountCheck {
    const ScanSpec *spec;
    const FileMatch *matches;
} RowCountCheck;

/* An index can give positions without opening the file, and a change takes the manifest's word for
 * how many rows there are. If either were wrong, other rows would be lost for good. */
static icepin_status check_file(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const RowCountCheck *checker = state;
    const Task *task = &checker->matches[item].task;
    SCOPED(arena_free) Arena arena = {&checker->spec->io.context->allocator};
    SCOPED(source_close) Source source = {0};
    AdapterRules rules;
    uint64_t count;
    TRY(task_open(checker->spec, task, &arena, &source, &rules, error));
    TRY(error_in(source.format->count_rows(&source, &count, error), source.location, error));
    return source_check_recorded_rows(task->file, count, error);
}

icepin_status candidates_search(const Candidates *candidates, Arena *arena, Matches *out,
                                icepin_error *error) {
    const ScanSpec *spec = &candidates->spec;
    *out = (Matches){0};
    if (candidates->search->sought == SOUGHT_FILES)
        return search_files(candidates, arena, out, error); /* Their copying counts the rows. */
    TRY((candidates->search->sought == SOUGHT_DEAD ? search_dead : search_rows)(candidates, arena,
                                                                                out, error));
    return pool_for_each(tasks_pool(spec, candidates->plan.tasks, candidates->plan.count),
                         out->count, check_file, &(RowCountCheck){spec, out->items}, error);
}
