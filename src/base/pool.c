#include "base/pool.h"

#include <signal.h>
#include <stdatomic.h>

icepin_status pool_init(Pool *pool, size_t width, Arena *arena, icepin_error *error) {
    *pool = (Pool){.mutex = PTHREAD_MUTEX_INITIALIZER,
                   .work_arrived = PTHREAD_COND_INITIALIZER,
                   .job_left = PTHREAD_COND_INITIALIZER,
                   .width = width};
    return ARENA_NEW(arena, pool->threads, width, error);
}

void pool_init_borrowed(Pool *pool, Pool *lender) {
    *pool = (Pool){.mutex = PTHREAD_MUTEX_INITIALIZER,
                   .work_arrived = PTHREAD_COND_INITIALIZER,
                   .width = lender->width,
                   .lender = lender};
}

void pool_free(Pool *pool) {
    pthread_mutex_lock(&pool->mutex);
    pool->closing = true;
    pthread_cond_broadcast(&pool->work_arrived);
    pthread_mutex_unlock(&pool->mutex);
    for (size_t i = 0; i < pool->started; i++)
        pthread_join(pool->threads[i], NULL);
}

/* The link that points at `job`, or the one at the end of the queue. */
static Job **find_link(Pool *pool, const Job *job) {
    Job **link = &pool->queue;
    while (*link && *link != job)
        link = &(*link)->next;
    return link;
}

/* A job is in the queue exactly while it wants helpers. */
static void set_wanted(Pool *pool, Job *job, size_t wanted) {
    if (job->wanted && !wanted) {
        *find_link(pool, job) = job->next;
    } else if (!job->wanted && wanted) {
        job->next = NULL;
        *find_link(pool, job) = job;
    }
    job->wanted = wanted;
}

static void *serve(void *state) {
    Pool *pool = state;
    pthread_mutex_lock(&pool->mutex);
    while (!pool->closing) {
        Job *job = pool->queue;
        if (!job) {
            pthread_cond_wait(&pool->work_arrived, &pool->mutex);
            continue;
        }
        set_wanted(pool, job, job->wanted - 1);
        job->running++;
        pool->idle--;
        pthread_mutex_unlock(&pool->mutex);
        job->run(job->state);
        pthread_mutex_lock(&pool->mutex);
        pool->idle++;
        if (--job->running == 0)
            pthread_cond_broadcast(&pool->job_left);
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

/* Signals are left to the program's own threads. A thread that cannot start is done without. */
static void start_threads(Pool *pool) {
    size_t wanted = 0;
    for (const Job *job = pool->queue; job; job = job->next)
        wanted += job->wanted;
    if (pool->idle >= wanted || pool->started + 1 >= pool->width)
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (pool->idle < wanted && pool->started + 1 < pool->width &&
           pthread_create(&pool->threads[pool->started], NULL, serve, pool) == 0) {
        pool->started++;
        pool->idle++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void pool_offer(Pool *pool, Job *job, size_t helpers) {
    pool = pool->lender ? pool->lender : pool;
    helpers = MIN(helpers, pool->width - 1);
    if (helpers == 0)
        return;
    pthread_mutex_lock(&pool->mutex);
    set_wanted(pool, job, helpers);
    start_threads(pool);
    pthread_mutex_unlock(&pool->mutex);
    for (size_t i = 0; i < helpers; i++)
        pthread_cond_signal(&pool->work_arrived);
}

void pool_withdraw(Pool *pool, Job *job) {
    pool = pool->lender ? pool->lender : pool;
    LOCK_SCOPE(&pool->mutex);
    set_wanted(pool, job, 0);
    while (job->running)
        pthread_cond_wait(&pool->job_left, &pool->mutex);
}

typedef struct Loop {
    PoolBody body;
    void *state;
    size_t count;
    atomic_size_t next_item;
    atomic_size_t next_worker;
    atomic_int status;
    icepin_error *error;
} Loop;

static void run_loop(void *state) {
    Loop *loop = state;
    size_t worker = loop->next_worker++;
    icepin_error error;
    for (size_t item; loop->status == ICEPIN_OK && (item = loop->next_item++) < loop->count;) {
        icepin_status status = loop->body(loop->state, item, worker, &error);
        int ok = ICEPIN_OK;
        if (status != ICEPIN_OK && atomic_compare_exchange_strong(&loop->status, &ok, (int)status))
            error_copy(loop->error, &error);
    }
}

icepin_status pool_for_each_among(Pool *pool, size_t workers, size_t count, PoolBody body,
                                  void *state, icepin_error *error) {
    Loop loop = {.body = body, .state = state, .count = count, .error = error};
    Job job = {.run = run_loop, .state = &loop};
    workers = MIN(workers, count);
    if (workers > 1)
        pool_offer(pool, &job, workers - 1);
    run_loop(&loop);
    if (workers > 1)
        pool_withdraw(pool, &job);
    return (icepin_status)loop.status;
}

icepin_status pool_for_each(Pool *pool, size_t count, PoolBody body, void *state,
                            icepin_error *error) {
    return pool_for_each_among(pool, pool->width, count, body, state, error);
}
