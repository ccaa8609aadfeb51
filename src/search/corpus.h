/* Gathers the postings of a search's words, and the lengths of all rows. */
#ifndef ICEPIN_SEARCH_CORPUS_H
#define ICEPIN_SEARCH_CORPUS_H

#include "index/terms/bm25.h"
#include "search/search.h"

/* It starts zeroed, and must not move. */
typedef struct CorpusSource {
    const SearchRequest *request;
    pthread_mutex_t mutex; /* Guards the arena and the queries. */
    Arena arena;
    BundleQuery *queries; /* One for each word, and then that of the lengths. */
    size_t query_count;
    Prober *probers; /* For each part of the index. They keep its bundles pinned. */
    size_t prober_count;
} CorpusSource;

MUST_CHECK icepin_status corpus_source_open(CorpusSource *source, const SearchRequest *request,
                                            icepin_error *error);

/* The view lasts until the source is freed. */
MUST_CHECK icepin_status corpus_add_index(CorpusSource *source, const IndexView *view,
                                          icepin_error *error);

/* Reads the live rows of the plan's files that `view`, which may be NULL, does not cover. */
MUST_CHECK icepin_status corpus_add_files(CorpusSource *source, const ScanSpec *spec,
                                          const FilePlan *plan, const IndexView *view,
                                          icepin_error *error);

/* `*out` lasts until the source is freed. */
MUST_CHECK icepin_status corpus_finish(CorpusSource *source, Corpus *out, icepin_error *error);

void corpus_source_free(CorpusSource *source);

#endif
