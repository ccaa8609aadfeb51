/* Who may ask, and how much. */
#ifndef ICEPIN_SERVER_HTTP_AUTH_H
#define ICEPIN_SERVER_HTTP_AUTH_H

#include "server/http/request.h"

/* Each is NULL if it was not sent. */
typedef struct Headers {
    const char *host;
    const char *authorization;
    const char *content_length;
    const char *origin;
    const char *fetch_site;
} Headers;

/* Refuses a request that is not even worth receiving. */
MUST_CHECK icepin_status guard_check_load(Request *request, const Headers *headers, bool is_excess);

/* Refuses one that lacks the rights for its route, or with no route those of reading. */
MUST_CHECK icepin_status guard_admit(Request *request, const Headers *headers);

#endif
