/* server/shared/tables keeps tables open for the routes that read rows, and their indexes fresh.
 *
 * A table enters the cache with its first request, and leaves when none has come for a while. A
 * poll opens it anew, on a thread of its own, so that no table waits for another and no request
 * hangs with it. Polls come at intervals, and put a new OpenTable in place once that is ready. A
 * request waits for a poll only if the table is not open yet, or if it has been changed through
 * this server since it was opened. One mutex guards it all, and is never held for a poll. */
#ifndef ICEPIN_SERVER_SHARED_TABLES_TABLE_CACHE_H
#define ICEPIN_SERVER_SHARED_TABLES_TABLE_CACHE_H

#include "server/runtime/thread.h"
#include "server/shared/confinement/deny_list.h"
#include "server/shared/tables/open_table.h"

enum { TABLE_CACHE_BUCKETS = 256 };

/* A zeroed one is stopped. */
typedef struct TableCache {
    const ServerOptions *options;
    DenyList *deny_list;
    pthread_mutex_t mutex;
    struct CachedTable *buckets[TABLE_CACHE_BUCKETS];
    Timer timer; /* Starts the polls that are due, and evicts what is idle. */

    _Atomic uint64_t replacements; /* Of an open table by its successor. */
    _Atomic uint64_t poll_failures;
} TableCache;

MUST_CHECK icepin_status table_cache_start(TableCache *cache, const ServerOptions *options,
                                           DenyList *deny_list, icepin_error *error);

/* No request may be under way. */
void table_cache_stop(TableCache *cache);

/* The caller releases the table. ICEPIN_CANCELLED means that there is none that may be served. */
MUST_CHECK icepin_status table_cache_get(TableCache *cache, const char *name, double now,
                                         OpenTable **out, icepin_error *error);

/* The table may have changed, so no later request is given a state that was opened before. */
void table_cache_invalidate(TableCache *cache, const char *name);

/* The same rows may be had with better indexes, so the table is polled before it is due. */
void table_cache_hint(TableCache *cache, const char *name);

typedef struct TableCounts {
    size_t followed;
    size_t stale; /* Those of them that have not been followed for too long to be served. */
} TableCounts;

TableCounts table_cache_count(TableCache *cache);

#endif
