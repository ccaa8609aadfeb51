/* Whether a request may come in: the limits on load, the bearer tokens, and without tokens the
 * checks that keep web pages out. */
#ifndef ICEPIN_SERVER_HTTP_AUTH_H
#define ICEPIN_SERVER_HTTP_AUTH_H

#include "server/http/request.h"

/* Whether it is for the upstream to judge the caller. Only a caller on this machine who gives no
 * Authorization acts with the server's own credentials. */
bool auth_is_forwarded(const HttpRequest *request);

/* Refuses a request that is not even worth receiving. */
MUST_CHECK icepin_status auth_check_load(HttpRequest *request, bool is_excess);

/* Refuses one that lacks the rights for its route, or with no route those of reading. */
MUST_CHECK icepin_status auth_check_access(HttpRequest *request);

#endif
