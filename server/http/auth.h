/* Whether a request may come in: the limits on load, the bearer tokens, and without tokens the
 * checks that keep web pages out. */
#ifndef ICEPIN_SERVER_HTTP_AUTH_H
#define ICEPIN_SERVER_HTTP_AUTH_H

#include "server/http/request.h"

/* Each is NULL if it was not sent. */
typedef struct AuthHeaders {
    const char *host;
    const char *authorization;
    const char *content_length;
    const char *origin;
    const char *fetch_site;
} AuthHeaders;

/* Refuses a request that is not even worth receiving. */
MUST_CHECK icepin_status auth_check_load(HttpRequest *request, const AuthHeaders *headers,
                                         bool is_excess);

/* Refuses one that lacks the rights for its route, or with no route those of reading. */
MUST_CHECK icepin_status auth_check_access(HttpRequest *request, const AuthHeaders *headers);

#endif
