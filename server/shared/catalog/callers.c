#include "server/shared/catalog/callers.h"

#include <stdlib.h>

#include "base/clock.h"

enum { MOST_CALLERS = 128, IDLE_SECONDS = 600, MOST_PREFIXES = 1024 };

/* After this, the upstream is asked for its settings again. */
enum { LIFETIME_SECONDS = 3600 };

void caller_release(Caller *caller) {
    if (!caller || --caller->references > 0)
        return;
    icepin_catalog_close(caller->catalog);
    icepin_context_close(caller->context);
    buffer_free(&caller->key);
    free(caller);
}

static void release_all(Caller *caller) {
    for (Caller *next; caller; caller = next) {
        next = caller->next;
        caller_release(caller);
    }
}

void callers_free(Callers *callers) {
    release_all(callers->first);
    json_decref(callers->prefixes);
}

/* A key holds a secret, so the time must not tell how much of it was guessed. */
static bool is_same_key(Slice a, Slice b) {
    volatile uint8_t difference = a.size != b.size;
    for (size_t i = 0; a.size == b.size && i < a.size; i++)
        difference |= a.data[i] ^ b.data[i];
    return difference == 0;
}

/* Puts a caller first, and gives the list of those that are one too many or idle. */
static Caller *put_first(Callers *callers, Caller *caller) {
    Caller **link = &caller->next, *spare;
    caller->references++;
    caller->last_used = clock_seconds();
    caller->next = callers->first;
    callers->first = caller;
    for (size_t count = 1;
         *link && count < MOST_CALLERS && (*link)->last_used > caller->last_used - IDLE_SECONDS;
         count++)
        link = &(*link)->next;
    spare = *link;
    *link = NULL;
    return spare;
}

Caller *callers_find(Callers *callers, Slice key) {
    Caller **link = &callers->first, *spare = NULL;
    double oldest = clock_seconds() - LIFETIME_SECONDS;
    pthread_mutex_lock(&callers->mutex);
    while (*link && ((*link)->opened < oldest || !is_same_key(buffer_slice(&(*link)->key), key)))
        link = &(*link)->next;
    Caller *found = *link;
    if (found) {
        *link = found->next;
        spare = put_first(callers, found);
    }
    pthread_mutex_unlock(&callers->mutex);
    release_all(spare);
    return found;
}

icepin_status callers_add(Callers *callers, Slice key, icepin_relay *relay,
                          const icepin_relay_caller *who, Caller **out, icepin_error *error) {
    Caller *caller = malloc(sizeof *caller);
    if (!caller)
        return OUT_OF_MEMORY(error);
    *caller = (Caller){1, .key = {&system_allocator}, .opened = clock_seconds()};
    icepin_status status = buffer_append(&caller->key, key.data, key.size, error);
    if (status == ICEPIN_OK)
        status = icepin_relay_open_catalog(relay, who, &caller->context, &caller->catalog, error);
    if (status != ICEPIN_OK) {
        caller_release(caller);
        return status;
    }
    pthread_mutex_lock(&callers->mutex);
    Caller *spare = put_first(callers, caller);
    pthread_mutex_unlock(&callers->mutex);
    release_all(spare);
    *out = caller;
    return ICEPIN_OK;
}

icepin_status callers_note_prefix(Callers *callers, const char *prefix, KnownPrefix known,
                                  icepin_error *error) {
    LOCK_SCOPE(&callers->mutex);
    if (!callers->prefixes)
        callers->prefixes = json_object();
    if (json_object_size(callers->prefixes) == MOST_PREFIXES &&
        !json_object_get(callers->prefixes, prefix))
        json_object_del(callers->prefixes,
                        json_object_iter_key(json_object_iter(callers->prefixes)));
    json_t *warehouse = known.warehouse ? json_string_nocheck(known.warehouse) : json_null();
    return json_set_unchecked(
        callers->prefixes, prefix,
        json_pack("{soss}", "warehouse", warehouse, "settings", known.settings), error);
}

icepin_status callers_find_prefix(Callers *callers, const char *prefix, Arena *arena,
                                  KnownPrefix *out, icepin_error *error) {
    LOCK_SCOPE(&callers->mutex);
    const json_t *known = json_object_get(callers->prefixes, prefix);
    TRY(arena_text(arena, json_text(known, "warehouse"), &out->warehouse, error));
    return arena_text(arena, json_text(known, "settings"), &out->settings, error);
}
