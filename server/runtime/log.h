/* Failures that reach no client, or that the operator should see too. */
#ifndef ICEPIN_SERVER_RUNTIME_LOG_H
#define ICEPIN_SERVER_RUNTIME_LOG_H

#include "server/runtime/options.h"

/* Warns "cannot <action> <name>: <message>", unless the work was only cancelled. */
void log_failure(const ServerOptions *options, const char *action, const char *name,
                 const icepin_error *error);

#endif
