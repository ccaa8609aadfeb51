/* Keeps the indexes of all tables that are shown up to date. A round takes the tables in turn. One
 * that takes long is left to a thread of its own, and later rounds pass over it until that ends. */
#ifndef ICEPIN_SERVER_SHARED_TABLES_REFRESHER_H
#define ICEPIN_SERVER_SHARED_TABLES_REFRESHER_H

#include "server/runtime/thread.h"
#include "server/server.h"

/* A zeroed one is stopped. */
typedef struct Refresher {
    Server *server;
    Ticker rounds;
    size_t clean_rounds;   /* Those that have begun since a listing last failed. */
    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t refresh_ended;
    struct Refresh *refreshes; /* Those whose threads have not been joined. */
    json_t *failing;           /* The set of names whose failure has been reported. */
} Refresher;

MUST_CHECK icepin_status refresher_start(Refresher *refresher, Server *server, icepin_error *error);
void refresher_stop(Refresher *refresher);

#endif
