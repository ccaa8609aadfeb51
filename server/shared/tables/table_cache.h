/* The views of the tables that rows are asked of. A table comes onto the shelf with its first
 * request, and leaves when none has come for a while.
 *
 * A look opens a table anew, on a thread of its own, so that no table waits for another and no
 * request hangs with it. Looks come at intervals, and put a new view in place once that is ready. A
 * request waits for a look only if there is no view yet, or if the table has been changed through
 * this server since the view was opened. One mutex guards it all, and is never held for a look. */
#ifndef ICEPIN_SERVER_SHARED_TABLES_TABLE_CACHE_H
#define ICEPIN_SERVER_SHARED_TABLES_TABLE_CACHE_H

#include "server/runtime/thread.h"
#include "server/shared/tables/open_table.h"

enum { SHELF_BUCKETS = 256 };

/* A zeroed one is stopped. */
typedef struct Shelf {
    Server *server;
    pthread_mutex_t mutex;
    struct Slot *buckets[SHELF_BUCKETS];
    Ticker keeper; /* Starts the looks that are due, and clears away what is idle. */
} Shelf;

MUST_CHECK icepin_status shelf_start(Shelf *shelf, Server *server, icepin_error *error);

/* No request may be under way. */
void shelf_stop(Shelf *shelf);

/* The caller releases the view. ICEPIN_CANCELLED means that there is none that may be served. */
MUST_CHECK icepin_status shelf_take(Shelf *shelf, const char *name, double now, View **out,
                                    icepin_error *error);

/* The table may have changed, so no later request is given a view that was opened before. */
void shelf_outdate(Shelf *shelf, const char *name);

/* A better view with the same rows may be had, so the table is looked at before it is due. */
void shelf_hint(Shelf *shelf, const char *name);

typedef struct ShelfCounts {
    size_t followed;
    size_t stale; /* Those of them that have not been followed for too long to be served. */
} ShelfCounts;

ShelfCounts shelf_count(Shelf *shelf);

#endif
