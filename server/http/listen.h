#ifndef ICEPIN_SERVER_HTTP_LISTEN_H
#define ICEPIN_SERVER_HTTP_LISTEN_H

#include "server/shared/service.h"

/* Opens the server's socket, and sets its address. Without a token that must be on loopback. */
MUST_CHECK icepin_status listen_open(Server *server, int *out, icepin_error *error);

#endif
