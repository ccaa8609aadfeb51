/* Ranks in rounds. Each wants more rows, until enough of them pass the sieve or there are no more.
 */
#ifndef ICEPIN_SEARCH_ROUNDS_H
#define ICEPIN_SEARCH_ROUNDS_H

#include "search/searcher.h"

/* The best rows for each query. A zeroed one may be freed. */
typedef struct Tops {
    const Allocator *allocator;
    TopRows *items;
    size_t count;
} Tops;

MUST_CHECK icepin_status tops_make(size_t count, size_t wanted, RowGate gate,
                                   const Allocator *allocator, Tops *out, icepin_error *error);

/* Nothing more is offered afterwards. */
MUST_CHECK icepin_status tops_rank(const Tops *tops, Arena *arena, Ranking *out,
                                   icepin_error *error);

void tops_free(Tops *tops);

typedef struct Rounds {
    size_t query_count;
    size_t limit; /* At least 1. */
    /* Offers rows to each query's top. If it leaves one unfilled, there are no more rows. */
    icepin_status (*rank)(void *state, const Tops *tops, icepin_error *error);
    void *state;
} Rounds;

/* `*out` lies in the searcher's arena. */
MUST_CHECK icepin_status rounds_run(Searcher *searcher, Rounds rounds, Ranking *out,
                                    icepin_error *error);

#endif
