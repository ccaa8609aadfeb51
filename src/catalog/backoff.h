/* Pauses between attempts. Each is random, up to a bound that doubles, so rivals drift apart. */
#ifndef ICEPIN_CATALOG_BACKOFF_H
#define ICEPIN_CATALOG_BACKOFF_H

#include "base/context.h"

/* Starts zeroed. */
typedef struct Backoff {
    unsigned pauses;
    int64_t paused_ms; /* In all. */
} Backoff;

/* It fails with ICEPIN_CANCELLED soon after the user asks. */
MUST_CHECK icepin_status backoff_pause(Backoff *backoff, icepin_context *context,
                                       icepin_error *error);

/* For an operation that starts over when a rival commits first:
 *
 *   Backoff backoff = {0};
 *   do
 *       status = attempt(...);
 *   while (backoff_retry(&backoff, context, &status, error));
 *
 * It pauses and returns true after ICEPIN_CONFLICT, unless there have been too many attempts. If
 * the pause fails, that becomes the status. */
bool backoff_retry(Backoff *backoff, icepin_context *context, icepin_status *status,
                   icepin_error *error);

#endif
