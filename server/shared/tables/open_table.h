/* One state of a table and its indexes, with the lookups that are prepared for it. It never moves
 * on to a later state: a successor takes its place, and it ends with its last request. */
#ifndef ICEPIN_SERVER_SHARED_TABLES_OPEN_TABLE_H
#define ICEPIN_SERVER_SHARED_TABLES_OPEN_TABLE_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "server/runtime/options.h"

typedef struct OpenTable {
    atomic_size_t references;
    const ServerOptions *options;
    icepin_table *handle;
    char snapshot[24]; /* Its ID in JSON. */
    Buffer version; /* The metadata files of the table and its indexes, and its imports' stamp. */

    pthread_mutex_t mutex; /* Guards the pools and their lookups. */
    pthread_cond_t returned;
    struct LookupPool *pools;
    size_t pool_count;
} OpenTable;

MUST_CHECK icepin_status open_table_load(const ServerOptions *options, const char *name,
                                         OpenTable **out, icepin_error *error);

/* For one request: it has no version. It takes over `handle`, even if it fails. */
MUST_CHECK icepin_status open_table_adopt(const ServerOptions *options, icepin_table *handle,
                                          OpenTable **out, icepin_error *error);

static inline OpenTable *open_table_retain(OpenTable *table) {
    table->references++;
    return table;
}

/* `table` may be NULL. */
void open_table_release(OpenTable *table);

/* Asks for the rows of one key. */
typedef struct KeyQuery {
    icepin_lookup_options options;
    const icepin_value *key; /* Each value is text. */
} KeyQuery;

/* Appends the answer. ICEPIN_SCAN_LIMIT also stands for one that calls for a scan, since it is too
 * long to hold, or since the table has no room for another pool of lookups. */
MUST_CHECK icepin_status open_table_lookup(OpenTable *table, const KeyQuery *query, double now,
                                           Buffer *out, icepin_error *error);

/* Prepares and tries the lookups that `old` has, so that no request has to. No other thread may
 * see `table` yet. */
void open_table_inherit(OpenTable *table, OpenTable *old);

/* Closes the lookups that were last used before `time`. */
void open_table_trim(OpenTable *table, double time);

#endif
