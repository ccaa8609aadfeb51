#include "lookup/key_search.h"

#include "index/read/probe.h"
#include "plan/access_path.h"
#include "plan/false_stats.h"
#include "scan/pack.h"
#include "scan/split_reader.h"

typedef struct Worker {
    SplitReader reader;
    Vector batch;
    Vector rows;
} Worker;

typedef struct Searcher {
    const KeySearch *search;
    Arena arena;
    KeySet keys;
    ScanSpec spec; /* Of the lookup's columns and then _key. */
    Field schema;
    FilePlan plan;
    AccessPath path;
    Splits splits;
    Worker *workers;
    atomic_uint_fast64_t row_count; /* With those that the lookup had before. */
} Searcher;

static icepin_status make_spec(Searcher *searcher, icepin_error *error) {
    const KeySearch *search = searcher->search;
    Arena *arena = &searcher->arena;
    TRY(key_set_make(search->key_columns, search->keys, search->key_count, arena, &searcher->keys,
                     error));
    searcher->spec = *search->spec;
    searcher->spec.keys = &searcher->keys;
    searcher->spec.filter = searcher->keys.filter;
    TRY(false_stats_mark(search->false_stats, &searcher->spec.filter, arena, error));
    TRY(columns_join(search->spec->columns, (Columns){&key_number_column, 1}, arena,
                     &searcher->spec.columns, error));
    return columns_schema(searcher->spec.columns, arena, &searcher->schema, error);
}

static bool may_hold_keys(const Searcher *searcher, const ContentFile *file, ColumnStats *stats) {
    const Filter *filter = &searcher->spec.filter;
    for (size_t i = 0; i < filter->column_count; i++) {
        Column column = spec_filter_column(&searcher->spec, i);
        size_t place = columns_find(searcher->search->key_columns, &column);
        stats[i] = place < file->stats_count
                       ? plan_column_stats(file, &column.field, file->stats[place])
                       : UNKNOWN_STATS;
    }
    return filter_match_stats(filter, stats) != VERDICT_NONE;
}

static icepin_status narrow(Searcher *searcher, const bool *wanted, icepin_error *error) {
    AccessPath *path = &searcher->path;
    IndexView *culprit;
    size_t uncovered;
    bool is_whole;
    TRY(ARENA_NEW(&searcher->arena, path->scans, 1, error));
    path->scans[path->scan_count++] =
        (IndexScan){searcher->search->view, searcher->spec.filter.root};
    TRY(access_path_plan(path, &searcher->spec, &searcher->plan, true, &searcher->arena, &culprit,
                         error));
    TRY(access_path_run(path, &searcher->arena, &is_whole, &culprit, error));
    return access_path_apply(path, NULL, wanted, &searcher->arena, &searcher->plan, &uncovered,
                             &culprit, error);
}

static icepin_status list_tasks(Searcher *searcher, icepin_error *error) {
    const KeySearch *search = searcher->search;
    FilePlan *plan = &searcher->plan;
    ColumnStats *stats;
    bool *wanted, any_is_covered = false;
    *plan = *search->plan;
    TRY(ARENA_NEW(&searcher->arena, stats, searcher->spec.filter.column_count, error));
    TRY(ARENA_NEW(&searcher->arena, wanted, plan->count, error));
    for (size_t i = 0; i < plan->count; i++) {
        wanted[i] = search->wanted[i] && may_hold_keys(searcher, plan->tasks[i].file, stats);
        any_is_covered = any_is_covered || (wanted[i] && index_view_part_of(search->view, i));
    }
    icepin_error failure;
    if (any_is_covered && narrow(searcher, wanted, &failure) == ICEPIN_OK)
        return ICEPIN_OK;
    if (any_is_covered)
        TRY(index_give_up(search->view, search->hint, &failure, error));
    plan->count = 0;
    TRY(ARENA_NEW(&searcher->arena, plan->tasks, search->plan->count, error));
    for (size_t i = 0; i < search->plan->count; i++)
        if (wanted[i])
            plan->tasks[plan->count++] = search->plan->tasks[i];
    return ICEPIN_OK;
}

static icepin_status search_split(void *state, size_t item, size_t worker_number,
                                  icepin_error *error) {
    Searcher *searcher = state;
    Worker *worker = &searcher->workers[worker_number];
    if (!worker->rows.field) {
        TRY(vector_bind(&worker->batch, &searcher->schema, searcher->arena.allocator, error));
        TRY(vector_bind(&worker->rows, &searcher->schema, searcher->arena.allocator, error));
    }
    TRY(split_reader_start(&worker->reader, &searcher->spec, &searcher->splits.items[item], error));
    while (!split_reader_is_done(&worker->reader)) {
        TRY(split_reader_read(&worker->reader, &worker->batch, error));
        uint64_t before = atomic_fetch_add(&searcher->row_count, worker->batch.length);
        TRY(hits_check_count(before + worker->batch.length, searcher->search->limits.rows, error));
        TRY(vector_append_range(&worker->rows, &worker->batch, 0, worker->batch.length, error));
    }
    return ICEPIN_OK;
}

static icepin_status search_all(Searcher *searcher, icepin_error *error) {
    Pool *pool = &searcher->search->spec->io.context->pool;
    Splits groups;
    TRY(make_spec(searcher, error));
    TRY(list_tasks(searcher, error));
    TRY(splits_plan(&searcher->spec, searcher->plan.tasks, searcher->plan.count, &searcher->arena,
                    &groups, &(PruneTally){0}, error));
    TRY(splits_check_unindexed(groups, searcher->search->limits.scan_bytes,
                               searcher->search->view->table, searcher->spec.io.context->front_end,
                               error));
    TRY(splits_resize(groups, pool->width, UINT32_MAX, &searcher->arena, &searcher->splits, error));
    TRY(ARENA_NEW(&searcher->arena, searcher->workers, pool->width, error));
    return pool_for_each(pool, searcher->splits.count, search_split, searcher, error);
}

/* `rows` has all the columns of `found` but the last, which is _key. */
static icepin_status collect(const Vector *found, Vector *rows, Buffer *key_numbers,
                             icepin_error *error) {
    for (size_t i = 0; i < found->length; i++)
        buffer_put(key_numbers,
                   &(uint32_t){
                       (uint32_t)vector_get(&found->children[rows->field->child_count], i).integer},
                   sizeof(uint32_t));
    TRY(buffer_status(key_numbers, error));
    return vector_append_range(rows, found, 0, found->length, error);
}

icepin_status key_search_run(const KeySearch *search, Vector *rows, Buffer *key_numbers,
                             icepin_error *error) {
    Searcher searcher = {
        .search = search, .arena.allocator = key_numbers->allocator, .row_count = rows->length};
    icepin_status status = search_all(&searcher, error);
    for (size_t i = 0; searcher.workers && i < search->spec->io.context->pool.width; i++) {
        Worker *worker = &searcher.workers[i];
        if (status == ICEPIN_OK)
            status = collect(&worker->rows, rows, key_numbers, error);
        split_reader_free(&worker->reader);
        vector_free(&worker->batch);
        vector_free(&worker->rows);
    }
    access_path_free(&searcher.path);
    arena_free(&searcher.arena);
    return status;
}
