#include "search/rounds.h"

icepin_status tops_make(size_t count, size_t wanted, RowGate gate, const Allocator *allocator,
                        Tops *out, icepin_error *error) {
    *out = (Tops){allocator};
    TRY(MEMORY_NEW(allocator, out->items, count, error));
    for (; out->count < count; out->count++)
        out->items[out->count] = top_rows_make(wanted, gate, allocator);
    return ICEPIN_OK;
}

icepin_status tops_rank(const Tops *tops, Arena *arena, Ranking *out, icepin_error *error) {
    size_t total = 0;
    for (size_t i = 0; i < tops->count; i++)
        total += BUFFER_COUNT(&tops->items[i].rows, Scored);
    *out = (Ranking){0};
    TRY(ARENA_NEW(arena, out->rows, total, error));
    for (uint32_t query = 0; query < tops->count; query++) {
        TopRows *top = &tops->items[query];
        top_rows_sort(top);
        for (size_t i = 0; i < BUFFER_COUNT(&top->rows, Scored); i++) {
            out->rows[out->count] = BUFFER_ITEMS(&top->rows, Scored)[i];
            out->rows[out->count++].query = query;
        }
    }
    return ICEPIN_OK;
}

void tops_free(Tops *tops) {
    for (size_t i = 0; i < tops->count; i++)
        top_rows_free(&tops->items[i]);
    if (tops->items)
        memory_release(tops->allocator, tops->items);
}

/* Keeps the first rows of each query, and tells whether each has enough or can have no more. */
static bool cut(const Tops *tops, size_t limit, Ranking *ranking) {
    size_t kept = 0, at = 0;
    bool is_done = true;
    for (size_t query = 0; query < tops->count; query++) {
        size_t first = at;
        for (; at < ranking->count && ranking->rows[at].query == query; at++)
            if (at - first < limit)
                ranking->rows[kept++] = ranking->rows[at];
        is_done = is_done && (at - first >= limit || !top_rows_is_full(&tops->items[query]));
    }
    ranking->count = kept;
    return is_done;
}

icepin_status rounds_run(Searcher *searcher, Rounds rounds, Ranking *out, icepin_error *error) {
    const Allocator *allocator = searcher->arena->allocator;
    Sieve *sieve = &searcher->sieve;
    for (size_t wanted = 0;;) {
        SCOPED(arena_free) Arena arena = {.allocator = allocator};
        SCOPED(tops_free) Tops tops = {0};
        Ranking found;
        TRY(sieve_choose_count(sieve, rounds.limit * rounds.query_count, &wanted, error));
        TRY(tops_make(rounds.query_count, wanted / rounds.query_count, sieve_gate(sieve), allocator,
                      &tops, error));
        icepin_status status = rounds.rank(rounds.state, &tops, error);
        searcher->is_view_at_work = status != ICEPIN_OK && !sieve->has_failed;
        TRY(status);
        TRY(tops_rank(&tops, &arena, &found, error));
        TRY(sieve_sift(sieve, &found, error));
        if (cut(&tops, rounds.limit, &found)) {
            out->count = found.count;
            return ARENA_COPY(searcher->arena, out->rows, found.rows, found.count, error);
        }
    }
}
