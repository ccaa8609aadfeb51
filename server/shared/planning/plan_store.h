/* The plans whose pages wait to be fetched, within limits on their number, memory and lifetime.
 *
 * A client may ask for a page again, and PyIceberg never says that it is done. So a plan stays even
 * when all its pages have been fetched, but then gives way to any new one. A plan that has pages to
 * give never does: if there is no room, the new one is refused. */
#ifndef ICEPIN_SERVER_SHARED_PLANNING_PLAN_STORE_H
#define ICEPIN_SERVER_SHARED_PLANNING_PLAN_STORE_H

#include "base/hash.h"
#include "server/http/request.h"
#include "server/runtime/thread.h"

enum { MOST_PLANS = 1024 };

typedef struct StoredPlan {
    char id[UUID_TEXT_SIZE]; /* It cannot be guessed. */
    icepin_plan *plan;
    char *table; /* Whatever tells the table from all others. */

    /* The store's. */
    size_t references;
    double last_used;
    size_t unfetched;
    bool is_fetched[];
} StoredPlan;

/* It starts zeroed. */
typedef struct PlanStore {
    const ServerOptions *options;
    Timer sweeper;
    pthread_mutex_t mutex;
    StoredPlan *plans[MOST_PLANS]; /* The oldest first. */
    size_t count;
    size_t memory;
} PlanStore;

MUST_CHECK icepin_status plan_store_start(PlanStore *store, const ServerOptions *options,
                                          icepin_error *error);
void plan_store_stop(PlanStore *store);

/* Takes over `plan`, whose first page counts as fetched. The caller releases `*out`. */
MUST_CHECK icepin_status plan_store_add(PlanStore *store, HttpRequest *request, const char *table,
                                        icepin_plan *plan, StoredPlan **out);

/* NULL unless the table has such a plan with such a page. The caller releases it. */
StoredPlan *plan_store_take(PlanStore *store, const char *table, Slice id, size_t page);

/* A plan that `is_cancelled` is found no more. */
void plan_store_release(PlanStore *store, StoredPlan *stored, bool is_cancelled);

typedef struct PlanCounts {
    size_t plans;
    size_t memory;
} PlanCounts;

PlanCounts plan_store_count(PlanStore *store);

#endif
