/* The worker threads of a context. They start when work first arrives.
 *
 * Whoever asks for work also does it, and the pool only helps. So work ends even if the pool has no
 * threads or is busy elsewhere, provided that no job waits for another job to start. */
#ifndef ICEPIN_BASE_POOL_H
#define ICEPIN_BASE_POOL_H

#include <pthread.h>

#include "base/memory.h"

/* A standing offer of work, kept in its owner's memory. Several threads may run it at once. */
typedef struct Job {
    void (*run)(void *state);
    void *state;
    /* The pool's own. */
    struct Job *next;
    size_t wanted;
    size_t running;
} Job;

typedef struct Pool {
    pthread_mutex_t mutex;
    pthread_cond_t work_arrived;
    pthread_cond_t job_left;
    Job *queue;
    pthread_t *threads;
    size_t started;
    size_t idle;
    size_t width; /* The most threads that work on one thing, with the caller's. */
    bool closing;
    struct Pool *lender; /* If it is not NULL, its threads do the work. */
} Pool;

MUST_CHECK icepin_status pool_init(Pool *pool, size_t width, Arena *arena, icepin_error *error);
void pool_init_borrowed(Pool *pool, Pool *lender);
void pool_free(Pool *pool);

/* Asks that `helpers` threads each call the job once, in place of any earlier request. */
void pool_offer(Pool *pool, Job *job, size_t helpers);

/* Cancels the calls that have not started, and waits for the others. */
void pool_withdraw(Pool *pool, Job *job);

/* `worker` is below the pool's width, and no two calls of one loop have the same one at once. */
typedef icepin_status (*PoolBody)(void *state, size_t item, size_t worker, icepin_error *error);

/* Calls `body` for the items from 0 to `count`, starting them in order. After a failure no more
 * are started, and the first error is the one that is kept. It allocates nothing. */
MUST_CHECK icepin_status pool_for_each(Pool *pool, size_t count, PoolBody body, void *state,
                                       icepin_error *error);

/* The same with at most `workers` threads, each of which takes memory. `worker` is below that. */
MUST_CHECK icepin_status pool_for_each_among(Pool *pool, size_t workers, size_t count,
                                             PoolBody body, void *state, icepin_error *error);

#endif
