/* A search at work, and what its two kinds do in their own ways. */
#ifndef ICEPIN_SEARCH_SEARCHER_H
#define ICEPIN_SEARCH_SEARCHER_H

#include "search/sieve.h"

typedef struct Searcher {
    const SearchRequest *request;
    Arena *arena;
    SearchResult *result;
    ScanSpec whole; /* Of all rows. */
    FilePlan plan;
    IndexViews views;
    IndexView *view;            /* To rank by, or NULL. */
    bool is_view_at_work;       /* A failure now is blamed on the view. */
    const char *spared_because; /* Why data files were read in place of the view, or NULL. */
    Sieve sieve;
} Searcher;

typedef struct SearchKind {
    /* The column is bound already. */
    icepin_status (*bind)(icepin_context *context, const icepin_search *given, Arena *arena,
                          Search *out, icepin_error *error);
    /* Whether an index holds the column in the form that this kind ranks by. */
    bool (*holds)(const Search *search, const IndexShape *shape);
    /* Closes the views that cannot serve this very search. */
    icepin_status (*close_unfit)(Searcher *searcher, icepin_error *error);
    /* Sets the result's ranking, with rows of the searcher's plan. */
    icepin_status (*find)(Searcher *searcher, icepin_error *error);
} SearchKind;

extern const SearchKind search_by_words, search_by_vectors;

/* Closes a view that does not fit. `warns` is for an index that has the right column but another
 * language or metric, when no other index serves the search. */
MUST_CHECK icepin_status searcher_pass_over(const Searcher *searcher, IndexView *view, bool warns,
                                            const icepin_error *reason, icepin_error *error);

#endif
