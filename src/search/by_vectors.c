/* The search for the nearest rows. The index answers for the files that it covers, the others are
 * read, and the best of both are kept. */
#include <inttypes.h>

#include "index/vectors/nearest.h"
#include "search/exact.h"
#include "search/queries.h"

enum {
    PAGE_ROWS = 1024, /* Reading one row costs about as much as scanning this many. */
    /* If a filter leaves under 1/EXACT_SHARE of the rows, they are all read. The index would have
     * to go through most of its lists to find enough rows that pass. */
    EXACT_SHARE = 64
};

static bool holds(const Search *search, const IndexShape *shape) {
    return index_shape_has_embeddings(shape) &&
           column_is_same(shape->row_keys.items, &search->column);
}

static icepin_status choose_metric(Searcher *searcher, icepin_error *error) {
    const Search *search = searcher->request->search;
    const char *column = search->column.field.name;
    Metric *metric = &searcher->result->metric;
    bool is_known = search->near.has_metric;
    *metric = search->near.metric;
    for (size_t i = 0; !search->near.has_metric && i < searcher->views.count; i++) {
        const IndexView *view = &searcher->views.items[i];
        if (!view->table)
            continue;
        if (is_known && view->shape.metric != *metric)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "column '%s' has indexes for the metrics %s and %s, so name one", column,
                        metric_name(*metric), metric_name(view->shape.metric));
        *metric = view->shape.metric;
        is_known = true;
    }
    return is_known ? ICEPIN_OK
                    : FAIL(error, ICEPIN_INVALID_ARGUMENT,
                           "column '%s' has no usable vector index to take a metric from, so name "
                           "one: cosine, l2 or dot",
                           column);
}

static icepin_status close_unfit(Searcher *searcher, icepin_error *error) {
    const SearchRequest *request = searcher->request;
    IndexViews views = searcher->views;
    icepin_error reason;
    bool has_any = false;
    for (size_t i = 0; i < views.count; i++) {
        if (!views.items[i].table || holds(request->search, &views.items[i].shape))
            continue;
        error_set(&reason, ICEPIN_INVALID_ARGUMENT, "it does not hold the vectors of '%s'",
                  request->search->column.field.name);
        TRY(index_give_up(&views.items[i], request->hint, &reason, error));
    }
    TRY(choose_metric(searcher, error));
    for (size_t i = 0; i < views.count; i++)
        has_any = has_any ||
                  (views.items[i].table && views.items[i].shape.metric == searcher->result->metric);
    for (IndexView *view = views.items; views.count > 0 && view < views.items + views.count;
         view++) {
        if (request->search->near.recall == 0 || request->hint->no_index)
            index_view_close(view);
        if (!view->table || view->shape.metric == searcher->result->metric)
            continue;
        error_set(&reason, ICEPIN_INVALID_ARGUMENT, "it serves only the metric %s",
                  metric_name(view->shape.metric));
        TRY(searcher_pass_over(searcher, view, !has_any, &reason, error));
    }
    return ICEPIN_OK;
}

/* It starts zeroed but for the searcher and the arena. */
typedef struct NearSearch {
    Searcher *searcher;
    Arena arena;
    Near near;
    RowCensus census;

    NearParts *groups; /* The parts of each model. Nearly always there is one. */
    CacheEntry **pins;
    size_t group_count;
    NearFinder *finders; /* For each worker, one of each group. */
    size_t workers;
    const Tops *tops;
} NearSearch;

static void near_search_free(NearSearch *search) {
    for (size_t i = 0; search->pins && i < search->searcher->view->part_count; i++)
        cache_unpin(&search->pins[i]);
    arena_free(&search->arena);
}

static icepin_status add_part(NearSearch *search, size_t number, icepin_error *error) {
    const IndexView *view = search->searcher->view;
    const PartView *part = &view->parts[number];
    const Model *model = NULL;
    ModelFile file;
    if (part->task_count == 0 || part->entries == 0)
        return ICEPIN_OK;
    if (!part->files.coverage->location)
        return FAIL(error, ICEPIN_UNSUPPORTED, "it has no coverage file");
    if (part->part->model_file) {
        TRY(index_view_model(view, part->part, part->files.io, &search->arena, &file, error));
        TRY(model_pin(file, search->near.metric, &search->pins[number], &model, error));
    }
    if (!model || model->dimensions != search->near.dimensions) {
        bool lacks_rows;
        search->census.other_length = model ? model->dimensions : search->census.other_length;
        TRY(lists_lack_length(&part->files, part->tasks, search->near.dimensions, &lacks_rows,
                              error));
        if (lacks_rows)
            search->searcher->spared_because = "it leaves out the vectors of the query's length";
        return ICEPIN_OK;
    }
    NearParts *group = search->groups;
    while (group->model && group->model != model)
        group++;
    if (!group->model) {
        search->group_count++;
        TRY(ARENA_NEW(&search->arena, group->items, view->part_count, error));
    }
    group->model = model;
    group->items[group->count++] = (NearPart){&part->files, part->tasks};
    search->census.has_measured = true;
    return ICEPIN_OK;
}

/* An index measures how far to search for the nearest 10 rows. Rows from farther away are missed up
 * to twice as often, so a search for more aims higher. */
static NearOptions choose_options(const NearSearch *search) {
    const SearchRequest *request = search->searcher->request;
    unsigned recall = search->near.recall;
    return (NearOptions){request->limit <= RECALL_ROWS ? recall : (recall + 100) / 2,
                         request->spec->filter.root.kind != FILTER_TRUE};
}

static icepin_status open_index(NearSearch *search, icepin_error *error) {
    const IndexView *view = search->searcher->view;
    Arena *arena = &search->arena;
    TRY(ARENA_NEW(arena, search->groups, view->part_count, error));
    TRY(ARENA_NEW(arena, search->pins, view->part_count, error));
    for (size_t i = 0; i < view->part_count; i++)
        TRY(add_part(search, i, error));
    size_t groups = search->group_count;
    NearOptions options = choose_options(search);
    search->workers = MIN(view->table->context->pool.width, search->near.count);
    TRY(ARENA_NEW(arena, search->finders, search->workers * groups, error));
    for (size_t i = 0; i < search->workers * groups; i++)
        TRY(near_finder_open(&search->finders[i], &search->groups[i % groups], options, arena,
                             error));
    return ICEPIN_OK;
}

static bool is_cheaper_to_read(const Searcher *searcher) {
    const Sieve *sieve = &searcher->sieve;
    uint64_t cost = 0;
    if (sieve->spec.filter.root.kind == FILTER_TRUE)
        return false;
    for (size_t i = 0; i < searcher->plan.count; i++) {
        const Task *task = &sieve->tasks[i];
        uint64_t rows = (uint64_t)task->file->record_count;
        if (sieve->closed[i] || !index_view_part_of(searcher->view, i))
            continue;
        cost +=
            task->is_indexed
                ? MIN(row_ranges_size(task->indexed_rows) + task->indexed_rows.count * PAGE_ROWS,
                      rows)
                : rows;
    }
    return cost <= searcher->view->covered_rows / EXACT_SHARE;
}

static icepin_status find_one(void *state, size_t query, size_t worker, icepin_error *error) {
    const NearSearch *search = state;
    for (size_t i = 0; i < search->group_count; i++)
        TRY(near_finder_run(&search->finders[worker * search->group_count + i],
                            search->near.numbers + query * search->near.dimensions,
                            &search->tops->items[query], error));
    return ICEPIN_OK;
}

static icepin_status rank(void *state, const Tops *tops, icepin_error *error) {
    NearSearch *search = state;
    search->tops = tops;
    if (is_cheaper_to_read(search->searcher))
        search->searcher->spared_because = "the filter leaves so few rows that they are all read";
    return search->searcher->spared_because
               ? ICEPIN_OK
               : pool_for_each_among(&search->searcher->whole.io.context->pool, search->workers,
                                     tops->count, find_one, search, error);
}

static icepin_status ask_index(NearSearch *search, const Tops *best, icepin_error *error) {
    Searcher *searcher = search->searcher;
    Ranking found;
    TRY(open_index(search, error));
    searcher->is_view_at_work = false;
    if (searcher->spared_because)
        return ICEPIN_OK;
    TRY(rounds_run(searcher,
                   (Rounds){best->count, MAX(searcher->request->limit, RECALL_ROWS), rank, search},
                   &found, error));
    for (size_t i = 0; i < found.count; i++)
        TRY(top_rows_offer(&best->items[found.rows[i].query], found.rows[i], error));
    return ICEPIN_OK;
}

/* Odd rows must not break a search, but a query that no row fits is a mistake. */
static icepin_status judge_lengths(const NearSearch *search, icepin_error *error) {
    const char *column = search->searcher->request->search->column.field.name;
    icepin_context *context = search->searcher->whole.io.context;
    RowCensus census = search->census;
    if (!census.has_measured && census.other_length > 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the query has %zu numbers, and the vectors in column '%s' have %zu",
                    search->near.dimensions, column, census.other_length);
    if (census.other_length > 0)
        context_warn(context,
                     "this search leaves out the rows whose vectors in column '%s' do not have the "
                     "query's %zu numbers; some have %zu",
                     column, search->near.dimensions, census.other_length);
    else if (census.faults > 0)
        context_warn(context,
                     "this search leaves out %" PRIu64
                     " of the rows, whose vectors in column '%s' are empty, or hold a null, a NaN "
                     "or too large a number",
                     census.faults, column);
    return ICEPIN_OK;
}

static icepin_status find(Searcher *searcher, icepin_error *error) {
    const SearchRequest *request = searcher->request;
    const Allocator *allocator = searcher->arena->allocator;
    Ranking *ranking = &searcher->result->ranking;
    Metric metric = searcher->result->metric;
    SCOPED(near_search_free) NearSearch search = {searcher, {allocator}};
    SCOPED(tops_free) Tops best = {0};
    searcher->is_view_at_work = false;
    TRY(queries_prepare(&request->search->near, metric, &search.arena, &search.near, error));
    if (search.near.count == 0)
        return ICEPIN_OK;
    TRY(tops_make(search.near.count, request->limit, (RowGate){0}, allocator, &best, error));
    searcher->is_view_at_work = searcher->view != NULL;
    if (searcher->view)
        TRY(ask_index(&search, &best, error));

    TRY(exact_search(searcher, searcher->spared_because ? NULL : searcher->view, &search.near,
                     &best, &search.census, error));
    TRY(judge_lengths(&search, error));
    TRY(tops_rank(&best, searcher->arena, ranking, error));
    for (size_t i = 0; i < ranking->count; i++)
        ranking->rows[i].score = metric_distance(metric, ranking->rows[i].score);
    return ICEPIN_OK;
}

const SearchKind search_by_vectors = {queries_bind, holds, close_unfit, find};
