#include "server/runtime/log.h"

#include "base/error.h"

void log_failure(const ServerOptions *options, const char *action, const char *name,
                 const icepin_error *error) {
    icepin_error whole;
    error_set(&whole, error->status, "cannot %s %s: %s", action, name, error->message);
    if (error->status != ICEPIN_CANCELLED)
        options->warn(whole.message);
}
