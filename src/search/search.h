/* src/search finds the best rows of a table for some words.
 *
 *   corpus.h     gathers the postings of the words: from an index, and from the files that it does
 *                not cover, which are inverted on the spot. So one ranking serves both
 *   sieve.h      keeps out the rows that are deleted or fail the filter
 *   search.c     ranks, until enough rows have passed the sieve
 *   picked.h     reads given rows, for the sieve and for the result
 *
 * A word's weight comes from all the table's rows, so the filter never changes a score. */
#ifndef ICEPIN_SEARCH_SEARCH_H
#define ICEPIN_SEARCH_SEARCH_H

#include "icepin/scan.h"
#include "index/read/top_rows.h"
#include "plan/planner.h"
#include "table/listing.h"

enum { USUAL_SEARCH_LIMIT = 10, MOST_SEARCH_LIMIT = 1000000 };

/* What is sought. It lies in an arena. */
typedef struct Search {
    Column column;
    const char *language;
    Interner words;  /* The distinct ones. */
    size_t *repeats; /* How often the text has each. */
} Search;

MUST_CHECK icepin_status search_bind(const Field *schema, const icepin_search *given, Arena *arena,
                                     Search *out, icepin_error *error);

typedef struct SearchRequest {
    const TableState *table;
    const ScanSpec *spec; /* Its columns are those of the result, without the score. */
    const IndexHint *hint;
    const Search *search;
    uint64_t limit;
    uint64_t max_scan_bytes;
} SearchRequest;

/* The best first. */
typedef struct Ranking {
    Scored *rows;
    size_t count;
} Ranking;

/* It starts zeroed. Its listing is the caller's to free, even after a failure. */
typedef struct SearchResult {
    FileListing listing; /* Holds the files of the plan. */
    FilePlan plan;       /* Of just the rows that were found. */
    Ranking ranking;     /* Its rows are of that plan's tasks. */
    Narrowing narrowing;
} SearchResult;

MUST_CHECK icepin_status search_run(const SearchRequest *request, Arena *arena, SearchResult *out,
                                    icepin_error *error);

#endif
