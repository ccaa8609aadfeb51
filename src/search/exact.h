/* Finds the nearest rows by reading them. */
#ifndef ICEPIN_SEARCH_EXACT_H
#define ICEPIN_SEARCH_EXACT_H

#include "search/rounds.h"

/* What a search has met. */
typedef struct RowCensus {
    bool has_measured;   /* Some row has the length of the queries. */
    size_t other_length; /* The length of some row that differs from it, or 0. */
    uint64_t faults;     /* The rows that were read and left out for a fault. */
} RowCensus;

/* Offers each live row that passes the filter, of the files that `covering` does not cover.
 * `covering` may be NULL. The queries are as embedding_prepare leaves them. */
MUST_CHECK icepin_status exact_search(Searcher *searcher, const IndexView *covering,
                                      const Near *near, const Tops *tops, RowCensus *census,
                                      icepin_error *error);

#endif
