#include "search/search.h"

#include "base/sized.h"
#include "expr/operand.h"
#include "search/picked.h"
#include "search/searcher.h"

static const SearchKind *kind_of(const Search *search) {
    return search->is_by_vectors ? &search_by_vectors : &search_by_words;
}

icepin_status search_bind(icepin_context *context, const Field *schema, const icepin_search *given,
                          Arena *arena, Search *out, icepin_error *error) {
    icepin_search chosen;
    TRY(options_copy(&chosen, sizeof chosen, given, error));
    if (!chosen.on ||
        (chosen.text != NULL) + (chosen.near != NULL) + (chosen.near_from != NULL) != 1)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a search needs a column, and either a text or vectors");
    TRY(operand_named(schema, chosen.on, arena, &out->column, error));
    out->is_by_vectors = !chosen.text;
    return kind_of(out)->bind(context, &chosen, arena, out, error);
}

icepin_status searcher_pass_over(const Searcher *searcher, IndexView *view, bool warns,
                                 const icepin_error *reason, icepin_error *error) {
    const IndexHint *hint = searcher->request->hint;
    if (warns && !hint->name)
        context_warn(view->table->context,
                     "this search reads the table, and not the index '%s': %s", view->ref.name,
                     reason->message);
    return index_give_up(view, hint, reason, error);
}

static bool is_sought(void *state, const IndexView *view) {
    const Search *search = ((const Searcher *)state)->request->search;
    return view->table && kind_of(search)->holds(search, &view->shape) &&
           view->shape.language == search->language &&
           (!search->near.has_metric || view->shape.metric == search->near.metric);
}

/* Takes the index that covers the most rows. */
static icepin_status choose_view(Searcher *searcher, icepin_error *error) {
    IndexView *best = NULL;
    searcher->is_view_at_work = true;
    for (size_t i = 0; i < searcher->views.count; i++) {
        IndexView *view = searcher->view = &searcher->views.items[i];
        if (view->table && !view->covers)
            TRY((searcher->plan.identity ? index_view_cover_cached : index_view_cover)(
                view, &searcher->whole, &searcher->plan, searcher->arena, error));
        if (view->table && (!best || view->covered_rows > best->covered_rows))
            best = view;
    }
    searcher->view = best;
    return ICEPIN_OK;
}

/* Makes a plan of only the ranked rows, and renumbers those rows by the tasks of that plan. */
static icepin_status keep_winners(Searcher *searcher, icepin_error *error) {
    Ranking ranking = searcher->result->ranking;
    FilePlan *plan = &searcher->result->plan;
    bool reads_files = picked_needs_files(searcher->request->spec->columns);
    Picked picked;
    TRY(picked_make(searcher->plan.tasks, ranking, searcher->arena, &picked, error));
    searcher->is_view_at_work = true;
    for (size_t i = 0; searcher->view && i < picked.task_count; i++) {
        Task *task = &picked.tasks[i];
        task->indexed = index_view_fingerprint(searcher->view, picked.numbers[i]);
        if (reads_files && index_view_part_of(searcher->view, picked.numbers[i]))
            TRY(index_view_equip(searcher->view, picked.numbers[i], searcher->arena, task, error));
    }
    for (size_t i = 0; i < picked.task_count; i++)
        picked.tasks[i].deletes = (Deletes){0};
    for (size_t i = 0; i < ranking.count; i++)
        ranking.rows[picked.rows[i].rank].row = picked.rows[i].row;
    *plan = searcher->plan;
    plan->tasks = picked.tasks;
    plan->count = picked.task_count;
    plan->identity = 0;
    return ICEPIN_OK;
}

static icepin_status attempt(Searcher *searcher, icepin_error *error) {
    TRY(choose_view(searcher, error));
    searcher->spared_because = NULL;
    sieve_trust(&searcher->sieve, searcher->view);
    if (searcher->request->limit > 0)
        TRY(kind_of(searcher->request->search)->find(searcher, error));
    return keep_winners(searcher, error);
}

static void report(const Searcher *searcher, Narrowing *out) {
    const IndexView *view = searcher->view;
    Buffer *reasons = searcher->request->hint->reasons;
    size_t count = searcher->plan.count;
    out->uncovered_count = view ? view->uncovered_count : 0;
    if (!view || !index_view_covers_any(view, count))
        return;
    if (searcher->spared_because) {
        if (reasons)
            buffer_put_format(reasons, "index %s: not used: %s\n", view->ref.name,
                              searcher->spared_because);
        return;
    }
    out->index = view->ref.name;
    if (reasons)
        buffer_put_format(reasons, "index %s: used to rank: it covers %zu of %zu data files\n",
                          view->ref.name, count - view->uncovered_count, count);
}

/* Every search needs all the files, so they are worth keeping for the next. */
static icepin_status list_files(void *state, Arena *arena, FilePlan *out, icepin_error *error) {
    Searcher *searcher = state;
    const TableState *table = searcher->request->table;
    const ScanSpec *spec = &searcher->whole;
    FileListing *listing = &searcher->result->listing;
    if (!table->metadata)
        return table_plan(table, spec->io, &spec->filter, (Columns){0}, arena, out, error);
    ManifestScope scope = table_scope(table, spec->io);
    TRY(listing_make(&scope, table->snapshot, &spec->filter, (Columns){0}, arena, listing, error));
    *out = listing->plan;
    for (size_t i = 0; i < out->count; i++)
        TRY(source_check_readable(out->tasks[i].file, error));
    return ICEPIN_OK;
}

/* An index that fails is closed, and the search starts over without it. */
static icepin_status run(Searcher *searcher, icepin_error *error) {
    const SearchRequest *request = searcher->request;
    IndexHint hint = *request->hint;
    /* Even a search without an index takes its metric from one. */
    hint.no_index =
        hint.no_index && (!request->search->is_by_vectors || request->search->near.has_metric);
    PlanRequest all = {request->table,           &searcher->whole,       &hint,
                       .plan_files = list_files, .is_sought = is_sought, .state = searcher};
    TRY(plan_files_and_indexes(&all, searcher->arena, &searcher->plan, &searcher->views, error));
    if (searcher->plan.count > MOST_FILES)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "a search in more than 2^%d data files is not supported", 64 - POSITION_BITS);
    TRY(kind_of(request->search)->close_unfit(searcher, error));
    TRY(sieve_open(&searcher->sieve, request, &searcher->plan, error));
    for (icepin_error failure; attempt(searcher, &failure) != ICEPIN_OK;) {
        if (!searcher->is_view_at_work || !searcher->view)
            return error_copy(error, &failure);
        TRY(index_give_up(searcher->view, request->hint, &failure, error));
    }
    report(searcher, &searcher->result->narrowing);
    return ICEPIN_OK;
}

icepin_status search_run(const SearchRequest *request, Arena *arena, SearchResult *out,
                         icepin_error *error) {
    Searcher searcher = {request, arena, out, *request->spec};
    searcher.whole.filter = (Filter){0};
    icepin_status status = run(&searcher, error);
    sieve_free(&searcher.sieve);
    index_views_close(searcher.views);
    return status;
}
