/* The upstream's listings without the names that --tables hides. The token of a page may be a
 * hidden name, so all pages are fetched and given as one, as the protocol allows. */
#ifndef ICEPIN_SERVER_PROTOCOLS_FRONT_LISTING_H
#define ICEPIN_SERVER_PROTOCOLS_FRONT_LISTING_H

#include "server/http/request.h"

MUST_CHECK icepin_status listing_reply_namespaces(HttpRequest *request);

/* Of tables, views or functions. */
MUST_CHECK icepin_status listing_reply_identifiers(HttpRequest *request);

#endif
