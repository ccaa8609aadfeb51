/* --watch: work that is done in rounds until a signal ends it. */
#ifndef ICEPIN_CLI_WATCH_H
#define ICEPIN_CLI_WATCH_H

#include "console.h"

/* Starts a round so often, or at once if the last took longer. Once a round succeeds after a
 * failure, it says that `activity` and `subject` work again. Gives the outcome of the last round
 * that no signal has cut short. */
Outcome watch_run(double seconds, Outcome (*round)(void *state), void *state, const char *activity,
                  const char *subject);

#endif
