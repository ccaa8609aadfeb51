#include "server/runtime/cancel.h"

#include <stdatomic.h>

#include "base/clock.h"

static atomic_bool is_all_cancelled;
static _Thread_local double own_deadline;

void cancel_at(double deadline) {
    own_deadline = deadline;
}

double cancel_deadline(void) {
    return own_deadline;
}

void cancel_all(void) {
    is_all_cancelled = true;
}

bool cancel_is_due(void *state) {
    (void)state;
    return is_all_cancelled || (own_deadline > 0 && clock_seconds() > own_deadline);
}
