/* server/shared/planning is the state behind Iceberg's server-side scan planning: whom to ask to
 * use it (this header), the plans that wait to be fetched, and what they show of missing indexes.
 *
 * A client that has been asked cannot fall back to planning for itself. So it is asked only where
 * a plan is known to work. Java's is told for each table. PyIceberg is told once for the catalog,
 * which is judged by some of its tables and by any that has failed. */
#ifndef ICEPIN_SERVER_SHARED_PLANNING_OFFER_H
#define ICEPIN_SERVER_SHARED_PLANNING_OFFER_H

#include "server/shared/catalog/name.h"

/* Set in a request to "client", it keeps the server from asking. */
#define PLANNING_HEADER "X-Icepin-Scan-Planning"

/* What was last found about reaching storage. It starts zeroed, but for the mutex. */
typedef struct Reachability {
    pthread_mutex_t mutex;
    json_t *reached; /* When, by the names of tables. The empty one stands for the catalog. */
    json_t *missed;
} Reachability;

void reachability_free(Reachability *known);

icepin_plan_client planning_client(const HttpRequest *request);

/* Adds to the "defaults" of the catalog's configuration. */
MUST_CHECK icepin_status planning_offer_catalog(Reachability *known, HttpRequest *request,
                                                json_t *defaults);

/* Adds to the "config" that goes with a table. `location` is NULL for one that is only staged. */
MUST_CHECK icepin_status planning_offer_table(Reachability *known, HttpRequest *request, Name name,
                                              const char *location, const char *metadata_json,
                                              json_t *config);

#endif
