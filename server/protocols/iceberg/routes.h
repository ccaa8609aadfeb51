/* server/protocols/iceberg is Iceberg's REST catalog protocol: namespaces, tables and scan
 * planning. */
#ifndef ICEPIN_SERVER_PROTOCOLS_ICEBERG_ROUTES_H
#define ICEPIN_SERVER_PROTOCOLS_ICEBERG_ROUTES_H

#include "server/http/request.h"

extern const RouteTable iceberg_namespace_routes, iceberg_table_routes, iceberg_plan_routes;

#endif
