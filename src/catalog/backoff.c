#include "catalog/backoff.h"

#include <time.h>

#include "base/hash.h"

enum { FIRST_BOUND_MS = 4, MOST_DOUBLINGS = 8, MS_BETWEEN_CHECKS = 20, MOST_RETRIES = 32 };

icepin_status backoff_pause(Backoff *backoff, icepin_context *context, icepin_error *error) {
    uint32_t chance, bound = (uint32_t)FIRST_BOUND_MS << MIN(backoff->pauses, MOST_DOUBLINGS);
    TRY(random_bytes(&chance, sizeof chance, error));
    long left = 1 + (long)(chance % bound);
    backoff->pauses++;
    backoff->paused_ms += left;
    for (; left > 0; left -= MS_BETWEEN_CHECKS) {
        nanosleep(&(struct timespec){.tv_nsec = MIN(left, MS_BETWEEN_CHECKS) * 1000000}, NULL);
        TRY(context_check_cancelled(context, error));
    }
    return ICEPIN_OK;
}

bool backoff_retry(Backoff *backoff, icepin_context *context, icepin_status *status,
                   icepin_error *error) {
    if (*status != ICEPIN_CONFLICT || backoff->pauses >= MOST_RETRIES)
        return false;
    *status = backoff_pause(backoff, context, error);
    return *status == ICEPIN_OK;
}
