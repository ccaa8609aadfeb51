#include "server/shared/tables/refresher.h"

#include <stdlib.h>

#include "server/runtime/cancel.h"
#include "server/runtime/log.h"
#include "server/shared/catalog/walk.h"

static const double PATIENCE_SECONDS = 0.5;

/* One of them has the memory for sorting. The others have little, and sort in files. */
enum { MOST_AT_ONCE = 16, LITTLE_MEMORY = 32 << 20 };

/* Of the indexes of one table. */
typedef struct TableRefresh {
    Refresher *refresher;
    pthread_t thread;
    icepin_table *table;
    bool has_memory;
    bool has_failed;
    bool has_ended;
    struct TableRefresh *next;
    char name[];
} TableRefresh;

/* An index of another type, or of another owner, is not for this server to refresh. */
static bool is_failure(icepin_status status) {
    bool is_gone = status == ICEPIN_NO_SUCH_NAMESPACE || status == ICEPIN_NO_SUCH_TABLE ||
                   status == ICEPIN_NO_SUCH_INDEX;
    return status != ICEPIN_OK && !is_gone && status != ICEPIN_UNSUPPORTED;
}

/* A failure is reported once for as long as it lasts. Gives whether `status` is one. */
static bool report(Refresher *refresher, const char *name, icepin_status status,
                   const icepin_error *error) {
    if (!is_failure(status))
        return false;
    pthread_mutex_lock(&refresher->mutex);
    bool is_new = !json_object_get(refresher->failing, name);
    json_object_set_new_nocheck(refresher->failing, name, json_true());
    pthread_mutex_unlock(&refresher->mutex);
    if (is_new)
        log_failure(refresher->options, "refresh the indexes of", name, error);
    refresher->failures++;
    return true;
}

static icepin_status refresh_index(void *state, const icepin_index_entry *index,
                                   icepin_error *error) {
    TableRefresh *refresh = state;
    Refresher *refresher = refresh->refresher;
    icepin_refresh_options options = {sizeof options, .memory = refresher->options->refresh_memory};
    if (!refresh->has_memory && (options.memory == 0 || options.memory > LITTLE_MEMORY))
        options.memory = LITTLE_MEMORY;
    icepin_refresh_report outcome = ICEPIN_REFRESH_REPORT_INIT;
    icepin_status status =
        icepin_index_refresh(refresh->table, index->name, &options, &outcome, error);
    if (status == ICEPIN_OK && outcome.outcome != ICEPIN_REFRESH_UNCHANGED) {
        refresher->commits++;
        table_cache_hint(refresher->tables, refresh->name);
    } else if (status == ICEPIN_OK || status == ICEPIN_UNSUPPORTED) {
        status = icepin_index_expire(refresh->table, index->name, NULL, NULL, error);
    }
    refresh->has_failed |= report(refresher, refresh->name, status, error);
    return status == ICEPIN_CANCELLED ? status : ICEPIN_OK;
}

static void *run_refresh(void *state) {
    TableRefresh *refresh = state;
    Refresher *refresher = refresh->refresher;
    icepin_error error;
    icepin_status status =
        name_open_table(refresher->options, refresh->name, &refresh->table, &error);
    if (status == ICEPIN_OK)
        status = icepin_index_list(refresh->table, refresh_index, refresh, &error);
    icepin_table_close(refresh->table);
    refresh->has_failed |= report(refresher, refresh->name, status, &error);
    pthread_mutex_lock(&refresher->mutex);
    if (!refresh->has_failed)
        json_object_del(refresher->failing, refresh->name);
    refresh->has_ended = true;
    pthread_cond_signal(&refresher->refresh_ended);
    pthread_mutex_unlock(&refresher->mutex);
    return NULL;
}

/* With the mutex held. Waits until at most `most` are under way, and frees the others. */
static void await_fewer(Refresher *refresher, size_t most) {
    for (size_t count = 0;; count = 0) {
        for (TableRefresh **link = &refresher->refreshes, *it; (it = *link);) {
            if (it->has_ended) {
                pthread_join(it->thread, NULL);
                *link = it->next;
                free(it);
            } else {
                link = &it->next;
                count++;
            }
        }
        if (count <= most)
            return;
        pthread_cond_wait(&refresher->refresh_ended, &refresher->mutex);
    }
}

/* With the mutex held. */
static icepin_status start_refresh(Refresher *refresher, const char *name, icepin_error *error) {
    await_fewer(refresher, MOST_AT_ONCE - 1);
    bool has_memory = true;
    for (const TableRefresh *it = refresher->refreshes; it; it = it->next) {
        if (strcmp(it->name, name) == 0)
            return ICEPIN_OK;
        has_memory = has_memory && !it->has_memory;
    }
    TableRefresh *refresh = malloc(sizeof *refresh + strlen(name) + 1);
    if (!refresh)
        return OUT_OF_MEMORY(error);
    *refresh = (TableRefresh){refresher, .has_memory = has_memory, .next = refresher->refreshes};
    memcpy(refresh->name, name, strlen(name) + 1);
    icepin_status status = thread_start(&refresh->thread, run_refresh, refresh, error);
    if (status != ICEPIN_OK) {
        free(refresh);
        return status;
    }
    refresher->refreshes = refresh;
    double end = clock_seconds() + PATIENCE_SECONDS;
    while (!refresh->has_ended && wait_until(&refresher->refresh_ended, &refresher->mutex, end))
        continue;
    return ICEPIN_OK;
}

static icepin_status on_failure(void *state, const char *name, icepin_status status,
                                const icepin_error *error) {
    Refresher *refresher = state;
    if (!is_failure(status))
        return ICEPIN_OK;
    if (refresher->clean_rounds > 1)
        log_failure(refresher->options, "refresh the indexes of", name, error);
    refresher->clean_rounds = 0;
    refresher->failures++;
    return status == ICEPIN_CANCELLED ? status : ICEPIN_OK;
}

static icepin_status visit(void *state, Name name, const icepin_entry *entry, icepin_error *error) {
    Refresher *refresher = state;
    if (cancel_is_due(NULL))
        return FAIL(error, ICEPIN_CANCELLED, "cancelled");
    if (strcmp(entry->format, ICEPIN_FORMAT_ICEBERG) != 0 ||
        !name_is_shown(refresher->options, name, NAME_TABLE))
        return ICEPIN_OK;
    pthread_mutex_lock(&refresher->mutex);
    icepin_status status = start_refresh(refresher, name.text, error);
    pthread_mutex_unlock(&refresher->mutex);
    return on_failure(refresher, name.text, status, error);
}

static void run_round(void *state) {
    Refresher *refresher = state;
    icepin_error error;
    refresher->clean_rounds++;
    icepin_status status =
        walk_catalog(refresher->options, (CatalogVisitor){visit, on_failure, refresher}, &error);
    on_failure(refresher, "the catalog", status, &error);
}

icepin_status refresher_start(Refresher *refresher, const ServerOptions *options,
                              TableCache *tables, icepin_error *error) {
    /* The counters are left alone, since requests may be reading them already. */
    refresher->options = options;
    refresher->tables = tables;
    refresher->rounds = (Timer){run_round, refresher, options->refresh_seconds};
    refresher->clean_rounds = 1;
    refresher->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    refresher->refresh_ended = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    refresher->failing = json_object();
    return refresher->failing ? timer_start(&refresher->rounds, error) : OUT_OF_MEMORY(error);
}

void refresher_stop(Refresher *refresher) {
    if (!refresher->options)
        return;
    timer_stop(&refresher->rounds);
    pthread_mutex_lock(&refresher->mutex);
    await_fewer(refresher, 0);
    pthread_mutex_unlock(&refresher->mutex);
    json_decref(refresher->failing);
}
