/* server/protocols/icepin is what icepin adds to Iceberg's REST protocol: the indexes of a table,
 * and its rows by key. */
#ifndef ICEPIN_SERVER_PROTOCOLS_ICEPIN_ROUTES_H
#define ICEPIN_SERVER_PROTOCOLS_ICEPIN_ROUTES_H

#include "server/http/request.h"

extern const RouteTable index_routes, row_routes;

#endif
