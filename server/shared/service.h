/* server/shared is what the protocols have in common: the catalog as clients see it, the
 * confinement of paths, and the open tables. A handler reaches it as `request->service`. */
#ifndef ICEPIN_SERVER_SHARED_SERVICE_H
#define ICEPIN_SERVER_SHARED_SERVICE_H

#include "server/http/daemon.h"
#include "server/shared/planning/offer.h"
#include "server/shared/planning/plan_metrics.h"
#include "server/shared/planning/plan_store.h"
#include "server/shared/tables/refresher.h"

/* It starts zeroed, but for the first group. */
typedef struct Service {
    const ServerOptions *options;
    const Daemon *daemon;

    DenyList deny_list;
    TableCache tables;
    Refresher refresher;
    atomic_size_t scans; /* Under way. */

    Reachability reachability;
    PlanStore plans;
    PlanMetrics plan_metrics;
    atomic_size_t plans_under_way;
} Service;

/* Of a table or a dataset. Where tables are hidden, only the log tells why it has failed. */
MUST_CHECK icepin_status service_drop_table(Service *service, const char *name, bool purges,
                                            icepin_error *error);

#endif
