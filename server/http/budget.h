/* A limit on the bytes that all requests hold together. Large reservations leave a part of it
 * alone, so that they cannot keep small ones waiting. */
#ifndef ICEPIN_SERVER_HTTP_BUDGET_H
#define ICEPIN_SERVER_HTTP_BUDGET_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Budget {
    uint64_t bytes;
    pthread_mutex_t mutex;
    pthread_cond_t returned;
    uint64_t taken;
    uint64_t taken_by_large;
} Budget;

/* What one request holds of a budget. A zeroed one is empty. */
typedef struct Reservation {
    uint64_t bytes;
    bool is_large;
} Reservation;

static inline Budget budget_make(uint64_t bytes) {
    return (Budget){bytes, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
}

/* The most that large reservations may have, together or alone. */
static inline uint64_t budget_largest_reservation(const Budget *budget) {
    return budget->bytes - budget->bytes / 8;
}

/* Waits for room until `deadline`, and returns false without it. Only an empty reservation may
 * wait, or two could wait for each other. */
bool budget_grow(Budget *budget, Reservation *reservation, uint64_t bytes, double deadline);

/* Gives back what the reservation has beyond `bytes`. */
void budget_shrink(Budget *budget, Reservation *reservation, uint64_t bytes);

#endif
