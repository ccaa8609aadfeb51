#include "base/fork_gate.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

/* A fork holds the turnstile while it waits, or busy threads could keep it out. */
static pthread_mutex_t turnstile = PTHREAD_MUTEX_INITIALIZER;
static atomic_size_t inside;

static void before_fork(void) {
    pthread_mutex_lock(&turnstile);
    while (inside > 0)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

static void after_fork(void) {
    pthread_mutex_unlock(&turnstile);
}

static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork, after_fork);
}

void fork_gate_enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&turnstile);
    inside++;
    pthread_mutex_unlock(&turnstile);
}

void fork_gate_leave(void) {
    inside--;
}
