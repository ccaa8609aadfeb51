#include "server/shared/planning/plan_store.h"

#include <stdlib.h>

/* How long a plan lives without a request, in multiples of --timeout. */
enum { IDLE_TIMEOUTS = 10, FETCHED_TIMEOUTS = 1 };

/* What a plan that is not in the store would add to it. */
static size_t memory_of(const PlanStore *store, const StoredPlan *stored) {
    const icepin_plan_info *info = icepin_plan_describe(stored->plan);
    for (size_t i = 0; i < store->count; i++)
        if (icepin_plan_describe(store->plans[i]->plan)->shared == info->shared)
            return info->memory;
    return info->memory + info->shared_memory;
}

static void let_go(StoredPlan *stored) {
    if (--stored->references > 0)
        return;
    icepin_plan_close(stored->plan);
    free(stored->table);
    free(stored);
}

static void remove_at(PlanStore *store, size_t place) {
    StoredPlan *stored = store->plans[place];
    for (store->count--; place < store->count; place++)
        store->plans[place] = store->plans[place + 1];
    store->memory -= memory_of(store, stored);
    let_go(stored);
}

static void sweep(void *state) {
    PlanStore *store = state;
    LOCK_SCOPE(&store->mutex);
    double now = clock_seconds();
    for (size_t i = store->count; i-- > 0;) {
        const StoredPlan *it = store->plans[i];
        if (now - it->last_used > store->options->timeout_seconds *
                                      (it->unfetched > 0 ? IDLE_TIMEOUTS : FETCHED_TIMEOUTS))
            remove_at(store, i);
    }
}

icepin_status plan_store_start(PlanStore *store, const ServerOptions *options,
                               icepin_error *error) {
    store->options = options;
    store->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    store->sweeper = (Timer){sweep, store, options->timeout_seconds / 2};
    return timer_start(&store->sweeper, error);
}

void plan_store_stop(PlanStore *store) {
    timer_stop(&store->sweeper);
    while (store->count > 0)
        remove_at(store, store->count - 1);
}

/* A plan that is too large for the limit by itself may still be the only one. */
static bool has_room(const PlanStore *store, const StoredPlan *stored) {
    return store->count == 0 ||
           (store->count < MOST_PLANS &&
            store->memory + memory_of(store, stored) <= store->options->plan_memory);
}

static bool keep(PlanStore *store, StoredPlan *stored) {
    LOCK_SCOPE(&store->mutex);
    for (size_t i = 0; i < store->count && !has_room(store, stored);)
        if (store->plans[i]->unfetched == 0)
            remove_at(store, i);
        else
            i++;
    if (!has_room(store, stored))
        return false;
    stored->references++;
    store->memory += memory_of(store, stored);
    store->plans[store->count++] = stored;
    return true;
}

icepin_status plan_store_add(PlanStore *store, HttpRequest *request, const char *table,
                             icepin_plan *plan, StoredPlan **out) {
    size_t pages = icepin_plan_describe(plan)->page_count;
    StoredPlan *stored = calloc(1, sizeof *stored + pages * sizeof *stored->is_fetched);
    if (!stored) {
        icepin_plan_close(plan);
        return OUT_OF_MEMORY(&request->error);
    }
    *stored = (StoredPlan){.plan = plan, strdup(table), 1, clock_seconds(), pages - 1};
    stored->is_fetched[0] = true;
    icepin_status status =
        stored->table ? uuid_generate(stored->id, &request->error) : OUT_OF_MEMORY(&request->error);
    if (status == ICEPIN_OK && !keep(store, stored) && pages > 1)
        status = REFUSE(request, TOO_BUSY,
                        "other plans are waiting to be fetched, and fill --plan-memory; try again");
    if (status == ICEPIN_OK)
        *out = stored;
    else
        let_go(stored);
    return status;
}

StoredPlan *plan_store_take(PlanStore *store, const char *table, Slice id, size_t page) {
    LOCK_SCOPE(&store->mutex);
    for (size_t i = store->count; i-- > 0;) {
        StoredPlan *it = store->plans[i];
        if (!slice_equal(id, slice_of(it->id)) || strcmp(table, it->table) != 0 ||
            page >= icepin_plan_describe(it->plan)->page_count)
            continue;
        it->references++;
        it->last_used = clock_seconds();
        it->unfetched -= !it->is_fetched[page];
        it->is_fetched[page] = true;
        return it;
    }
    return NULL;
}

void plan_store_release(PlanStore *store, StoredPlan *stored, bool is_cancelled) {
    LOCK_SCOPE(&store->mutex);
    size_t place = is_cancelled ? 0 : store->count;
    while (place < store->count && store->plans[place] != stored)
        place++;
    let_go(stored);
    if (place < store->count)
        remove_at(store, place);
}

PlanCounts plan_store_count(PlanStore *store) {
    LOCK_SCOPE(&store->mutex);
    return (PlanCounts){store->count, store->memory};
}
