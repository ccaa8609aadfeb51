#include "query/choose.h"

typedef struct Candidate {
    IndexView view; /* Read and bound, and so free to move. */
    size_t matched;
} Candidate;

static void put_reason(const IndexWish *wish, const char *name, const char *reason) {
    if (wish->reasons)
        buffer_put_format(wish->reasons, "index %s: not used: %s\n", name, reason);
}

icepin_status index_give_up(IndexView *view, const IndexWish *wish, const icepin_error *failure,
                            icepin_error *error) {
    const char *name = view->ref.name;
    icepin_context *context = view->table->context;
    if (!index_failure_is_own(failure->status))
        return error_copy(error, failure);
    if (wish->name)
        return FAIL(error, failure->status, "the index '%s' cannot be used: %s", name,
                    failure->message);
    /* An index that is merely of another kind, or for other columns, is nothing to warn of. */
    if (failure->status != ICEPIN_UNSUPPORTED && failure->status != ICEPIN_INVALID_ARGUMENT)
        context_warn(context,
                     "the index '%s' cannot be used, so this query does without it: %s; to mend "
                     "it, drop it and create it again",
                     name, failure->message);
    put_reason(wish, name, failure->message);
    index_view_close(view);
    return ICEPIN_OK;
}

static icepin_status consider(Candidate *candidate, const TableState *table, Io io,
                              const IndexRef *ref, Columns given, Arena *arena,
                              icepin_error *error) {
    IndexView *view = &candidate->view;
    TRY(index_view_read(view, table, io, ref, arena, error));
    TRY(index_view_bind(view, arena, error));
    size_t matched = 0;
    while (matched < view->keys.count &&
           columns_find(given, &view->keys.items[matched]) < given.count)
        matched++;
    if (matched == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the query does not ask for given values of '%s', which its key starts with",
                    view->keys.items[0].field.name);
    candidate->matched = matched;
    return ICEPIN_OK;
}

/* More columns narrow more. Among equals, a fresh index leaves less to scan, and a short key is
 * quicker to search. An index that was made before the table had rows spares nothing. */
static bool is_better(const Candidate *a, const Candidate *b) {
    const IndexSnapshot *of_a = a->view.snapshot, *of_b = b->view.snapshot;
    if (!of_a || !of_b)
        return of_a != NULL;
    if (a->matched != b->matched)
        return a->matched > b->matched;
    if (a->view.is_exact != b->view.is_exact)
        return a->view.is_exact;
    if (of_a->source_snapshot_id != of_b->source_snapshot_id)
        return of_a->timestamp_ms > of_b->timestamp_ms;
    return a->view.keys.count < b->view.keys.count;
}

static icepin_status list_wished(const IndexStore *store, const IndexWish *wish, Arena *arena,
                                 IndexRefs *out, icepin_error *error) {
    if (wish->name) {
        out->count = 1;
        TRY(ARENA_NEW(arena, out->items, 1, error));
        return index_store_find(store, wish->name, arena, out->items, error);
    }
    icepin_error failure;
    icepin_status status = index_store_list(store, arena, out, &failure);
    if (!index_failure_is_own(status))
        return status == ICEPIN_OK ? status : error_copy(error, &failure);
    context_warn(store->io.context,
                 "the table's indexes cannot be listed, so this query does without them: %s",
                 failure.message);
    out->count = 0;
    return ICEPIN_OK;
}

static icepin_status open_best(Candidate *candidates, size_t count, const ScanSpec *spec,
                               const FilePlan *plan, const IndexWish *wish, Arena *arena,
                               IndexView *view, size_t *matched, icepin_error *error) {
    while (*matched == 0) {
        Candidate *best = NULL;
        for (Candidate *candidate = candidates; candidate < candidates + count; candidate++)
            if (candidate->matched > 0 && (!best || is_better(candidate, best)))
                best = candidate;
        if (!best)
            return ICEPIN_OK;
        icepin_error failure;
        *view = best->view;
        if (index_view_cover(view, spec, plan, arena, &failure) == ICEPIN_OK)
            *matched = best->matched;
        else
            TRY(index_give_up(view, wish, &failure, error));
        best->matched = 0;
    }
    for (size_t i = 0; i < count; i++)
        if (candidates[i].matched > 0)
            put_reason(wish, candidates[i].view.ref.name, "another index fits at least as well");
    return ICEPIN_OK;
}

icepin_status index_choose(const TableState *table, const ScanSpec *spec, const FilePlan *plan,
                           const IndexWish *wish, Arena *arena, IndexView *view, size_t *matched,
                           icepin_error *error) {
    *matched = 0;
    if (wish->name && wish->no_index)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a query cannot both insist on an index and use none");
    if (wish->no_index)
        return ICEPIN_OK;
    IndexStore store = table->indexes;
    IndexRefs refs;
    Candidate *candidates;
    store.io = spec->io;
    TRY(list_wished(&store, wish, arena, &refs, error));
    TRY(ARENA_NEW(arena, candidates, refs.count, error));
    for (size_t i = 0; i < refs.count; i++) {
        icepin_error failure;
        if (consider(&candidates[i], table, spec->io, &refs.items[i], wish->columns, arena,
                     &failure) != ICEPIN_OK)
            TRY(index_give_up(&candidates[i].view, wish, &failure, error));
    }
    return open_best(candidates, refs.count, spec, plan, wish, arena, view, matched, error);
}
