/* The life of a connection's HttpRequest, from one exchange with the client to the next. Handlers
 * do not call these. */
#ifndef ICEPIN_SERVER_HTTP_EXCHANGE_H
#define ICEPIN_SERVER_HTTP_EXCHANGE_H

#include "server/http/request.h"

/* The caller has set the request's first group, and zeroed the rest. */
void exchange_init(HttpRequest *request);

void exchange_start(HttpRequest *request, const char *target);

/* Takes the next bytes of a streamed reply. There are none at its end. */
MUST_CHECK icepin_status exchange_read_reply(HttpRequest *request, char *out, size_t size,
                                             size_t *count);

/* Keeps a little memory for the next exchange. */
void exchange_end(HttpRequest *request);

void exchange_free(HttpRequest *request);

#endif
