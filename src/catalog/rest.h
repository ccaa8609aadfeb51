/* A catalog behind a server of Iceberg's REST protocol.
 *
 * rest.c turns operations into requests, and rest_client.c sends them and checks the answers.
 * rest_config.c reads settings, rest_auth.c signs in, and rest_secrets.c keeps messages clean.
 * relay.c speaks for others than itself. */
#ifndef ICEPIN_CATALOG_REST_H
#define ICEPIN_CATALOG_REST_H

#include "catalog/catalog.h"
#include "icepin/backend.h"

/* Asks the server for its settings, and merges them with the catalog's. `name` may be NULL. */
MUST_CHECK icepin_status rest_backend_open(icepin_catalog *catalog, const char *uri,
                                           const char *name, icepin_backend *out,
                                           icepin_error *error);

#endif
