/* src/search finds the best rows of a table: for some words, or nearest to some vectors.
 *
 *   search.c      plans the files, chooses an index, and starts over without one that fails
 *   by_words.c    ranks by BM25. corpus.h gathers the postings from the index, and from the files
 *                 that it does not cover, which are inverted on the spot
 *   by_vectors.c  ranks by distance. exact.h reads the files that the index does not cover
 *   sieve.h       keeps out the rows that are deleted or fail the filter
 *   rounds.h      ranks, until enough rows have passed the sieve
 *   picked.h      reads given rows, for the sieve and for the result
 *
 * The filter never changes a score or a distance. */
#ifndef ICEPIN_SEARCH_SEARCH_H
#define ICEPIN_SEARCH_SEARCH_H

#include "icepin/scan.h"
#include "index/read/top_rows.h"
#include "index/vectors/embedding.h"
#include "plan/planner.h"
#include "table/listing.h"

enum { USUAL_SEARCH_LIMIT = 10, MOST_SEARCH_LIMIT = 1000000, MOST_BATCH_ROWS = 10000000 };

/* The queries of a search for the nearest rows. */
typedef struct Near {
    const float *numbers;
    size_t dimensions;
    size_t count;
    bool is_batch;
    bool has_metric; /* Otherwise the index tells it. */
    Metric metric;
    unsigned recall; /* In percent, or 0 for an exact search. */
} Near;

/* What is sought. It lies in an arena. */
typedef struct Search {
    Column column;
    bool is_by_vectors;
    Near near;
    const char *language;
    Interner words;  /* The distinct ones. */
    size_t *repeats; /* How often the text has each. */
} Search;

MUST_CHECK icepin_status search_bind(icepin_context *context, const Field *schema,
                                     const icepin_search *given, Arena *arena, Search *out,
                                     icepin_error *error);

typedef struct SearchRequest {
    const TableState *table;
    const ScanSpec *spec; /* Its columns are those that are read for the result. */
    const IndexHint *hint;
    const Search *search;
    uint64_t limit; /* For each query. */
    uint64_t max_scan_bytes;
} SearchRequest;

/* Query after query, the best first. */
typedef struct Ranking {
    Scored *rows;
    size_t count;
} Ranking;

/* It starts zeroed. Its listing is the caller's to free, even after a failure. */
typedef struct SearchResult {
    FileListing listing; /* Holds the files of the plan. */
    FilePlan plan;       /* Of just the rows that were found. */
    Ranking ranking; /* Its rows are of that plan's tasks. By vectors, its scores are distances. */
    Metric metric;
    Narrowing narrowing;
} SearchResult;

MUST_CHECK icepin_status search_run(const SearchRequest *request, Arena *arena, SearchResult *out,
                                    icepin_error *error);

#endif
