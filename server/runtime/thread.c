#include "server/runtime/thread.h"

bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, double deadline) {
    struct timespec end = {.tv_sec = (time_t)deadline};
    end.tv_nsec = (long)((deadline - (double)end.tv_sec) * 1e9);
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &end) == 0;
}

icepin_status thread_start(pthread_t *thread, void *(*run)(void *state), void *state,
                           icepin_error *error) {
    int failure = pthread_create(thread, NULL, run, state);
    return failure ? FAIL(error, ICEPIN_IO_ERROR, "cannot start a thread: %s", strerror(failure))
                   : ICEPIN_OK;
}

static void *keep_ticking(void *state) {
    Ticker *ticker = state;
    double next = clock_now();
    pthread_mutex_lock(&ticker->mutex);
    while (ticker->is_running) {
        if (clock_now() < next && !ticker->is_woken) {
            wait_until(&ticker->changed, &ticker->mutex, next);
            continue;
        }
        next = clock_now() + ticker->seconds;
        ticker->is_woken = false;
        pthread_mutex_unlock(&ticker->mutex);
        ticker->tick(ticker->state);
        pthread_mutex_lock(&ticker->mutex);
    }
    pthread_mutex_unlock(&ticker->mutex);
    return NULL;
}

icepin_status ticker_start(Ticker *ticker, icepin_error *error) {
    ticker->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    ticker->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    ticker->is_running = true;
    icepin_status status = thread_start(&ticker->thread, keep_ticking, ticker, error);
    if (status != ICEPIN_OK)
        ticker->is_running = false;
    return status;
}

static void set_and_signal(Ticker *ticker, bool *flag, bool value) {
    pthread_mutex_lock(&ticker->mutex);
    *flag = value;
    pthread_cond_signal(&ticker->changed);
    pthread_mutex_unlock(&ticker->mutex);
}

void ticker_wake(Ticker *ticker) {
    set_and_signal(ticker, &ticker->is_woken, true);
}

void ticker_stop(Ticker *ticker) {
    if (!ticker->is_running)
        return;
    set_and_signal(ticker, &ticker->is_running, false);
    pthread_join(ticker->thread, NULL);
}
