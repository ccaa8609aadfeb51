#include "server/http/budget.h"

#include "server/runtime/thread.h"

static uint64_t large_part(Reservation reservation) {
    return reservation.is_large ? reservation.bytes : 0;
}

static bool fits(const Budget *budget, Reservation old, Reservation new) {
    return budget->taken - old.bytes + new.bytes <= budget->bytes &&
           budget->taken_by_large - large_part(old) + large_part(new) <=
               budget_largest_reservation(budget);
}

static void exchange(Budget *budget, Reservation *reservation, Reservation new) {
    budget->taken = budget->taken - reservation->bytes + new.bytes;
    budget->taken_by_large = budget->taken_by_large - large_part(*reservation) + large_part(new);
    *reservation = new;
}

bool budget_grow(Budget *budget, Reservation *reservation, uint64_t bytes, double deadline) {
    Reservation new = {bytes, bytes > budget->bytes / 16};
    pthread_mutex_lock(&budget->mutex);
    while (!fits(budget, *reservation, new) && clock_seconds() < deadline)
        wait_until(&budget->returned, &budget->mutex, deadline);
    bool has_room = fits(budget, *reservation, new);
    if (has_room)
        exchange(budget, reservation, new);
    pthread_mutex_unlock(&budget->mutex);
    return has_room;
}

void budget_shrink(Budget *budget, Reservation *reservation, uint64_t bytes) {
    if (reservation->bytes <= bytes)
        return;
    pthread_mutex_lock(&budget->mutex);
    exchange(budget, reservation, (Reservation){bytes, reservation->is_large});
    pthread_cond_broadcast(&budget->returned);
    pthread_mutex_unlock(&budget->mutex);
}
