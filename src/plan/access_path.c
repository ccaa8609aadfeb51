#include "plan/access_path.h"

#include <math.h>

#include "iceberg/delete_history.h"
#include "index/read/hits.h"
#include "plan/blocks.h"
#include "plan/bundle_scan.h"
#include "plan/entry_filter.h"
#include "plan/fit.h"

/* Once the hits outnumber a file's pages, fetching them decompresses as much as a scan does, and
 * the index saves only the filter's columns. These shares of the rows keep its cost below that. */
enum { FETCHED_SHARE = 64, COVERED_SHARE = 16 };

/* A filter on text costs far more than decompressing it. */
enum { TEXT_SHARE = 4 };
/* So few cost next to nothing, however small the table. */
enum { FEW_HITS = 1024, FEW_ENTRIES = 64 << 10 };
/* A list of keys is expected to find a few rows for each, and to read a page or two for each. */
enum { HITS_PER_KEY = 4, MOST_FOR_KEYS = 256 << 10, ENTRIES_PER_KEY = 1024 };
/* What the values of a covered query may take in the leaves. They are held in memory. */
enum { MOST_COVERED_BYTES = 128 << 20 };
/* A hit takes 64 bytes while it is sorted. */
enum { MOST_HELD_HITS = 512 << 10 };

/* If a file was replaced between the builds of two indexes, their positions do not go together. */
bool views_saw_same_file(const IndexView *a, const IndexView *b, size_t task) {
    Fingerprint one = index_view_fingerprint(a, task), other = index_view_fingerprint(b, task);
    return one.size == 0 || other.size == 0 ||
           (one.size == other.size && one.version == other.version);
}

bool access_path_covers(const AccessPath *path, size_t task) {
    for (size_t i = 0; i < path->scan_count; i++)
        if (!index_view_part_of(path->scans[i].view, task) ||
            !views_saw_same_file(path->scans->view, path->scans[i].view, task))
            return false;
    return true;
}

size_t access_path_next_uncovered(const AccessPath *path, size_t task, size_t task_count) {
    const IndexView *view = path->scans->view;
    size_t place = 0;
    if (path->scan_count > 1) {
        while (task < task_count && access_path_covers(path, task))
            task++;
        return task;
    }
    BISECT(place, view->uncovered_count, middle, view->uncovered[middle] < task);
    return place < view->uncovered_count ? view->uncovered[place] : task_count;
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
    for (size_t i = 0; i < delete_list_series_count(deletes); i++) {
        const ContentFile *file = delete_list_sample(deletes, i);
        for (size_t j = 0; file && j < file->equality_id_count; j++) {
            Column column;
            if (!field_find_id(schema, file->equality_ids[j], NULL))
                continue;
            TRY(column_with_id(schema, file->equality_ids[j], arena, &column, error));
            if (index_view_serves(view, &column))
                put_once(columns, &column);
        }
    }
    return ICEPIN_OK;
}

/* The query's columns, and those of equality deletes that the index has. */
static icepin_status choose_carried(AccessPath *path, Columns read, const FilePlan *plan,
                                    Arena *arena, Columns *out, icepin_error *error) {
    const IndexView *view = path->scans->view;
    SCOPED(buffer_free) Buffer columns = {.allocator = arena->allocator};
    for (size_t i = 0; i < read.count; i++)
        put_once(&columns, &read.items[i]);
    for (DeleteReach reach = DELETES_PARTITION_EQUALITY;
         !view->is_exact && plan->tally.equality_delete_files > 0 &&
         reach <= DELETES_GLOBAL_EQUALITY;
         reach++)
        for (size_t i = 0; i < plan->count; i++)
            if (i == 0 || plan->tasks[i].deletes.lists[reach].files !=
                              plan->tasks[i - 1].deletes.lists[reach].files)
                TRY(put_deleted_by(view, plan->tasks[i].deletes.lists[reach], arena, &columns,
                                   error));
    TRY(BUFFER_KEEP(&columns, arena, out->items, out->count, error));
    return columns_schema(*out, arena, &path->schema, error);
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

/* It reads nothing, so a file is taken to be covered unless it is newer than the index. With all of
 * a key's columns, an index is taken to find one row, and with none, all. Each column that is
 * compared or fetched, and the check for later deletes, counts as one more entry. */
void access_path_guess(AccessPath *path, const ScanSpec *spec, Columns keys, const FilePlan *plan) {
    const IndexView *view = path->scans->view;
    size_t matched = index_count_matched(view, keys), fetched = 0;
    uint64_t rows = 0;
    for (const Task *task = plan->tasks; task < plan->tasks + plan->count; task++) {
        bool covers =
            view->freshest && task->file->sequence_number <= view->freshest->sequence_number;
        *(covers ? &rows : &path->uncovered_rows) += (uint64_t)task->file->record_count;
        path->uncovered_files += !covers;
    }
    for (size_t i = 0; i < spec->columns.count; i++)
        fetched += !serves_all(view, (Columns){&spec->columns.items[i], 1});
    double found = pow((double)rows, 1 - (double)MIN(matched, keys.count) / (double)keys.count);
    path->estimate = (uint64_t)found * index_cost_of(view, 0, PREDICATE_IN) +
                     view->shape.order.count + fetched +
                     !index_view_is_source(view, view->freshest);
    path->is_covering = fetched == 0 && serves_all(view, keys);
    path->is_probed = index_can_probe(view, keys);
}

static void set_limits(AccessPath *path, const FilePlan *plan, uint64_t keys) {
    const IndexView *view = path->scans->view;
    uint64_t rows = view->covered_rows;
    for (size_t i = access_path_next_uncovered(path, 0, plan->count); i < plan->count;
         i = access_path_next_uncovered(path, i + 1, plan->count)) {
        uint64_t count = (uint64_t)plan->tasks[i].file->record_count;
        rows -= index_view_part_of(view, i) ? count : 0;
        path->uncovered_rows += count;
        path->uncovered_files++;
    }
    path->most_hits = MAX(rows / (path->has_bundles ? TEXT_SHARE : FETCHED_SHARE), FEW_HITS) +
                      MIN(HITS_PER_KEY * keys, MOST_FOR_KEYS);
    if (path->is_covering) {
        uint64_t affordable = MOST_COVERED_BYTES / entry_bytes(path->scans->view);
        path->most_hits =
            MAX(path->most_hits,
                MIN(MAX(rows / COVERED_SHARE, MIN(rows / 2, FEW_ENTRIES)), affordable));
    }
    path->most_estimate =
        path->most_hits + FEW_ENTRIES + (keys <= path->most_hits ? keys * ENTRIES_PER_KEY : 0);
    /* Common terms may well be rare together, which only a search tells. */
    if (path->has_bundles)
        path->most_estimate = UINT64_MAX;
}

/* What the parts that are done have left of a limit. */
static uint64_t left_of(uint64_t limit, uint64_t used) {
    return limit - MIN(used, limit);
}

typedef struct PartEstimates {
    const AccessPath *path;
    const IndexScan *scan;
    const Filter *filter;
    const KeySet *keys;
    Columns carried;
    Arena *arenas; /* For each part. */
    atomic_uint_fast64_t estimate;
} PartEstimates;

static icepin_status plan_part(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    PartEstimates *planner = state;
    const PartView *part = &planner->scan->view->parts[item];
    LeafScan *leaves = &planner->scan->parts[item];
    if (part->task_count == 0)
        return ICEPIN_OK;
    if (part->files.shape->bundle) {
        uint64_t rows;
        TRY(bundle_scan_estimate(planner->path, planner->scan, part, &rows, error));
        planner->estimate += rows;
        return ICEPIN_OK;
    }
    TRY(leaf_scan_plan(&part->files, planner->filter, planner->keys, planner->carried,
                       left_of(planner->path->most_estimate, planner->estimate),
                       &planner->arenas[item], leaves, error));
    planner->estimate += leaves->estimate;
    return ICEPIN_OK;
}

static icepin_status plan_scan(AccessPath *path, IndexScan *scan, const Filter *filter,
                               const KeySet *keys, Columns carried, Arena *arena,
                               icepin_error *error) {
    size_t count = scan->view->part_count;
    PartEstimates planner = {path, scan, filter, keys, carried, .estimate = path->estimate};
    TRY(ARENA_NEW(arena, scan->parts, count, error));
    TRY(ARENA_NEW(arena, planner.arenas, count, error));
    for (size_t i = 0; i < count; i++)
        planner.arenas[i].allocator = arena->allocator;
    icepin_status status = index_view_for_each_part(scan->view, plan_part, &planner, error);
    for (size_t i = 0; i < count; i++)
        arena_adopt(arena, &planner.arenas[i]);
    path->estimate = planner.estimate;
    return status;
}

/* Reading a row's key from its data file takes a page, and often a dictionary of megabytes. So a
 * small search brings the filter's columns from the leaves, if checksums vouch for those. */
static icepin_status carry_filtered(AccessPath *path, const ScanSpec *spec, Columns filtered,
                                    const FilePlan *plan, Arena *arena, icepin_error *error) {
    const IndexScan *scan = path->scans;
    Columns carried;
    bool is_sealed = true;
    for (size_t i = 0; i < scan->view->part_count; i++)
        is_sealed = is_sealed && scan->view->parts[i].part->is_sealed;
    if (spec->keys)
        TRY(columns_join(filtered, spec->keys->columns, arena, &filtered, error));
    TRY(columns_join(filtered, spec->ranked_by, arena, &filtered, error));
    if (!is_sealed || !serves_all(scan->view, filtered))
        return ICEPIN_OK;
    TRY(choose_carried(path, filtered, plan, arena, &carried, error));
    /* A leaf has one NaN for all, and a row must keep its own. */
    for (size_t i = 0; i < carried.count; i++)
        if (type_class(carried.items[i].field.type) == CLASS_REAL)
            return ICEPIN_OK;
    for (LeafScan *part = scan->parts; part < scan->parts + scan->view->part_count; part++)
        if (part->index)
            TRY(leaf_scan_carry(part, carried, arena, error));
    path->has_values = true;
    return ICEPIN_OK;
}

/* For an index that was insisted on. A multivalued one that does not fit may have no entry for a
 * row that passes. */
static icepin_status check_fit(const AccessPath *path, const Filter *on_entries,
                               icepin_error *error) {
    const IndexView *view = path->scans->view;
    const IndexShape *shape = &view->shape;
    bool fits = !shape->type->is_multivalued || index_fits(view, path->filter, &path->scans->node);
    if (shape->bundle && !fits)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s", bundle_scan_misfit(shape).text);
    if (!shape->bundle && (!fits || on_entries->root.kind == FILTER_TRUE))
        return FAIL(
            error, ICEPIN_INVALID_ARGUMENT,
            "the filter sets no limit on '%s', which its key starts with, nor on its other columns",
            shape->keys.items->field.name);
    return ICEPIN_OK;
}

icepin_status access_path_plan(AccessPath *path, const ScanSpec *spec, const FilePlan *plan,
                               bool insisted, Arena *arena, IndexView **culprit,
                               icepin_error *error) {
    Columns read, carried = {0};
    Filter *filters;
    uint64_t keys = 0;
    *culprit = path->scans->view;
    path->hits.allocator = arena->allocator;
    path->filter = &spec->filter;
    TRY(spec_all_columns(spec, arena, &read, error));
    path->has_values = path->is_covering = path->scan_count == 1 && serves_all(*culprit, read);
    if (path->is_covering)
        TRY(choose_carried(path, read, plan, arena, &carried, error));
    TRY(ARENA_NEW(arena, filters, path->scan_count, error));
    for (size_t i = 0; i < path->scan_count; i++) {
        path->has_bundles = path->has_bundles || path->scans[i].view->shape.bundle;
        if (path->scans[i].view->shape.bundle)
            continue;
        TRY(entry_filter_make(path->scans[i].view, &spec->filter, &path->scans[i].node, arena,
                              &filters[i], error));
        keys += count_keys(&filters[i].root);
    }
    TRY(check_fit(path, filters, error));
    set_limits(path, plan, keys);
    path->most_held = MAX(path->is_covering ? path->most_hits : 0, MOST_HELD_HITS);
    if (insisted)
        path->most_hits = path->most_estimate = UINT64_MAX;
    for (IndexScan *scan = path->scans; scan < path->scans + path->scan_count; scan++) {
        const KeySet *set =
            spec->keys && serves_all(scan->view, spec->keys->columns) ? spec->keys : NULL;
        *culprit = scan->view;
        TRY(plan_scan(path, scan, &filters[scan - path->scans], set, carried, arena, error));
    }
    if (path->is_covering || path->scan_count > 1 || path->has_bundles ||
        path->estimate > FEW_ENTRIES)
        return ICEPIN_OK;
    return carry_filtered(path, spec, (Columns){read.items, spec->filter.column_count}, plan, arena,
                          error);
}

/* Puts the values that were found into the order of the hits. */
static icepin_status order_values(AccessPath *path, const Vector *found, Buffer *scratch,
                                  icepin_error *error) {
    Hits hits = hits_in(&path->hits);
    TRY(buffer_resize(scratch, hits.count * sizeof(uint32_t), error));
    uint32_t *picks = BUFFER_ITEMS(scratch, uint32_t);
    for (size_t i = 0; i < hits.count; i++) {
        if (i > 0 && hits.items[i].row == hits.items[i - 1].row)
            return FAIL(error, ICEPIN_CORRUPT, "it has two entries for one row");
        picks[i] = hits.items[i].values;
    }
    TRY(vector_bind(&path->values, &path->schema, scratch->allocator, error));
    return vector_append_rows(&path->values, found, picks, hits.count, error);
}

typedef struct PartSearches {
    AccessPath *path;
    const IndexScan *scan;
    Vector *found;         /* NULL unless the path has values. */
    pthread_mutex_t mutex; /* For those two. */
    atomic_uint_fast64_t hit_count;
    atomic_bool is_whole;
} PartSearches;

/* Moves a part's hits and their values to the path. */
static icepin_status keep_hits(PartSearches *runner, Buffer *hits, Vector *values,
                               icepin_error *error) {
    AccessPath *path = runner->path;
    Vector *found = runner->found;
    if (path->hits.size == 0) {
        buffer_swap(&path->hits, hits);
        if (found)
            vector_swap(found, values);
        return ICEPIN_OK;
    }
    for (size_t i = 0; found && i < BUFFER_COUNT(hits, Hit); i++)
        BUFFER_ITEMS(hits, Hit)[i].values += (uint32_t)found->length;
    TRY(buffer_append(&path->hits, hits->data, hits->size, error));
    return found ? vector_append_range(found, values, 0, values->length, error) : ICEPIN_OK;
}

static icepin_status run_part(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    PartSearches *runner = state;
    const LeafScan *scan = &runner->scan->parts[item];
    if (!scan->index || !runner->is_whole)
        return ICEPIN_OK;
    const AccessPath *path = runner->path;
    SCOPED(arena_free) Arena arena = {.allocator = &scan->spec.io.context->allocator};
    SCOPED(buffer_free) Buffer hits = {.allocator = arena.allocator};
    SCOPED(vector_free) Vector values = {0};
    bool is_whole;
    if (runner->found)
        TRY(vector_bind(&values, &path->schema, arena.allocator, error));
    uint64_t most = MIN(path->most_hits, path->most_held);
    TRY(leaf_scan_run(scan, left_of(most, runner->hit_count), &arena, &hits,
                      runner->found ? &values : NULL, &is_whole, error));
    part_view_resolve(&runner->scan->view->parts[item], &hits, 0);
    runner->hit_count += BUFFER_COUNT(&hits, Hit);
    if (!is_whole || runner->hit_count > most)
        runner->is_whole = false;
    LOCK_SCOPE(&runner->mutex);
    return keep_hits(runner, &hits, &values, error);
}

static icepin_status run_scan(AccessPath *path, const IndexScan *scan, Vector *found,
                              bool *is_whole, icepin_error *error) {
    PartSearches runner = {path, scan, found, PTHREAD_MUTEX_INITIALIZER, hits_in(&path->hits).count,
                           true};
    TRY(index_view_for_each_part(scan->view, run_part, &runner, error));
    *is_whole = runner.is_whole;
    return ICEPIN_OK;
}

icepin_status access_path_run(AccessPath *path, Arena *arena, bool *is_whole, IndexView **culprit,
                              icepin_error *error) {
    SCOPED(buffer_free) Buffer scratch = {.allocator = arena->allocator};
    SCOPED(vector_free) Vector found = {0};
    *culprit = path->scans->view;
    *is_whole = path->estimate <= path->most_estimate;
    if (!*is_whole)
        return ICEPIN_OK;
    if (path->has_values)
        TRY(vector_bind(&found, &path->schema, arena->allocator, error));
    for (const IndexScan *scan = path->scans; *is_whole && scan < path->scans + path->scan_count;
         scan++) {
        *culprit = scan->view;
        TRY(run_scan(path, scan, path->has_values ? &found : NULL, is_whole, error));
    }
    if (!*is_whole && path->most_hits > path->most_held)
        TRY(blocks_find(path, is_whole, culprit, error));
    if (*is_whole && path->has_bundles)
        TRY(bundle_scans_run(path, is_whole, culprit, error));
    if (*is_whole)
        TRY(hits_sort(&path->hits, &scratch, error));
    if (*is_whole && path->scans->view->shape.is_multivalued && !path->has_bundles)
        hits_drop_repeats(&path->hits);
    if (*is_whole && path->has_values)
        TRY(order_values(path, &found, &scratch, error));
    return ICEPIN_OK;
}

uint64_t access_path_count_rows(const AccessPath *path) {
    Hits hits = hits_in(&path->hits);
    uint64_t count = hits.count;
    for (size_t i = 0; i < hits.count; i++)
        count += hits.items[i].key;
    return count;
}

void access_path_free(AccessPath *path) {
    buffer_free(&path->hits);
    vector_free(&path->values);
}
