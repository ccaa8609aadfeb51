#include "server/shared/confinement/deny_list.h"

#include "server/runtime/log.h"

enum { MOST_CHECKED = 100000 };

/* The context is made before the server, so its callback finds the list here. */
static DenyList *_Atomic active;
static _Thread_local bool bypasses_reads;

void deny_list_bypass_for_reads(bool may_read) {
    bypasses_reads = may_read;
}

static bool has_name(DenyList *list, const char *name, bool or_above) {
    pthread_mutex_lock(&list->mutex);
    bool is_denied =
        path_set_covers(list->paths, name) || (or_above && path_set_has_below(list->paths, name));
    pthread_mutex_unlock(&list->mutex);
    return is_denied;
}

bool deny_list_may_touch(const char *canonical_path, bool changes) {
    DenyList *list = active;
    return !list || (bypasses_reads && !changes) || !has_name(list, canonical_path, false);
}

bool deny_list_has(DenyList *list, ReferenceKind kind, const char *target, bool or_above) {
    char name[ICEPIN_CANONICAL_PATH_SIZE];
    if (!list->options)
        return false;
    if (kind != REFERENCE_UUID)
        return icepin_canonical_path(list->options->context, target, name) &&
               has_name(list, name, or_above);
    pthread_mutex_lock(&list->mutex);
    bool is_denied = path_set_has_uuid(list->paths, target);
    pthread_mutex_unlock(&list->mutex);
    return is_denied;
}

static icepin_status gather(DenyList *list, PathSet *out, icepin_error *error) {
    const ServerOptions *options = list->options;
    for (size_t i = 0; i < options->own_file_count; i++)
        TRY(path_set_add(out, options->context, REFERENCE_FOLDER, options->own_files[i], error));
    return hidden_tables_add_paths(&list->hidden, out, error);
}

static icepin_status rebuild(DenyList *list, icepin_error *error) {
    PathSet *spare = json_object();
    icepin_status status = spare ? gather(list, spare, error) : OUT_OF_MEMORY(error);
    if (status == ICEPIN_OK) {
        pthread_mutex_lock(&list->mutex);
        PathSet *old = list->paths;
        list->paths = spare;
        spare = old;
        pthread_mutex_unlock(&list->mutex);
        list->hidden.has_changed = false;
    }
    json_decref(spare);
    return status;
}

static icepin_status update(DenyList *list, icepin_error *error) {
    deny_list_bypass_for_reads(true);
    icepin_status status = hidden_tables_update(&list->hidden, error);
    deny_list_bypass_for_reads(false);
    TRY(status);
    return list->hidden.has_changed ? rebuild(list, error) : ICEPIN_OK;
}

static void run_update(void *state) {
    DenyList *list = state;
    icepin_error error;
    double started = clock_seconds();
    bool has_failed = update(list, &error) != ICEPIN_OK;
    if (has_failed && !list->has_failed)
        log_failure(list->options, "find the files of", "the hidden tables", &error);
    pthread_mutex_lock(&list->mutex);
    list->last_update = started;
    list->has_failed = has_failed;
    pthread_cond_broadcast(&list->updated);
    pthread_mutex_unlock(&list->mutex);
}

bool deny_list_await(DenyList *list, double deadline) {
    double asked = clock_seconds();
    if (!list->updater.tick)
        return true;
    timer_wake(&list->updater);
    pthread_mutex_lock(&list->mutex);
    while (list->last_update < asked && wait_until(&list->updated, &list->mutex, deadline))
        continue;
    bool is_current = list->last_update >= asked && !list->has_failed;
    pthread_mutex_unlock(&list->mutex);
    return is_current;
}

static json_t *exchange_checked(DenyList *list, json_t *checked) {
    pthread_mutex_lock(&list->mutex);
    json_t *old = list->checked;
    list->checked = checked;
    pthread_mutex_unlock(&list->mutex);
    return old;
}

json_t *deny_list_borrow_checked(DenyList *list) {
    json_t *checked = exchange_checked(list, NULL);
    return checked ? checked : json_object();
}

void deny_list_return_checked(DenyList *list, json_t *checked) {
    json_decref(json_object_size(checked) > MOST_CHECKED ? checked
                                                         : exchange_checked(list, checked));
}

icepin_status deny_list_start(DenyList *list, const ServerOptions *options, icepin_error *error) {
    *list = (DenyList){options, .hidden = {options}, .mutex = PTHREAD_MUTEX_INITIALIZER,
                       .updated = PTHREAD_COND_INITIALIZER};
    TRY(rebuild(list, error));
    active = list;
    if (options->pattern_count == 0 || !options->tables.catalog)
        return ICEPIN_OK;
    icepin_status status = update(list, error);
    if (status != ICEPIN_OK)
        return FAIL(error, status, "cannot find the files of the hidden tables: %s",
                    error->message);
    list->updater = (Timer){run_update, list, options->follow_seconds};
    return timer_start(&list->updater, error);
}

void deny_list_stop(DenyList *list) {
    timer_stop(&list->updater);
    active = NULL;
    hidden_tables_free(&list->hidden);
    json_decref(list->paths);
    json_decref(list->checked);
}
