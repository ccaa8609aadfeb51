/* server/protocols/lance is the Lance Namespace REST protocol. Its "table" is the library's dataset
 * of the format "lance". The server keeps names and locations, and clients read and write the data.
 */
#ifndef ICEPIN_SERVER_PROTOCOLS_LANCE_ROUTES_H
#define ICEPIN_SERVER_PROTOCOLS_LANCE_ROUTES_H

#include "server/http/request.h"

extern const RouteTable lance_namespace_routes, lance_table_routes, lance_data_routes;

#endif
