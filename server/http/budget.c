#include "server/http/budget.h"

#include "server/runtime/thread.h"

static uint64_t large_part(Share share) {
    return share.is_large ? share.bytes : 0;
}

static bool fits(const Budget *budget, Share old, Share new) {
    return budget->taken - old.bytes + new.bytes <= budget->bytes &&
           budget->taken_by_large - large_part(old) + large_part(new) <=
               budget_largest_share(budget);
}

static void exchange(Budget *budget, Share *share, Share new) {
    budget->taken = budget->taken - share->bytes + new.bytes;
    budget->taken_by_large = budget->taken_by_large - large_part(*share) + large_part(new);
    *share = new;
}

bool budget_grow(Budget *budget, Share *share, uint64_t bytes, double deadline) {
    Share new = {bytes, bytes > budget->bytes / 16};
    pthread_mutex_lock(&budget->mutex);
    while (!fits(budget, *share, new) && clock_now() < deadline)
        wait_until(&budget->returned, &budget->mutex, deadline);
    bool has_room = fits(budget, *share, new);
    if (has_room)
        exchange(budget, share, new);
    pthread_mutex_unlock(&budget->mutex);
    return has_room;
}

void budget_shrink(Budget *budget, Share *share, uint64_t bytes) {
    if (share->bytes <= bytes)
        return;
    pthread_mutex_lock(&budget->mutex);
    exchange(budget, share, (Share){bytes, share->is_large});
    pthread_cond_broadcast(&budget->returned);
    pthread_mutex_unlock(&budget->mutex);
}
