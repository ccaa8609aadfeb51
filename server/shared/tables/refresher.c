#include "server/shared/tables/refresher.h"

#include <stdlib.h>

#include "server/shared/catalog/walk.h"
#include "server/shared/service.h"

static const double PATIENCE_SECONDS = 0.5;

/* One of them has the memory for sorting. The others have little, and sort in files. */
enum { MOST_AT_ONCE = 16, LITTLE_MEMORY = 32 << 20 };

/* Of the indexes of one table. */
typedef struct Refresh {
    Refresher *refresher;
    pthread_t thread;
    icepin_table *table;
    bool has_memory;
    bool has_failed;
    bool has_ended;
    struct Refresh *next;
    char name[];
} Refresh;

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
    bool is_news = !json_object_get(refresher->failing, name);
    json_object_set_new_nocheck(refresher->failing, name, json_true());
    pthread_mutex_unlock(&refresher->mutex);
    if (is_news)
        server_warn(refresher->server, "refresh the indexes of", name, error);
    refresher->server->metrics.refresh_failures++;
    return true;
}

static icepin_status refresh_index(void *state, const icepin_index_entry *index,
                                   icepin_error *error) {
    Refresh *refresh = state;
    Server *server = refresh->refresher->server;
    icepin_refresh_options options = {sizeof options, .memory = server->options.refresh_memory};
    if (!refresh->has_memory && (options.memory == 0 || options.memory > LITTLE_MEMORY))
        options.memory = LITTLE_MEMORY;
    icepin_refresh_report outcome = ICEPIN_REFRESH_REPORT_INIT;
    icepin_status status =
        icepin_index_refresh(refresh->table, index->name, &options, &outcome, error);
    if (status == ICEPIN_OK && outcome.outcome != ICEPIN_REFRESH_UNCHANGED) {
        server->metrics.refreshes++;
        shelf_hint(&server->shelf, refresh->name);
    } else if (status == ICEPIN_OK) {
        status = icepin_index_expire(refresh->table, index->name, NULL, NULL, error);
    }
    refresh->has_failed |= report(refresh->refresher, refresh->name, status, error);
    return status == ICEPIN_CANCELLED ? status : ICEPIN_OK;
}

static void *run_refresh(void *state) {
    Refresh *refresh = state;
    Refresher *refresher = refresh->refresher;
    icepin_error error;
    icepin_status status =
        server_open_table(refresher->server, refresh->name, &refresh->table, &error);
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
        for (Refresh **link = &refresher->refreshes, *it; (it = *link);) {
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
static icepin_status take_turn(Refresher *refresher, const char *name, icepin_error *error) {
    await_fewer(refresher, MOST_AT_ONCE - 1);
    bool has_memory = true;
    for (const Refresh *it = refresher->refreshes; it; it = it->next) {
        if (strcmp(it->name, name) == 0)
            return ICEPIN_OK;
        has_memory = has_memory && !it->has_memory;
    }
    Refresh *refresh = malloc(sizeof *refresh + strlen(name) + 1);
    if (!refresh)
        return OUT_OF_MEMORY(error);
    *refresh = (Refresh){refresher, .has_memory = has_memory, .next = refresher->refreshes};
    memcpy(refresh->name, name, strlen(name) + 1);
    icepin_status status = thread_start(&refresh->thread, run_refresh, refresh, error);
    if (status != ICEPIN_OK) {
        free(refresh);
        return status;
    }
    refresher->refreshes = refresh;
    double end = clock_now() + PATIENCE_SECONDS;
    while (!refresh->has_ended && wait_until(&refresher->refresh_ended, &refresher->mutex, end))
        continue;
    return ICEPIN_OK;
}

static icepin_status judge(void *state, const char *name, icepin_status status,
                           const icepin_error *error) {
    Refresher *refresher = state;
    if (!is_failure(status))
        return ICEPIN_OK;
    if (refresher->clean_rounds > 1)
        server_warn(refresher->server, "refresh the indexes of", name, error);
    refresher->clean_rounds = 0;
    refresher->server->metrics.refresh_failures++;
    return status == ICEPIN_CANCELLED ? status : ICEPIN_OK;
}

static icepin_status visit(void *state, Name name, const icepin_entry *entry, icepin_error *error) {
    Refresher *refresher = state;
    if (server_is_cancelled(NULL))
        return FAIL(error, ICEPIN_CANCELLED, "cancelled");
    if (strcmp(entry->format, ICEPIN_FORMAT_ICEBERG) != 0 ||
        !name_is_shown(&refresher->server->options, name, NAME_TABLE))
        return ICEPIN_OK;
    pthread_mutex_lock(&refresher->mutex);
    icepin_status status = take_turn(refresher, name.text, error);
    pthread_mutex_unlock(&refresher->mutex);
    return judge(refresher, name.text, status, error);
}

static void run_round(void *state) {
    Refresher *refresher = state;
    icepin_error error;
    refresher->clean_rounds++;
    icepin_status status =
        walk_catalog(refresher->server, (Visitor){visit, judge, refresher}, &error);
    judge(refresher, "the catalog", status, &error);
}

icepin_status refresher_start(Refresher *refresher, Server *server, icepin_error *error) {
    *refresher = (Refresher){server,
                             {run_round, refresher, server->options.refresh_seconds},
                             1,
                             PTHREAD_MUTEX_INITIALIZER,
                             PTHREAD_COND_INITIALIZER,
                             .failing = json_object()};
    return refresher->failing ? ticker_start(&refresher->rounds, error) : OUT_OF_MEMORY(error);
}

void refresher_stop(Refresher *refresher) {
    if (!refresher->server)
        return;
    ticker_stop(&refresher->rounds);
    pthread_mutex_lock(&refresher->mutex);
    await_fewer(refresher, 0);
    pthread_mutex_unlock(&refresher->mutex);
    json_decref(refresher->failing);
}
