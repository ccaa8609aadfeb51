/* Background threads. */
#ifndef ICEPIN_SERVER_RUNTIME_THREAD_H
#define ICEPIN_SERVER_RUNTIME_THREAD_H

#include <pthread.h>

#include "base/clock.h"
#include "base/error.h"

/* A thread that calls `tick` at intervals. A zeroed one is stopped. It must not move. */
typedef struct Timer {
    void (*tick)(void *state);
    void *state;
    double seconds; /* From one start to the next. */

    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool is_running;
    bool is_woken;
} Timer;

/* The caller has set `tick`, `state` and `seconds`. */
MUST_CHECK icepin_status timer_start(Timer *timer, icepin_error *error);

/* Makes sure that a tick starts soon after this call. */
void timer_wake(Timer *timer);

/* Waits for the tick that is under way. */
void timer_stop(Timer *timer);

MUST_CHECK icepin_status thread_start(pthread_t *thread, void *(*run)(void *state), void *state,
                                      icepin_error *error);

/* Waits for a signal, and returns false at `deadline`, a time of clock_seconds. */
bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, double deadline);

#endif
