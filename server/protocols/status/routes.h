/* server/protocols/status is what the server tells of itself: /health and /metrics. */
#ifndef ICEPIN_SERVER_PROTOCOLS_STATUS_ROUTES_H
#define ICEPIN_SERVER_PROTOCOLS_STATUS_ROUTES_H

#include "server/http/request.h"

extern const RouteTable status_routes;

#endif
