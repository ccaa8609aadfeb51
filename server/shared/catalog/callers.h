/* What a forwarding server remembers between requests: an open catalog for each recent caller, and
 * for each prefix the warehouse that clients have asked for to get it.
 *
 * None of it is a permission. A caller's catalog only spares the request for the upstream's
 * settings, and keeps the connections to storage. One mutex guards it all. */
#ifndef ICEPIN_SERVER_SHARED_CATALOG_CALLERS_H
#define ICEPIN_SERVER_SHARED_CATALOG_CALLERS_H

#include <stdatomic.h>

#include "server/runtime/json.h"
#include "server/runtime/options.h"

typedef struct Caller {
    atomic_size_t references;
    icepin_context *context;
    icepin_catalog *catalog;

    /* The list's own. */
    Buffer key;
    double opened;
    double last_used;
    struct Caller *next;
} Caller;

/* Starts as {PTHREAD_MUTEX_INITIALIZER}. */
typedef struct Callers {
    pthread_mutex_t mutex;
    Caller *first; /* The last to be used. */
    json_t *prefixes;
} Callers;

void callers_free(Callers *callers);

/* Gives NULL, or one to be released. `key` is the prefix and the headers that tell who is asking.
 */
Caller *callers_find(Callers *callers, Slice key);

/* Opens the catalog as this caller sees it, and keeps it. `*out` is to be released. */
MUST_CHECK icepin_status callers_add(Callers *callers, Slice key, icepin_relay *relay,
                                     const icepin_relay_caller *who, Caller **out,
                                     icepin_error *error);

/* `caller` may be NULL. */
void caller_release(Caller *caller);

typedef struct KnownPrefix {
    const char *warehouse; /* NULL if none was asked for. */
    const char *settings;  /* An answer for /v1/config, cut down to what is the same for all. */
} KnownPrefix;

MUST_CHECK icepin_status callers_note_prefix(Callers *callers, const char *prefix,
                                             KnownPrefix known, icepin_error *error);

/* Copies it to the arena. Both members are NULL if the prefix is not known. */
MUST_CHECK icepin_status callers_find_prefix(Callers *callers, const char *prefix, Arena *arena,
                                             KnownPrefix *out, icepin_error *error);

#endif
