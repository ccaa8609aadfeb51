/* A thread that does one thing again and again. */
#ifndef ICEPIN_SERVER_RUNTIME_THREAD_H
#define ICEPIN_SERVER_RUNTIME_THREAD_H

#include <pthread.h>

#include "server/runtime/base.h"

/* A zeroed one is stopped. It must not move. */
typedef struct Ticker {
    void (*tick)(void *state);
    void *state;
    double seconds; /* From one start to the next. */

    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool is_running;
    bool is_woken;
} Ticker;

/* The caller has set the first group. */
MUST_CHECK icepin_status ticker_start(Ticker *ticker, icepin_error *error);

/* Has a tick start soon, and after this call. */
void ticker_wake(Ticker *ticker);

/* Waits for the tick that is under way. */
void ticker_stop(Ticker *ticker);

MUST_CHECK icepin_status thread_start(pthread_t *thread, void *(*run)(void *state), void *state,
                                      icepin_error *error);

/* Waits for a signal, and returns false at `deadline`, a time of clock_now. */
bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, double deadline);

#endif
