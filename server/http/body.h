/* The bodies of requests, whose memory is bounded for all of them together.
 *
 * While a body arrives it holds only the bytes that have come: in memory while there is room, and
 * else in a temporary file. So a slow client keeps nobody waiting. Meanwhile its cost is estimated.
 * Once it is whole, it waits until the memory that parsing and using it will take is free. The
 * smallest bodies, of which each connection has only one, are not counted and never wait. */
#ifndef ICEPIN_SERVER_HTTP_BODY_H
#define ICEPIN_SERVER_HTTP_BODY_H

#include <stdatomic.h>

#include "server/http/request.h"

typedef struct BodyBudgets {
    Budget arriving;
    Budget spooled;
    Budget at_work;
    _Atomic uint64_t freed; /* Since memory was last given back to the system. */
} BodyBudgets;

BodyBudgets body_budgets_make(const ServerOptions *options);

MUST_CHECK icepin_status body_check_size(HttpRequest *request, unsigned long long size);
MUST_CHECK icepin_status body_take(HttpRequest *request, const char *data, size_t size);

/* Puts all of it into its `text`, once there is memory for that and for parsing it. */
MUST_CHECK icepin_status body_gather(HttpRequest *request);

/* Gathers it, and sets the request's `json`, which is an empty object if there is no body. */
MUST_CHECK icepin_status body_parse(HttpRequest *request);

/* What a write stores is loaded again by the next, so large ones would pile up. Those that are
 * heavy therefore run one at a time, and this refuses one unless it fits together with `stored`,
 * the JSON text that it adds to. */
MUST_CHECK icepin_status body_check_growth(HttpRequest *request, const char *stored);

/* Ends the request's `json`, and gives the text, for the library to parse in its place. */
const char *body_hand_over(HttpRequest *request);

/* Ends the text and the `json`. Room stays reserved for what the reply may have copied of them. */
void body_drop(HttpRequest *request);

/* Gives back all. */
void body_end(HttpRequest *request);

#endif
