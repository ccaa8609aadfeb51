/* Keeps the indexes of all tables that are shown up to date. A round takes the tables in turn. One
 * that takes long is left to a thread of its own, and later rounds skip it until that ends. */
#ifndef ICEPIN_SERVER_SHARED_TABLES_REFRESHER_H
#define ICEPIN_SERVER_SHARED_TABLES_REFRESHER_H

#include "server/shared/tables/table_cache.h"

/* A zeroed one is stopped. */
typedef struct Refresher {
    const ServerOptions *options;
    TableCache *tables;
    Timer rounds;
    size_t clean_rounds; /* Those that have begun since a listing last failed. */
    _Atomic uint64_t commits;
    _Atomic uint64_t failures;

    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t refresh_ended;
    struct TableRefresh *refreshes; /* Those whose threads have not been joined. */
    json_t *failing;                /* The set of names whose failure has been reported. */
} Refresher;

MUST_CHECK icepin_status refresher_start(Refresher *refresher, const ServerOptions *options,
                                         TableCache *tables, icepin_error *error);
void refresher_stop(Refresher *refresher);

#endif
