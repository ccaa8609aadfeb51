/* src/base holds what every layer needs: errors, memory, buffers, workers and the cache.
 *
 * A function that can fail returns a status and takes `error` last. Bad input gets an error; only
 * a broken assumption of our own gets an assertion. */
#ifndef ICEPIN_BASE_ERROR_H
#define ICEPIN_BASE_ERROR_H

#include <pthread.h>

#include "icepin/base.h"

#define MUST_CHECK ICEPIN_MUST_CHECK
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

/* Fills `error`, and has the value `status`. */
#define FAIL(error, status, ...) (error_set(error, status, __VA_ARGS__), (icepin_status)(status))
#define OUT_OF_MEMORY(error) FAIL(error, ICEPIN_OUT_OF_MEMORY, "out of memory")

/* Returns the status of a call that fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        icepin_status tried = (call);                                                              \
        if (tried != ICEPIN_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

/* Calls `release` with the address of a local variable on every way out of its block, so that TRY
 * may follow. The variable needs an initializer that `release` accepts:
 *
 *     SCOPED(buffer_free) Buffer text = {.allocator = allocator};
 *
 * No goto may jump past the declaration. Jansson's json_auto_t does the same for a json_t. */
#define SCOPED(release) __attribute__((cleanup(release)))

static inline void unlock_held(pthread_mutex_t **held) {
    pthread_mutex_unlock(*held);
}

/* Holds a mutex from here to the end of the block. */
#define LOCK_SCOPE(mutex)                                                                          \
    SCOPED(unlock_held)                                                                            \
    __attribute__((unused)) pthread_mutex_t *held_mutex = (pthread_mutex_lock(mutex), (mutex))

/* For a function that ends with more than releasing its locals, such as a rollback:
 * sets its `status`, and jumps to its label `done`. */
#define TRY_OR_DONE(call)                                                                          \
    do {                                                                                           \
        status = (call);                                                                           \
        if (status != ICEPIN_OK)                                                                   \
            goto done;                                                                             \
    } while (0)

PRINTF_LIKE(3, 4)
__attribute__((cold)) void error_set(icepin_error *error, icepin_status status, const char *format,
                                     ...);

/* Puts "<prefix>: " before the message, unless the message already holds that text. */
PRINTF_LIKE(2, 3)
__attribute__((cold)) void error_add_prefix(icepin_error *error, const char *format, ...);

/* Passes `status` through, saying first where it happened if it is a failure. */
static inline icepin_status error_in(icepin_status status, const char *place, icepin_error *error) {
    if (status != ICEPIN_OK)
        error_add_prefix(error, "%s", place);
    return status;
}

/* Hands on an error that was kept elsewhere, and returns its status. */
static inline icepin_status error_copy(icepin_error *error, const icepin_error *kept) {
    if (error)
        *error = *kept;
    return kept->status;
}

/* For the write of a file that nothing refers to yet, whose outcome leaves no commit in doubt. */
static inline icepin_status error_before_commit(icepin_status status, icepin_error *error) {
    if (status != ICEPIN_OUTCOME_UNKNOWN)
        return status;
    if (error)
        error->status = ICEPIN_IO_ERROR;
    return ICEPIN_IO_ERROR;
}

/* For what a caller has sent, where a fault of form is no damage to a file. */
static inline icepin_status error_in_request(icepin_status status, icepin_error *error) {
    if (status != ICEPIN_CORRUPT)
        return status;
    if (error)
        error->status = ICEPIN_INVALID_ARGUMENT;
    return ICEPIN_INVALID_ARGUMENT;
}

#endif
