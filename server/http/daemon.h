/* Requests in and answers out, through libmicrohttpd. Nothing else knows that library. It is loaded
 * here, since that takes milliseconds which the other commands should not pay. */
#ifndef ICEPIN_SERVER_HTTP_DAEMON_H
#define ICEPIN_SERVER_HTTP_DAEMON_H

#include "server/shared/service.h"

MUST_CHECK icepin_status http_start(Server *server, icepin_error *error);

/* These two may follow a start that has failed. */
void http_stop_listening(Server *server);
void http_stop(Server *server);

#endif
