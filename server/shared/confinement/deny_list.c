#include "server/shared/confinement/deny_list.h"

#include "server/shared/service.h"

enum { MOST_ADMITTED = 100000 };

/* The context is made before the server, so its callback finds the fence here. */
static Fence *_Atomic standing;
static _Thread_local bool may_read_behind;

void fence_let_read(bool may_read) {
    may_read_behind = may_read;
}

static bool keeps_name(Fence *fence, const char *name, bool or_above) {
    pthread_mutex_lock(&fence->mutex);
    bool keeps =
        places_cover(fence->places, name) || (or_above && places_lie_below(fence->places, name));
    pthread_mutex_unlock(&fence->mutex);
    return keeps;
}

bool server_may_touch(void *state, const char *true_name, bool changes) {
    (void)state;
    Fence *fence = standing;
    return !fence || (may_read_behind && !changes) || !keeps_name(fence, true_name, false);
}

bool fence_keeps(Fence *fence, PlaceKind kind, const char *place, bool or_above) {
    char name[ICEPIN_TRUE_NAME_SIZE];
    if (!fence->server)
        return false;
    if (kind != PLACE_UUID)
        return icepin_true_name(fence->server->options.context, place, name) &&
               keeps_name(fence, name, or_above);
    pthread_mutex_lock(&fence->mutex);
    bool keeps = places_have_uuid(fence->places, place);
    pthread_mutex_unlock(&fence->mutex);
    return keeps;
}

static icepin_status gather(Fence *fence, Places *out, icepin_error *error) {
    const ServerOptions *options = &fence->server->options;
    for (size_t i = 0; i < options->own_file_count; i++)
        TRY(places_add(out, options->context, PLACE_FOLDER, options->own_files[i], error));
    return census_add_places(&fence->census, out, error);
}

static icepin_status rebuild(Fence *fence, icepin_error *error) {
    Places *spare = json_object();
    icepin_status status = spare ? gather(fence, spare, error) : OUT_OF_MEMORY(error);
    if (status == ICEPIN_OK) {
        pthread_mutex_lock(&fence->mutex);
        Places *old = fence->places;
        fence->places = spare;
        spare = old;
        pthread_mutex_unlock(&fence->mutex);
        fence->census.has_news = false;
    }
    json_decref(spare);
    return status;
}

static icepin_status survey(Fence *fence, icepin_error *error) {
    fence_let_read(true);
    icepin_status status = census_take(&fence->census, error);
    fence_let_read(false);
    TRY(status);
    return fence->census.has_news ? rebuild(fence, error) : ICEPIN_OK;
}

static void run_survey(void *state) {
    Fence *fence = state;
    icepin_error error;
    double started = clock_now();
    bool has_failed = survey(fence, &error) != ICEPIN_OK;
    if (has_failed && !fence->has_failed)
        server_warn(fence->server, "find the files of", "the hidden tables", &error);
    pthread_mutex_lock(&fence->mutex);
    fence->last_survey = started;
    fence->has_failed = has_failed;
    pthread_cond_broadcast(&fence->surveyed);
    pthread_mutex_unlock(&fence->mutex);
}

bool fence_await(Fence *fence, double deadline) {
    double asked = clock_now();
    if (!fence->surveyor.tick)
        return true;
    ticker_wake(&fence->surveyor);
    pthread_mutex_lock(&fence->mutex);
    while (fence->last_survey < asked && wait_until(&fence->surveyed, &fence->mutex, deadline))
        continue;
    bool is_current = fence->last_survey >= asked && !fence->has_failed;
    pthread_mutex_unlock(&fence->mutex);
    return is_current;
}

static json_t *exchange_admitted(Fence *fence, json_t *admitted) {
    pthread_mutex_lock(&fence->mutex);
    json_t *old = fence->admitted;
    fence->admitted = admitted;
    pthread_mutex_unlock(&fence->mutex);
    return old;
}

json_t *fence_borrow_admitted(Fence *fence) {
    json_t *admitted = exchange_admitted(fence, NULL);
    return admitted ? admitted : json_object();
}

void fence_return_admitted(Fence *fence, json_t *admitted) {
    json_decref(json_object_size(admitted) > MOST_ADMITTED ? admitted
                                                           : exchange_admitted(fence, admitted));
}

icepin_status fence_start(Fence *fence, Server *server, icepin_error *error) {
    *fence = (Fence){server, .census = {server}, .mutex = PTHREAD_MUTEX_INITIALIZER,
                     .surveyed = PTHREAD_COND_INITIALIZER};
    TRY(rebuild(fence, error));
    standing = fence;
    if (server->options.pattern_count == 0)
        return ICEPIN_OK;
    icepin_status status = survey(fence, error);
    if (status != ICEPIN_OK)
        return FAIL(error, status, "cannot find the files of the hidden tables: %s",
                    error->message);
    fence->surveyor = (Ticker){run_survey, fence, server->options.follow_seconds};
    return ticker_start(&fence->surveyor, error);
}

void fence_stop(Fence *fence) {
    ticker_stop(&fence->surveyor);
    standing = NULL;
    census_free(&fence->census);
    json_decref(fence->places);
    json_decref(fence->admitted);
}
