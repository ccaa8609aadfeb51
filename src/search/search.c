#include "search/search.h"

#include "base/sized.h"
#include "base/text.h"
#include "expr/operand.h"
#include "search/corpus.h"
#include "search/sieve.h"

static icepin_status take_words(Slice text, WordSplitter *splitter, Interner *distinct,
                                Arena *arena, Search *out, icepin_error *error) {
    Words words;
    if (!text_is_utf8(text))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the text to search for is not UTF-8");
    TRY(splitter_run(splitter, text, out->language, &words, error));
    TRY(word_query_check_count(words.count, error));
    TRY(ARENA_NEW(arena, out->repeats, words.count, error));
    for (size_t i = 0, number; i < words.count; i++) {
        TRY(interner_add(distinct, words.items[i], &number, error));
        out->repeats[number]++;
    }
    return interner_freeze(distinct, arena, &out->words, error);
}

icepin_status search_bind(const Field *schema, const icepin_search *given, Arena *arena,
                          Search *out, icepin_error *error) {
    SCOPED(splitter_free) WordSplitter splitter = splitter_make(arena->allocator);
    SCOPED(interner_free) Interner distinct = interner_make(arena->allocator);
    icepin_search chosen;
    TRY(options_copy(&chosen, sizeof chosen, given, error));
    if (!chosen.on || !chosen.text)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a search needs a column and a text");
    TRY(operand_named(schema, chosen.on, arena, &out->column, error));
    const Field *field = &out->column.field;
    if (field->type.kind != TYPE_STRING)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s': its type is %s, and a search for words takes a string",
                    field->name, type_name(field->type).text);
    if (chosen.language)
        TRY(language_find(slice_of(chosen.language), &out->language, error));
    return take_words(slice_of(chosen.text), &splitter, &distinct, arena, out, error);
}

typedef struct Searcher {
    const SearchRequest *request;
    Arena *arena;
    SearchResult *result;
    ScanSpec whole; /* Of all rows. */
    FilePlan plan;
    IndexViews views;
    IndexView *view;      /* To rank by, or NULL. */
    bool is_view_at_work; /* A failure now would be its own. */
    Sieve sieve;
} Searcher;

static bool ranks(void *state, const IndexView *view) {
    const Search *search = ((const Searcher *)state)->request->search;
    const IndexShape *shape = &view->shape;
    return view->table && shape->bundle && shape->type->bundles->has_frequencies &&
           shape->language == search->language &&
           column_is_same(shape->row_keys.items, &search->column);
}

/* An index that misses only by its language is worth a warning, since the search then reads all. */
static icepin_status pass_over(const Searcher *searcher, IndexView *view, bool is_last_chance,
                               icepin_error *error) {
    const SearchRequest *request = searcher->request;
    const IndexShape *shape = &view->shape;
    const Column *column = &request->search->column;
    icepin_error reason;
    bool is_near = shape->bundle && shape->type->bundles->has_frequencies &&
                   column_is_same(shape->row_keys.items, column);
    if (is_near)
        error_set(&reason, ICEPIN_INVALID_ARGUMENT, "it serves only searches %s%s",
                  shape->language ? "in the language " : "without a language",
                  shape->language ? shape->language : "");
    else
        error_set(&reason, ICEPIN_INVALID_ARGUMENT, "it does not hold the words of '%s'",
                  column->field.name);
    if (is_near && is_last_chance && !request->hint->name)
        context_warn(view->table->context,
                     "this search reads the table, and not the index '%s': %s", view->ref.name,
                     reason.message);
    return index_give_up(view, request->hint, &reason, error);
}

static icepin_status close_unfit_views(Searcher *searcher, icepin_error *error) {
    IndexViews views = searcher->views;
    bool has_any = false;
    for (size_t i = 0; i < views.count; i++)
        has_any = has_any || ranks(searcher, &views.items[i]);
    for (size_t i = 0; i < views.count; i++)
        if (!ranks(searcher, &views.items[i]))
            TRY(pass_over(searcher, &views.items[i], !has_any, error));
    return ICEPIN_OK;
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

/* Each round ranks more rows, until enough of them pass the sieve or there are no more. */
static icepin_status rank(Searcher *searcher, const Corpus *corpus, Ranking *out,
                          icepin_error *error) {
    Sieve *sieve = &searcher->sieve;
    size_t limit = searcher->request->limit;
    for (size_t wanted = 0;;) {
        TRY(sieve_choose_count(sieve, limit, &wanted, error));
        SCOPED(top_rows_free)
        TopRows top = top_rows_make(wanted, sieve_gate(sieve), searcher->arena->allocator);
        icepin_status status = bm25_rank(corpus, &top, searcher->whole.io.context, error);
        searcher->is_view_at_work = status != ICEPIN_OK && !sieve->has_failed;
        TRY(status);
        top_rows_sort(&top);
        Ranking found = {BUFFER_ITEMS(&top.rows, Scored), BUFFER_COUNT(&top.rows, Scored)};
        bool is_all = found.count < wanted;
        TRY(sieve_sift(sieve, &found, error));
        out->count = MIN(found.count, limit);
        if (is_all || out->count == limit)
            return ARENA_COPY(searcher->arena, out->rows, found.rows, out->count, error);
    }
}

/* Makes the plan of the winners, and gives their rows its tasks. */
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
    const SearchRequest *request = searcher->request;
    SCOPED(corpus_source_free) CorpusSource source = {0};
    Corpus corpus;
    TRY(choose_view(searcher, error));
    TRY(corpus_source_open(&source, request, error));
    if (searcher->view)
        TRY(corpus_add_index(&source, searcher->view, error));
    searcher->is_view_at_work = false;
    TRY(corpus_add_files(&source, &searcher->whole, &searcher->plan, searcher->view, error));
    TRY(corpus_finish(&source, &corpus, error));
    sieve_trust(&searcher->sieve, searcher->view);
    if (request->limit > 0)
        TRY(rank(searcher, &corpus, &searcher->result->ranking, error));
    return keep_winners(searcher, error);
}

static void report(const Searcher *searcher, Narrowing *out) {
    const IndexView *view = searcher->view;
    Buffer *reasons = searcher->request->hint->reasons;
    size_t count = searcher->plan.count;
    out->uncovered_count = view ? view->uncovered_count : 0;
    if (!view || !index_view_covers_any(view, count))
        return;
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
    PlanRequest all = {request->table,           &searcher->whole,   request->hint,
                       .plan_files = list_files, .is_sought = ranks, .state = searcher};
    TRY(plan_files_and_indexes(&all, searcher->arena, &searcher->plan, &searcher->views, error));
    if (searcher->plan.count > MOST_FILES)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "a search in more than 2^%d data files is not supported", 64 - POSITION_BITS);
    TRY(close_unfit_views(searcher, error));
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
