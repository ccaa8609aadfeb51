/* The search for words. A word's weight comes from all the table's rows. */
#include "base/text.h"
#include "search/corpus.h"
#include "search/rounds.h"
#include "words/language.h"
#include "words/query.h"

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

static icepin_status bind_text(icepin_context *context, const icepin_search *given, Arena *arena,
                               Search *out, icepin_error *error) {
    SCOPED(splitter_free) WordSplitter splitter = splitter_make(&context->allocator);
    SCOPED(interner_free) Interner distinct = interner_make(&context->allocator);
    const Field *field = &out->column.field;
    if (field->type.kind != TYPE_STRING)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s': its type is %s, and a search for words takes a string",
                    field->name, type_name(field->type).text);
    if (given->metric || given->recall != 0 || given->exact)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a search for words is always exact, and takes no metric and no recall");
    if (given->language)
        TRY(language_find(slice_of(given->language), &out->language, error));
    return take_words(slice_of(given->text), &splitter, &distinct, arena, out, error);
}

static bool holds(const Search *search, const IndexShape *shape) {
    return shape->bundle && shape->type->bundles->has_frequencies &&
           column_is_same(shape->row_keys.items, &search->column);
}

static bool ranks(const Search *search, const IndexView *view) {
    return view->table && holds(search, &view->shape) && view->shape.language == search->language;
}

static icepin_status close_unfit(Searcher *searcher, icepin_error *error) {
    const Search *search = searcher->request->search;
    IndexViews views = searcher->views;
    bool has_any = false;
    for (size_t i = 0; i < views.count; i++)
        has_any = has_any || ranks(search, &views.items[i]);
    for (size_t i = 0; i < views.count; i++) {
        IndexView *view = &views.items[i];
        const char *language = view->shape.language;
        icepin_error reason;
        if (!view->table || ranks(search, view))
            continue;
        bool is_near = holds(search, &view->shape);
        if (is_near)
            error_set(&reason, ICEPIN_INVALID_ARGUMENT, "it serves only searches %s%s",
                      language ? "in the language " : "without a language",
                      language ? language : "");
        else
            error_set(&reason, ICEPIN_INVALID_ARGUMENT, "it does not hold the words of '%s'",
                      search->column.field.name);
        TRY(searcher_pass_over(searcher, view, is_near && !has_any, &reason, error));
    }
    return ICEPIN_OK;
}

typedef struct WordSearch {
    Corpus corpus;
    icepin_context *context;
} WordSearch;

static icepin_status rank(void *state, const Tops *tops, icepin_error *error) {
    const WordSearch *search = state;
    return bm25_rank(&search->corpus, tops->items, search->context, error);
}

static icepin_status find(Searcher *searcher, icepin_error *error) {
    SCOPED(corpus_source_free) CorpusSource source = {0};
    WordSearch search = {.context = searcher->whole.io.context};
    TRY(corpus_source_open(&source, searcher->request, error));
    if (searcher->view)
        TRY(corpus_add_index(&source, searcher->view, error));
    searcher->is_view_at_work = false;
    TRY(corpus_add_files(&source, &searcher->whole, &searcher->plan, searcher->view, error));
    TRY(corpus_finish(&source, &search.corpus, error));
    return rounds_run(searcher, (Rounds){1, searcher->request->limit, rank, &search},
                      &searcher->result->ranking, error);
}

const SearchKind search_by_words = {bind_text, holds, close_unfit, find};
