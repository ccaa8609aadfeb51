/* The catalog as the caller of one request may see it.
 *
 * For most requests that is the server's own. One that is forwarded is attached to a catalog that
 * sends the caller's headers upstream, so the upstream decides each time a table is loaded. That
 * catalog has a context of its own, in which the credentials that are vended to the caller stay.
 * Where none are vended, files are read with the server's settings for storage.
 *
 * While a request is attached, the upstream's last refusal is kept. If the request then fails with
 * the same status, the caller gets the upstream's code and body. */
#ifndef ICEPIN_SERVER_SHARED_CATALOG_CALLER_H
#define ICEPIN_SERVER_SHARED_CATALOG_CALLER_H

#include "server/shared/catalog/name.h"

/* Loads the table's current state from the catalog, which decides whether this caller may. If the
 * upstream restricts reading it, demands to plan its scans, or has a table that icepin cannot open,
 * that is ICEPIN_UNSUPPORTED and sets the request's `is_for_upstream`. */
MUST_CHECK icepin_status caller_open_table(HttpRequest *request, Name name, icepin_table **out);

/* That of catalog_of(request), in which its tables' files are read. */
icepin_context *caller_context(const HttpRequest *request);

/* Makes catalog_of(request) valid. That is done before any handler but those that forward. */
MUST_CHECK icepin_status caller_prepare(HttpRequest *request);

/* The same for a request for /v1/config, with the upstream's answer for `warehouse`, or for NULL.
 */
MUST_CHECK icepin_status caller_prepare_with(HttpRequest *request, const char *warehouse,
                                             const json_t *config);

/* After the handler. Tables that it has opened stay valid. */
void caller_detach(HttpRequest *request);

/* Whether the upstream cannot tell this caller from the server, so that what the server has open
 * may serve the request. It is known after caller_prepare. */
static inline bool caller_is_the_server(const HttpRequest *request) {
    return !request->caller && catalog_of(request);
}

/* A setting in an answer for /v1/config, or NULL. */
const char *config_setting(const json_t *config, const char *key);

#endif
