#include "server/shared/tables/table_cache.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "server/runtime/cancel.h"
#include "server/runtime/log.h"

static const double LOOKUP_IDLE_SECONDS = 60, TABLE_IDLE_SECONDS = 600, LONGEST_TICK = 0.25,
                    DENY_LIST_SECONDS = 0.25;

/* Of one table at once. More than one are needed when a poll hangs, or a commit overtakes
 * it. */
enum { MOST_POLLS = 4 };

typedef struct CachedTable CachedTable;

typedef struct Poll {
    enum { POLL_FREE, POLL_UNDER_WAY, POLL_ENDED } phase;
    CachedTable *entry;
    pthread_t thread;
    /* As they were at its start. */
    double started;
    uint64_t commits;
    uint64_t swaps;
    bool was_open;
} Poll;

/* Only the timer frees one, when no poll and no request uses it. */
struct CachedTable {
    TableCache *cache;
    OpenTable *table;      /* May be NULL. */
    uint64_t swaps;        /* How often it was replaced. */
    uint64_t commits;      /* Changes through this server. */
    uint64_t commits_seen; /* How many of them the table shows. */
    double last_used;
    bool is_hinted;

    /* When these polls started. */
    double last_poll;
    double last_success;
    double last_failure;
    double unconfirmed_since; /* The first after the last success, or HUGE_VAL if there is none. */
    icepin_error failure;

    Poll polls[MOST_POLLS];
    pthread_cond_t poll_ended;
    size_t waiting;
    CachedTable *next;
    char name[];
};

/* Where the name's entry is linked, or would be. */
static CachedTable **find(TableCache *cache, const char *name) {
    uint64_t hash = hash_bytes(slice_of(name), 0);
    CachedTable **link = &cache->buckets[hash % TABLE_CACHE_BUCKETS];
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    return link;
}

/* NULL if memory runs out. */
static CachedTable *find_or_add(TableCache *cache, const char *name) {
    CachedTable **link = find(cache, name);
    if (!*link && (*link = malloc(sizeof **link + strlen(name) + 1))) {
        **link = (CachedTable){cache, .unconfirmed_since = HUGE_VAL,
                               .poll_ended = PTHREAD_COND_INITIALIZER};
        memcpy((*link)->name, name, strlen(name) + 1);
    }
    return *link;
}

static bool is_stale(const CachedTable *entry, double now) {
    return entry->table && now - entry->unconfirmed_since > entry->cache->options->stale_seconds;
}

static bool is_same(const OpenTable *a, const OpenTable *b) {
    return a && b && slice_equal(buffer_slice(&a->version), buffer_slice(&b->version));
}

/* Such a table has not merely failed to answer: its rows are no longer to be had. */
static bool is_gone(icepin_status status) {
    return status == ICEPIN_NO_SUCH_TABLE || status == ICEPIN_UNSUPPORTED ||
           status == ICEPIN_ACCESS_DENIED;
}

/* The open table goes on serving until it is stale. Gives whether the failure is new. */
static bool note_failure(const Poll *poll, const icepin_error *error) {
    CachedTable *entry = poll->entry;
    bool is_first = entry->last_failure <= entry->last_success;
    if (poll->started < entry->last_failure || poll->started < entry->last_success)
        return false;
    entry->last_failure = poll->started;
    entry->failure = *error;
    entry->cache->poll_failures += entry->table != NULL;
    return is_first && entry->table;
}

/* `fresh` is NULL for a table that is gone. Gives the open table that is left over. Of two polls
 * that overlap, either may have seen the later state, so the second to end cannot overrule the
 * first. */
static OpenTable *note_success(const Poll *poll, OpenTable *fresh, const icepin_error *error) {
    CachedTable *entry = poll->entry;
    OpenTable *spare = fresh;
    bool has_changed = !is_same(fresh, entry->table);
    if (poll->started < entry->last_success || (has_changed && poll->swaps != entry->swaps))
        return spare;
    if (has_changed) {
        entry->cache->replacements += entry->table != NULL;
        spare = entry->table;
        entry->table = fresh;
        entry->swaps++;
    }
    entry->commits_seen = poll->commits;
    entry->last_success = poll->started;
    entry->unconfirmed_since = entry->last_poll > poll->started ? entry->last_poll : HUGE_VAL;
    if (!fresh)
        note_failure(poll, error);
    return spare;
}

/* Preparing a successor is worth its time only while requests can use the old one. */
static void warm_up(CachedTable *entry, OpenTable *fresh) {
    pthread_mutex_lock(&entry->cache->mutex);
    bool is_served =
        entry->table && entry->commits_seen == entry->commits && !is_stale(entry, clock_seconds());
    OpenTable *old = is_served ? open_table_retain(entry->table) : NULL;
    pthread_mutex_unlock(&entry->cache->mutex);
    if (old)
        open_table_trim(old, clock_seconds() - LOOKUP_IDLE_SECONDS);
    if (old && fresh && !is_same(old, fresh))
        open_table_inherit(fresh, old);
    open_table_release(old);
}

static void *run_poll(void *state) {
    Poll *poll = state;
    CachedTable *entry = poll->entry;
    TableCache *cache = entry->cache;
    const ServerOptions *options = cache->options;
    icepin_error error;
    OpenTable *table;
    cancel_at(poll->started + options->stale_seconds + options->timeout_seconds);
    /* A table is opened with the newest deny list, unless that would keep it waiting. */
    if (!poll->was_open)
        deny_list_await(cache->deny_list, poll->started + DENY_LIST_SECONDS);
    icepin_status status = open_table_load(options, entry->name, &table, &error);
    error.status = status;
    warm_up(entry, table);

    bool is_new = false;
    pthread_mutex_lock(&cache->mutex);
    if (status == ICEPIN_OK || is_gone(status))
        table = note_success(poll, table, &error);
    else
        is_new = note_failure(poll, &error);
    pthread_cond_broadcast(&entry->poll_ended);
    pthread_mutex_unlock(&cache->mutex);

    if (is_new)
        log_failure(options, "follow", entry->name, &error);
    open_table_release(table);

    pthread_mutex_lock(&cache->mutex);
    poll->phase = POLL_ENDED;
    pthread_cond_broadcast(&entry->poll_ended);
    pthread_mutex_unlock(&cache->mutex);
    return NULL;
}

/* Whether a poll is under way that will see so many commits. Those that have ended are freed. */
static bool is_polling(CachedTable *entry, uint64_t commits) {
    bool is_found = false;
    for (Poll *poll = entry->polls; poll < entry->polls + MOST_POLLS; poll++) {
        if (poll->phase == POLL_ENDED) {
            pthread_join(poll->thread, NULL);
            poll->phase = POLL_FREE;
        }
        is_found = is_found || (poll->phase == POLL_UNDER_WAY && poll->commits >= commits);
    }
    return is_found;
}

/* It does nothing while the table has all its polls. */
static void start_poll(CachedTable *entry) {
    double now = clock_seconds();
    Poll *poll = entry->polls;
    if (entry->unconfirmed_since > now)
        entry->unconfirmed_since = now;
    while (poll->phase != POLL_FREE)
        if (++poll == entry->polls + MOST_POLLS)
            return;
    *poll = (Poll){POLL_UNDER_WAY,        entry,
                   .started = now,        .commits = entry->commits,
                   .swaps = entry->swaps, .was_open = entry->table};
    entry->last_poll = now;
    entry->is_hinted = false;
    icepin_error error;
    if (thread_start(&poll->thread, run_poll, poll, &error) == ICEPIN_OK)
        return;
    note_failure(poll, &error);
    poll->phase = POLL_FREE;
}

/* Waits for a state that shows the commits so far. A failure counts only if its poll started after
 * the request, since the cause may have passed. */
static icepin_status await_table(CachedTable *entry, double now, icepin_error *error) {
    double seconds = entry->cache->options->timeout_seconds, asked = clock_seconds();
    for (uint64_t commits = entry->commits; !entry->table || entry->commits_seen < commits;) {
        if (entry->last_failure < asked && !is_polling(entry, commits))
            start_poll(entry);
        if (entry->last_failure >= asked && entry->table)
            return FAIL(error, ICEPIN_CANCELLED,
                        "the table has changed, and its new state cannot be read: %s",
                        entry->failure.message);
        if (entry->last_failure >= asked)
            return error_copy(error, &entry->failure);
        if (!wait_until(&entry->poll_ended, &entry->cache->mutex, now + seconds))
            return FAIL(error, ICEPIN_CANCELLED,
                        "the table did not open within the %g s that --timeout allows", seconds);
    }
    return ICEPIN_OK;
}

static icepin_status take(CachedTable *entry, double now, OpenTable **out, icepin_error *error) {
    entry->last_used = now;
    if (!entry->table || entry->commits_seen != entry->commits) {
        entry->waiting++;
        icepin_status status = await_table(entry, now, error);
        entry->waiting--;
        TRY(status);
    }
    if (is_stale(entry, now))
        return FAIL(error, ICEPIN_CANCELLED,
                    "the server could not check the table for changes within the %g s that "
                    "--max-stale allows, so its rows may be out of date: %s",
                    entry->cache->options->stale_seconds,
                    entry->last_failure > entry->last_success
                        ? entry->failure.message
                        : "its catalog or its storage does not answer");
    assert(entry->table);
    *out = open_table_retain(entry->table);
    return ICEPIN_OK;
}

icepin_status table_cache_get(TableCache *cache, const char *name, double now, OpenTable **out,
                              icepin_error *error) {
    *out = NULL;
    pthread_mutex_lock(&cache->mutex);
    CachedTable *entry = find_or_add(cache, name);
    icepin_status status = entry ? take(entry, now, out, error) : OUT_OF_MEMORY(error);
    pthread_mutex_unlock(&cache->mutex);
    return status;
}

static void hint(TableCache *cache, const char *name, bool invalidates) {
    pthread_mutex_lock(&cache->mutex);
    CachedTable *entry = *find(cache, name);
    if (entry) {
        entry->commits += invalidates;
        entry->is_hinted = true;
    }
    pthread_mutex_unlock(&cache->mutex);
}

void table_cache_invalidate(TableCache *cache, const char *name) {
    hint(cache, name, true);
}

void table_cache_hint(TableCache *cache, const char *name) {
    hint(cache, name, false);
}

TableCounts table_cache_count(TableCache *cache) {
    TableCounts counts = {0};
    double now = clock_seconds();
    pthread_mutex_lock(&cache->mutex);
    for (size_t i = 0; i < TABLE_CACHE_BUCKETS; i++) {
        for (const CachedTable *entry = cache->buckets[i]; entry; entry = entry->next) {
            counts.followed += entry->table != NULL;
            counts.stale += is_stale(entry, now);
        }
    }
    pthread_mutex_unlock(&cache->mutex);
    return counts;
}

/* An unconfirmed table gets several tries before it is stale, even beside a poll that hangs. */
static bool is_due(CachedTable *entry, double now) {
    const ServerOptions *options = entry->cache->options;
    double passed = now - entry->last_poll + entry->cache->timer.seconds / 2;
    if (!is_polling(entry, 0) && (entry->is_hinted || passed >= options->follow_seconds))
        return true;
    return entry->unconfirmed_since <= now && passed >= options->stale_seconds / MOST_POLLS;
}

static void free_entries(CachedTable *entry) {
    for (CachedTable *next; entry; entry = next) {
        next = entry->next;
        open_table_release(entry->table);
        pthread_cond_destroy(&entry->poll_ended);
        free(entry);
    }
}

static void maintain_bucket(TableCache *cache, CachedTable **link) {
    CachedTable *unused = NULL;
    double now = clock_seconds();
    pthread_mutex_lock(&cache->mutex);
    for (CachedTable *entry; (entry = *link);) {
        bool is_wanted = entry->table && entry->last_used >= now - TABLE_IDLE_SECONDS;
        if ((is_wanted || entry->waiting > 0) && is_due(entry, now))
            start_poll(entry);
        if (is_wanted || entry->waiting > 0 || is_polling(entry, 0)) {
            link = &entry->next;
            continue;
        }
        *link = entry->next;
        entry->next = unused;
        unused = entry;
    }
    pthread_mutex_unlock(&cache->mutex);
    free_entries(unused);
}

static void maintain(void *state) {
    TableCache *cache = state;
    for (size_t i = 0; i < TABLE_CACHE_BUCKETS; i++)
        maintain_bucket(cache, &cache->buckets[i]);
}

icepin_status table_cache_start(TableCache *cache, const ServerOptions *options,
                                DenyList *deny_list, icepin_error *error) {
    *cache = (TableCache){options, deny_list, PTHREAD_MUTEX_INITIALIZER,
                          .timer = {maintain, cache, MIN(options->follow_seconds, LONGEST_TICK)}};
    return timer_start(&cache->timer, error);
}

void table_cache_stop(TableCache *cache) {
    timer_stop(&cache->timer);
    for (size_t i = 0; cache->options && i < TABLE_CACHE_BUCKETS; i++) {
        pthread_mutex_lock(&cache->mutex);
        for (CachedTable *entry = cache->buckets[i]; entry; entry = entry->next)
            while (is_polling(entry, 0))
                pthread_cond_wait(&entry->poll_ended, &cache->mutex);
        pthread_mutex_unlock(&cache->mutex);
        free_entries(cache->buckets[i]);
    }
}
