/* The keys of a request as an Arrow stream of text, which the library converts exactly. */
#ifndef ICEPIN_SERVER_PROTOCOLS_ICEPIN_KEY_STREAM_H
#define ICEPIN_SERVER_PROTOCOLS_ICEPIN_KEY_STREAM_H

#include "server/http/request.h"

/* `keys` is a list of at least one object, which all have the same members. The stream lies in the
 * request's memory, and needs no release. */
MUST_CHECK icepin_status key_stream_make(HttpRequest *request, const json_t *keys,
                                         struct ArrowArrayStream **out);

#endif
