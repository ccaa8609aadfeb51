/* The inside of a context. */
#ifndef ICEPIN_BASE_CONTEXT_H
#define ICEPIN_BASE_CONTEXT_H

#include "base/cache.h"
#include "base/limits.h"
#include "base/pool.h"
#include "base/properties.h"
#include "base/sized.h"

struct icepin_context {
    atomic_size_t references;
    icepin_context *parent; /* See context_open_child. */
    Allocator allocator;
    icepin_storage storage; /* All zero unless the embedder brought one. */
    icepin_context_options options;
    Arena arena;
    Pool pool;
    Pool waiters; /* For work that mostly waits for remote storage, and so is wider. */
    Cache cache;
    Properties properties;
    FrontEnd front_end;
    Limits limits;

    /* What src/storage keeps for remote services. */
    pthread_mutex_t storage_mutex;
    void *storage_state;
    void (*storage_free)(void *state);
    atomic_bool has_warned_of_disk_cache;
    atomic_uint_fast64_t remote_epoch; /* Rises when an object is found to have been replaced. */
};

/* Takes a reference, which icepin_context_close gives back. */
icepin_context *context_retain(icepin_context *context);

/* A context with the options, the threads and the cache's room of `parent`, but with settings for
 * storage of its own, and without a disk cache. `parent` is no child itself. */
MUST_CHECK icepin_status context_open_child(icepin_context *parent, icepin_context **out,
                                            icepin_error *error);

static inline icepin_context *context_root(icepin_context *context) {
    return context->parent ? context->parent : context;
}

PRINTF_LIKE(2, 3) void context_warn(icepin_context *context, const char *format, ...);
void context_progress(icepin_context *context, const char *activity, uint64_t done, uint64_t total);

/* Fails with ICEPIN_CANCELLED if the user wants the work to stop. */
MUST_CHECK icepin_status context_check_cancelled(icepin_context *context, icepin_error *error);

#endif
