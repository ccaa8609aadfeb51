#include "server/shared/tables/table_cache.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "server/shared/service.h"

static const double LOOKUP_IDLE_SECONDS = 60, TABLE_IDLE_SECONDS = 600, LONGEST_TICK = 0.25,
                    FENCE_SECONDS = 0.25;

/* Of one table at once. More than one are needed when a look hangs, or a commit overtakes it. */
enum { MOST_LOOKS = 4 };

typedef struct Slot Slot;

typedef struct Look {
    enum { LOOK_FREE, LOOK_UNDER_WAY, LOOK_ENDED } phase;
    Slot *slot;
    pthread_t thread;
    /* As they were at its start. */
    double started;
    uint64_t commits;
    uint64_t swaps;
    bool had_view;
} Look;

/* Only the keeper frees one, when no look and no request uses it. */
struct Slot {
    Shelf *shelf;
    View *view;            /* May be NULL. */
    uint64_t swaps;        /* How often it was replaced. */
    uint64_t commits;      /* Changes through this server. */
    uint64_t commits_seen; /* How many of them the view shows. */
    double last_used;
    bool is_hinted;

    /* When these looks started. */
    double last_look;
    double last_success;
    double last_failure;
    double in_doubt_since; /* The first after the last success, or HUGE_VAL if there is none. */
    icepin_error failure;

    Look looks[MOST_LOOKS];
    pthread_cond_t look_ended;
    size_t waiting;
    Slot *next;
    char name[];
};

/* Where the name's slot is linked, or would be. */
static Slot **find(Shelf *shelf, const char *name) {
    size_t hash = 0;
    for (const char *at = name; *at; at++)
        hash = hash * 31 + (unsigned char)*at;
    Slot **link = &shelf->buckets[hash % SHELF_BUCKETS];
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    return link;
}

/* NULL if memory runs out. */
static Slot *find_or_add(Shelf *shelf, const char *name) {
    Slot **link = find(shelf, name);
    if (!*link && (*link = malloc(sizeof **link + strlen(name) + 1))) {
        **link = (Slot){shelf, .in_doubt_since = HUGE_VAL, .look_ended = PTHREAD_COND_INITIALIZER};
        memcpy((*link)->name, name, strlen(name) + 1);
    }
    return *link;
}

static bool is_stale(const Slot *slot, double now) {
    return slot->view && now - slot->in_doubt_since > slot->shelf->server->options.stale_seconds;
}

static bool is_same(const View *a, const View *b) {
    return a && b && text_equal(&a->pointers, &b->pointers);
}

/* Such a table has not merely failed to answer: its rows are no longer to be had. */
static bool is_gone(icepin_status status) {
    return status == ICEPIN_NO_SUCH_TABLE || status == ICEPIN_UNSUPPORTED ||
           status == ICEPIN_ACCESS_DENIED;
}

/* The view goes on serving until it is stale. Gives whether the failure is news. */
static bool note_failure(const Look *look, const icepin_error *error) {
    Slot *slot = look->slot;
    bool is_first = slot->last_failure <= slot->last_success;
    if (look->started < slot->last_failure || look->started < slot->last_success)
        return false;
    slot->last_failure = look->started;
    slot->failure = *error;
    slot->shelf->server->metrics.follow_failures += slot->view != NULL;
    return is_first && slot->view;
}

/* `fresh` is NULL for a table that is gone. Gives the view that is left over. Of two looks that
 * overlap, either may have seen the later state, so the second to end cannot overrule the first. */
static View *note_success(const Look *look, View *fresh, const icepin_error *error) {
    Slot *slot = look->slot;
    View *spare = fresh;
    bool has_changed = !is_same(fresh, slot->view);
    if (look->started < slot->last_success || (has_changed && look->swaps != slot->swaps))
        return spare;
    if (has_changed) {
        slot->shelf->server->metrics.views_replaced += slot->view != NULL;
        spare = slot->view;
        slot->view = fresh;
        slot->swaps++;
    }
    slot->commits_seen = look->commits;
    slot->last_success = look->started;
    slot->in_doubt_since = slot->last_look > look->started ? slot->last_look : HUGE_VAL;
    if (!fresh)
        note_failure(look, error);
    return spare;
}

/* Preparing a new view is worth its time only while requests can use the old one. */
static void warm_up(Slot *slot, View *fresh) {
    pthread_mutex_lock(&slot->shelf->mutex);
    bool is_served =
        slot->view && slot->commits_seen == slot->commits && !is_stale(slot, clock_now());
    View *old = is_served ? view_retain(slot->view) : NULL;
    pthread_mutex_unlock(&slot->shelf->mutex);
    if (old)
        view_trim(old, clock_now() - LOOKUP_IDLE_SECONDS);
    if (old && fresh && !is_same(old, fresh))
        view_inherit(fresh, old);
    view_release(old);
}

static void *run_look(void *state) {
    Look *look = state;
    Slot *slot = look->slot;
    Shelf *shelf = slot->shelf;
    const ServerOptions *options = &shelf->server->options;
    icepin_error error;
    View *view;
    server_set_deadline(look->started + options->stale_seconds + options->timeout_seconds);
    /* A table is opened with the newest fence, unless that would keep it waiting. */
    if (!look->had_view)
        fence_await(&shelf->server->fence, look->started + FENCE_SECONDS);
    icepin_status status = view_open(shelf->server, slot->name, &view, &error);
    error.status = status;
    warm_up(slot, view);

    bool is_news = false;
    pthread_mutex_lock(&shelf->mutex);
    if (status == ICEPIN_OK || is_gone(status))
        view = note_success(look, view, &error);
    else
        is_news = note_failure(look, &error);
    pthread_cond_broadcast(&slot->look_ended);
    pthread_mutex_unlock(&shelf->mutex);

    if (is_news)
        server_warn(shelf->server, "follow", slot->name, &error);
    view_release(view);

    pthread_mutex_lock(&shelf->mutex);
    look->phase = LOOK_ENDED;
    pthread_cond_broadcast(&slot->look_ended);
    pthread_mutex_unlock(&shelf->mutex);
    return NULL;
}

/* Whether a look is under way that will see so many commits. Those that have ended are freed. */
static bool is_looking(Slot *slot, uint64_t commits) {
    bool is_found = false;
    for (Look *look = slot->looks; look < slot->looks + MOST_LOOKS; look++) {
        if (look->phase == LOOK_ENDED) {
            pthread_join(look->thread, NULL);
            look->phase = LOOK_FREE;
        }
        is_found = is_found || (look->phase == LOOK_UNDER_WAY && look->commits >= commits);
    }
    return is_found;
}

/* It does nothing while the table has all its looks. */
static void start_look(Slot *slot) {
    double now = clock_now();
    Look *look = slot->looks;
    if (slot->in_doubt_since > now)
        slot->in_doubt_since = now;
    while (look->phase != LOOK_FREE)
        if (++look == slot->looks + MOST_LOOKS)
            return;
    *look = (Look){LOOK_UNDER_WAY,       slot,
                   .started = now,       .commits = slot->commits,
                   .swaps = slot->swaps, .had_view = slot->view};
    slot->last_look = now;
    slot->is_hinted = false;
    icepin_error error;
    if (thread_start(&look->thread, run_look, look, &error) == ICEPIN_OK)
        return;
    note_failure(look, &error);
    look->phase = LOOK_FREE;
}

/* Waits for a view that shows the commits so far. A failure counts only if its look started after
 * the request, since the cause may have passed. */
static icepin_status await_view(Slot *slot, double now, icepin_error *error) {
    double seconds = slot->shelf->server->options.timeout_seconds, asked = clock_now();
    for (uint64_t commits = slot->commits; !slot->view || slot->commits_seen < commits;) {
        if (slot->last_failure < asked && !is_looking(slot, commits))
            start_look(slot);
        if (slot->last_failure >= asked && slot->view)
            return FAIL(error, ICEPIN_CANCELLED, "the table cannot be read since its change: %s",
                        slot->failure.message);
        if (slot->last_failure >= asked)
            return (*error = slot->failure).status;
        if (!wait_until(&slot->look_ended, &slot->shelf->mutex, now + seconds))
            return FAIL(error, ICEPIN_CANCELLED,
                        "the table did not open within the %g s that --timeout allows", seconds);
    }
    return ICEPIN_OK;
}

static icepin_status take(Slot *slot, double now, View **out, icepin_error *error) {
    slot->last_used = now;
    if (!slot->view || slot->commits_seen != slot->commits) {
        slot->waiting++;
        icepin_status status = await_view(slot, now, error);
        slot->waiting--;
        TRY(status);
    }
    if (is_stale(slot, now))
        return FAIL(error, ICEPIN_CANCELLED,
                    "the table has not been followed for the %g s that --max-stale allows, so its "
                    "rows may be out of date: %s",
                    slot->shelf->server->options.stale_seconds,
                    slot->last_failure > slot->last_success
                        ? slot->failure.message
                        : "its catalog or its storage does not answer");
    assert(slot->view);
    *out = view_retain(slot->view);
    return ICEPIN_OK;
}

icepin_status shelf_take(Shelf *shelf, const char *name, double now, View **out,
                         icepin_error *error) {
    *out = NULL;
    pthread_mutex_lock(&shelf->mutex);
    Slot *slot = find_or_add(shelf, name);
    icepin_status status = slot ? take(slot, now, out, error) : OUT_OF_MEMORY(error);
    pthread_mutex_unlock(&shelf->mutex);
    return status;
}

static void hint(Shelf *shelf, const char *name, bool outdates) {
    pthread_mutex_lock(&shelf->mutex);
    Slot *slot = *find(shelf, name);
    if (slot) {
        slot->commits += outdates;
        slot->is_hinted = true;
    }
    pthread_mutex_unlock(&shelf->mutex);
}

void shelf_outdate(Shelf *shelf, const char *name) {
    hint(shelf, name, true);
}

void shelf_hint(Shelf *shelf, const char *name) {
    hint(shelf, name, false);
}

ShelfCounts shelf_count(Shelf *shelf) {
    ShelfCounts counts = {0};
    double now = clock_now();
    pthread_mutex_lock(&shelf->mutex);
    for (size_t i = 0; i < SHELF_BUCKETS; i++) {
        for (const Slot *slot = shelf->buckets[i]; slot; slot = slot->next) {
            counts.followed += slot->view != NULL;
            counts.stale += is_stale(slot, now);
        }
    }
    pthread_mutex_unlock(&shelf->mutex);
    return counts;
}

/* A table that is in doubt gets several tries before it is stale, even beside a look that hangs. */
static bool is_due(Slot *slot, double now) {
    const ServerOptions *options = &slot->shelf->server->options;
    double passed = now - slot->last_look + slot->shelf->keeper.seconds / 2;
    if (!is_looking(slot, 0) && (slot->is_hinted || passed >= options->follow_seconds))
        return true;
    return slot->in_doubt_since <= now && passed >= options->stale_seconds / MOST_LOOKS;
}

static void free_slots(Slot *slot) {
    for (Slot *next; slot; slot = next) {
        next = slot->next;
        view_release(slot->view);
        pthread_cond_destroy(&slot->look_ended);
        free(slot);
    }
}

static void tend_bucket(Shelf *shelf, Slot **link) {
    Slot *unused = NULL;
    double now = clock_now();
    pthread_mutex_lock(&shelf->mutex);
    for (Slot *slot; (slot = *link);) {
        bool is_wanted = slot->view && slot->last_used >= now - TABLE_IDLE_SECONDS;
        if ((is_wanted || slot->waiting > 0) && is_due(slot, now))
            start_look(slot);
        if (is_wanted || slot->waiting > 0 || is_looking(slot, 0)) {
            link = &slot->next;
            continue;
        }
        *link = slot->next;
        slot->next = unused;
        unused = slot;
    }
    pthread_mutex_unlock(&shelf->mutex);
    free_slots(unused);
}

static void tend_all(void *state) {
    Shelf *shelf = state;
    for (size_t i = 0; i < SHELF_BUCKETS; i++)
        tend_bucket(shelf, &shelf->buckets[i]);
}

icepin_status shelf_start(Shelf *shelf, Server *server, icepin_error *error) {
    double seconds = server->options.follow_seconds;
    *shelf = (Shelf){server, PTHREAD_MUTEX_INITIALIZER,
                     .keeper = {tend_all, shelf, seconds < LONGEST_TICK ? seconds : LONGEST_TICK}};
    return ticker_start(&shelf->keeper, error);
}

void shelf_stop(Shelf *shelf) {
    ticker_stop(&shelf->keeper);
    for (size_t i = 0; shelf->server && i < SHELF_BUCKETS; i++) {
        pthread_mutex_lock(&shelf->mutex);
        for (Slot *slot = shelf->buckets[i]; slot; slot = slot->next)
            while (is_looking(slot, 0))
                pthread_cond_wait(&slot->look_ended, &shelf->mutex);
        pthread_mutex_unlock(&shelf->mutex);
        free_slots(shelf->buckets[i]);
    }
}
