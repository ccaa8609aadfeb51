#include "plan/path.h"

#include "expr/derive.h"
#include "plan/hits.h"
#include "scan/equality_deletes.h"

/* Once the hits outnumber a file's pages, fetching them decompresses as much as a scan does, and
 * the index saves only the filter's columns. These shares of the rows keep its own cost below that.
 */
enum { FETCHED_SHARE = 64, COVERED_SHARE = 16 };
/* So few cost next to nothing, however small the table. */
enum { FEW_HITS = 1024, FEW_ENTRIES = 64 << 10 };
/* A list of keys is expected to find a few rows for each, and to read a page or two for each. */
enum { HITS_PER_KEY = 4, MOST_FOR_KEYS = 256 << 10, ENTRIES_PER_KEY = 1024 };
/* What the values of a covered query may take in the leaves. They are held in memory. */
enum { MOST_COVERED_BYTES = 128 << 20 };

/* If a file was replaced between the builds of two indexes, their positions do not go together. */
bool views_saw_same_file(const IndexView *a, const IndexView *b, size_t task) {
    Fingerprint one = index_view_fingerprint(a, task), other = index_view_fingerprint(b, task);
    return one.size == 0 || other.size == 0 ||
           (one.size == other.size && one.version == other.version);
}

bool route_covers(const Route *route, size_t task) {
    for (size_t i = 0; i < route->leg_count; i++)
        if (!index_view_part_of(route->legs[i].view, task) ||
            !views_saw_same_file(route->legs->view, route->legs[i].view, task))
            return false;
    return true;
}

static bool serves_all(const IndexView *view, Columns columns) {
    for (size_t i = 0; i < columns.count; i++)
        if (columns.items[i].schema && !index_view_serves(view, &columns.items[i]))
            return false;
    return true;
}

static void put_once(Buffer *columns, const Column *column) {
    Columns listed = {BUFFER_ITEMS(columns, Column), BUFFER_COUNT(columns, Column)};
    if (column->schema && columns_find(listed, column) == listed.count)
        buffer_put(columns, column, sizeof *column);
}

static icepin_status put_deleted_by(const IndexView *view, DeleteList deletes, Arena *arena,
                                    Buffer *columns, icepin_error *error) {
    const Field *schema = view->table->schema;
    for (size_t i = 0; i < deletes.count; i++) {
        for (size_t j = 0; j < deletes.files[i]->equality_id_count; j++) {
            Column column;
            if (!field_find_id(schema, deletes.files[i]->equality_ids[j], NULL))
                continue;
            TRY(column_with_id(schema, deletes.files[i]->equality_ids[j], arena, &column, error));
            if (index_view_serves(view, &column))
                put_once(columns, &column);
        }
    }
    return ICEPIN_OK;
}

/* The query's columns, and those of equality deletes that the index has. */
static icepin_status choose_carried(Route *route, Columns read, const FilePlan *plan, Arena *arena,
                                    Columns *out, icepin_error *error) {
    const IndexView *view = route->legs->view;
    Buffer columns = {.allocator = arena->allocator};
    icepin_status status;
    for (size_t i = 0; i < read.count; i++)
        put_once(&columns, &read.items[i]);
    for (DeleteReach reach = DELETES_PARTITION_EQUALITY;
         !view->is_exact && reach <= DELETES_GLOBAL_EQUALITY; reach++)
        for (size_t i = 0; i < plan->count; i++)
            if (i == 0 || plan->tasks[i].deletes.lists[reach].files !=
                              plan->tasks[i - 1].deletes.lists[reach].files)
                TRY_OR_DONE(put_deleted_by(view, plan->tasks[i].deletes.lists[reach], arena,
                                           &columns, error));
    TRY_OR_DONE(buffer_status(&columns, error));
    out->count = BUFFER_COUNT(&columns, Column);
    TRY_OR_DONE(ARENA_COPY(arena, out->items, columns.data, out->count, error));
    status = columns_schema(*out, arena, &route->schema, error);
done:
    buffer_free(&columns);
    return status;
}

/* About how many single keys a filter asks for. */
static uint64_t count_keys(const FilterNode *node) {
    uint64_t count = node->kind == FILTER_PREDICATE && node->predicate.op == PREDICATE_IN
                         ? node->predicate.value_count
                         : 0;
    for (size_t i = 0; i < node->operand_count; i++)
        count = node->kind == FILTER_OR ? count + count_keys(&node->operands[i])
                                        : MAX(count, count_keys(&node->operands[i]));
    return count;
}

/* What an entry takes in the leaves, about. */
static uint64_t entry_bytes(const IndexView *view) {
    for (size_t i = 0; i < view->part_count; i++) {
        const Tracking *tracking = view->parts[i].files.tracking;
        if (tracking->leaf_count > 0)
            return tracking->leaves->size / tracking->leaves->entry_count + 1;
    }
    return 1;
}

static void set_limits(Route *route, const FilePlan *plan, uint64_t keys) {
    uint64_t rows = 0;
    for (size_t i = 0; i < plan->count; i++) {
        bool covers = route_covers(route, i);
        *(covers ? &rows : &route->uncovered_rows) += (uint64_t)plan->tasks[i].file->record_count;
        route->uncovered_files += !covers;
    }
    route->most_hits =
        MAX(rows / FETCHED_SHARE, FEW_HITS) + MIN(HITS_PER_KEY * keys, MOST_FOR_KEYS);
    if (route->is_covering) {
        uint64_t affordable = MOST_COVERED_BYTES / entry_bytes(route->legs->view);
        route->most_hits =
            MAX(route->most_hits,
                MIN(MAX(rows / COVERED_SHARE, MIN(rows / 2, FEW_ENTRIES)), affordable));
    }
    route->most_estimate =
        route->most_hits + FEW_ENTRIES + (keys <= route->most_hits ? keys * ENTRIES_PER_KEY : 0);
}

static icepin_status restrict_filter(const Leg *leg, const ScanSpec *spec, Arena *arena,
                                     Filter *out, icepin_error *error) {
    bool *kept;
    TRY(ARENA_NEW(arena, kept, spec->filter.column_count, error));
    for (size_t i = 0; i < spec->filter.column_count; i++) {
        Column column = spec_filter_column(spec, i);
        kept[i] = index_view_serves(leg->view, &column);
    }
    return filter_restrict(&spec->filter, &leg->node, kept, arena, out, error);
}

/* The parts of a remote index are read side by side, and those of a local one in turn. */
static icepin_status for_each_part(const IndexView *view, PoolBody body, void *state,
                                   icepin_error *error) {
    icepin_context *context = view->table->context;
    size_t workers = storage_is_remote(context, view->ref.location) ? view->part_count : 1;
    return pool_for_each_among(&context->waiters, workers, view->part_count, body, state, error);
}

/* What the parts that are done have left of a limit. */
static uint64_t left_of(uint64_t limit, uint64_t used) {
    return limit - MIN(used, limit);
}

typedef struct LegPlanner {
    const Route *route;
    const Leg *leg;
    const Filter *filter;
    const KeySet *keys;
    Columns carried;
    Arena *arenas; /* For each part. */
    atomic_uint_fast64_t estimate;
} LegPlanner;

static icepin_status plan_part(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    LegPlanner *planner = state;
    const PartView *part = &planner->leg->view->parts[item];
    LeafScan *scan = &planner->leg->scans[item];
    if (part->task_count == 0)
        return ICEPIN_OK;
    TRY(leaf_scan_plan(&part->files, planner->filter, planner->keys, planner->carried,
                       left_of(planner->route->most_estimate, planner->estimate),
                       &planner->arenas[item], scan, error));
    planner->estimate += scan->estimate;
    return ICEPIN_OK;
}

static icepin_status plan_leg(Route *route, Leg *leg, const Filter *filter, const KeySet *keys,
                              Columns carried, Arena *arena, icepin_error *error) {
    size_t count = leg->view->part_count;
    LegPlanner planner = {route, leg, filter, keys, carried, .estimate = route->estimate};
    TRY(ARENA_NEW(arena, leg->scans, count, error));
    TRY(ARENA_NEW(arena, planner.arenas, count, error));
    for (size_t i = 0; i < count; i++)
        planner.arenas[i].allocator = arena->allocator;
    icepin_status status = for_each_part(leg->view, plan_part, &planner, error);
    for (size_t i = 0; i < count; i++)
        arena_adopt(arena, &planner.arenas[i]);
    route->estimate = planner.estimate;
    return status;
}

icepin_status route_plan(Route *route, const ScanSpec *spec, const FilePlan *plan, bool insisted,
                         Arena *arena, IndexView **culprit, icepin_error *error) {
    Columns read, carried = {0};
    Filter *filters;
    uint64_t keys = 0;
    *culprit = route->legs->view;
    route->hits.allocator = arena->allocator;
    TRY(spec_all_columns(spec, arena, &read, error));
    route->is_covering = route->leg_count == 1 && serves_all(*culprit, read);
    if (route->is_covering)
        TRY(choose_carried(route, read, plan, arena, &carried, error));
    TRY(ARENA_NEW(arena, filters, route->leg_count, error));
    for (size_t i = 0; i < route->leg_count; i++) {
        TRY(restrict_filter(&route->legs[i], spec, arena, &filters[i], error));
        keys += count_keys(&filters[i].root);
    }
    if (filters->root.kind == FILTER_TRUE)
        return FAIL(
            error, ICEPIN_INVALID_ARGUMENT,
            "the filter sets no limit on '%s', which its key starts with, nor on its other columns",
            route->legs->view->shape.keys.items->field.name);
    set_limits(route, plan, keys);
    if (insisted)
        route->most_hits = route->most_estimate = UINT64_MAX;
    for (Leg *leg = route->legs; leg < route->legs + route->leg_count; leg++) {
        const KeySet *set =
            spec->keys && serves_all(leg->view, spec->keys->columns) ? spec->keys : NULL;
        *culprit = leg->view;
        TRY(plan_leg(route, leg, &filters[leg - route->legs], set, carried, arena, error));
    }
    return ICEPIN_OK;
}

/* Puts the values that were found into the order of the hits. */
static icepin_status order_values(Route *route, const Vector *found, Buffer *scratch,
                                  icepin_error *error) {
    Hits hits = hits_in(&route->hits);
    TRY(buffer_resize(scratch, hits.count * sizeof(uint32_t), error));
    uint32_t *picks = BUFFER_ITEMS(scratch, uint32_t);
    for (size_t i = 0; i < hits.count; i++) {
        if (i > 0 && hits.items[i].word == hits.items[i - 1].word)
            return FAIL(error, ICEPIN_CORRUPT, "it has two entries for one row");
        picks[i] = (uint32_t)hits.items[i].row;
    }
    TRY(vector_bind(&route->values, &route->schema, scratch->allocator, error));
    return vector_append_rows(&route->values, found, picks, hits.count, error);
}

typedef struct LegRunner {
    Route *route;
    const Leg *leg;
    Vector *found;         /* NULL unless the route is covering. */
    pthread_mutex_t mutex; /* For those two. */
    atomic_uint_fast64_t hit_count;
    atomic_bool is_whole;
} LegRunner;

/* Moves a part's hits and their values to the route. */
static icepin_status keep_hits(LegRunner *runner, Buffer *hits, Vector *values,
                               icepin_error *error) {
    Route *route = runner->route;
    Vector *found = runner->found;
    if (route->hits.size == 0) {
        buffer_swap(&route->hits, hits);
        if (found)
            vector_swap(found, values);
        return ICEPIN_OK;
    }
    for (size_t i = 0; found && i < BUFFER_COUNT(hits, Entry); i++)
        BUFFER_ITEMS(hits, Entry)[i].row += found->length;
    TRY(buffer_append(&route->hits, hits->data, hits->size, error));
    return found ? vector_append_range(found, values, 0, values->length, error) : ICEPIN_OK;
}

static icepin_status run_part(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    LegRunner *runner = state;
    const LeafScan *scan = &runner->leg->scans[item];
    if (!scan->index || !runner->is_whole)
        return ICEPIN_OK;
    const Route *route = runner->route;
    Arena arena = {.allocator = &scan->spec.io.context->allocator};
    Buffer hits = {.allocator = arena.allocator};
    Vector values = {0};
    bool is_whole;
    icepin_status status;
    if (runner->found)
        TRY_OR_DONE(vector_bind(&values, &route->schema, arena.allocator, error));
    TRY_OR_DONE(leaf_scan_run(scan, left_of(route->most_hits, runner->hit_count), &arena, &hits,
                              runner->found ? &values : NULL, &is_whole, error));
    part_view_resolve(&runner->leg->view->parts[item], &hits, 0);
    runner->hit_count += BUFFER_COUNT(&hits, Entry);
    if (!is_whole || runner->hit_count > route->most_hits)
        runner->is_whole = false;
    pthread_mutex_lock(&runner->mutex);
    status = keep_hits(runner, &hits, &values, error);
    pthread_mutex_unlock(&runner->mutex);
done:
    vector_free(&values);
    buffer_free(&hits);
    arena_free(&arena);
    return status;
}

static icepin_status run_leg(Route *route, const Leg *leg, Vector *found, bool *is_whole,
                             icepin_error *error) {
    LegRunner runner = {route, leg, found, PTHREAD_MUTEX_INITIALIZER, hits_in(&route->hits).count,
                        true};
    TRY(for_each_part(leg->view, run_part, &runner, error));
    *is_whole = runner.is_whole;
    return ICEPIN_OK;
}

icepin_status route_run(Route *route, Arena *arena, bool *is_whole, IndexView **culprit,
                        icepin_error *error) {
    Buffer scratch = {.allocator = arena->allocator};
    Vector found = {0};
    icepin_status status = ICEPIN_OK;
    *culprit = route->legs->view;
    *is_whole = route->estimate <= route->most_estimate;
    if (*is_whole && route->is_covering)
        TRY_OR_DONE(vector_bind(&found, &route->schema, arena->allocator, error));
    for (const Leg *leg = route->legs; *is_whole && leg < route->legs + route->leg_count; leg++) {
        *culprit = leg->view;
        TRY_OR_DONE(run_leg(route, leg, route->is_covering ? &found : NULL, is_whole, error));
    }
    if (*is_whole)
        TRY_OR_DONE(hits_sort(&route->hits, &scratch, error));
    if (*is_whole && route->is_covering)
        status = order_values(route, &found, &scratch, error);
done:
    vector_free(&found);
    buffer_free(&scratch);
    return status;
}

void route_free(Route *route) {
    buffer_free(&route->hits);
    vector_free(&route->values);
}
