#include "server/runtime/thread.h"

#include <string.h>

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

static void *run_timer(void *state) {
    Timer *timer = state;
    double next = clock_seconds();
    pthread_mutex_lock(&timer->mutex);
    while (timer->is_running) {
        if (clock_seconds() < next && !timer->is_woken) {
            wait_until(&timer->changed, &timer->mutex, next);
            continue;
        }
        next = clock_seconds() + timer->seconds;
        timer->is_woken = false;
        pthread_mutex_unlock(&timer->mutex);
        timer->tick(timer->state);
        pthread_mutex_lock(&timer->mutex);
    }
    pthread_mutex_unlock(&timer->mutex);
    return NULL;
}

icepin_status timer_start(Timer *timer, icepin_error *error) {
    timer->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    timer->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    timer->is_running = true;
    icepin_status status = thread_start(&timer->thread, run_timer, timer, error);
    if (status != ICEPIN_OK)
        timer->is_running = false;
    return status;
}

static void set_and_signal(Timer *timer, bool *flag, bool value) {
    pthread_mutex_lock(&timer->mutex);
    *flag = value;
    pthread_cond_signal(&timer->changed);
    pthread_mutex_unlock(&timer->mutex);
}

void timer_wake(Timer *timer) {
    set_and_signal(timer, &timer->is_woken, true);
}

void timer_stop(Timer *timer) {
    if (!timer->is_running)
        return;
    set_and_signal(timer, &timer->is_running, false);
    pthread_join(timer->thread, NULL);
}
