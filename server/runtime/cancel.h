/* Cancels the library's work: of one thread at its deadline, and of all when the server stops. */
#ifndef ICEPIN_SERVER_RUNTIME_CANCEL_H
#define ICEPIN_SERVER_RUNTIME_CANCEL_H

#include <stdbool.h>

/* For this thread. `deadline` is a time of clock_seconds, or 0 for never. */
void cancel_at(double deadline);
double cancel_deadline(void);

void cancel_all(void);

/* The `is_cancelled` of icepin_context_options. */
bool cancel_is_due(void *state);

#endif
