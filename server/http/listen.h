/* The listening socket. */
#ifndef ICEPIN_SERVER_HTTP_LISTEN_H
#define ICEPIN_SERVER_HTTP_LISTEN_H

#include "base/error.h"
#include "server/runtime/options.h"

enum { ADDRESS_SIZE = 80 };

/* Also gives its `url`, with the port that it got. Without a token it must be on loopback. */
MUST_CHECK icepin_status listen_open(const ServerOptions *options, int *out, char url[ADDRESS_SIZE],
                                     icepin_error *error);

MUST_CHECK icepin_status listen_is_on_loopback(const ServerOptions *options, bool *out,
                                               icepin_error *error);

#endif
