/* Namespaces, with failures in the words of Iceberg's own catalogs. */
#ifndef ICEPIN_SERVER_SHARED_CATALOG_NAMESPACE_H
#define ICEPIN_SERVER_SHARED_CATALOG_NAMESPACE_H

#include "server/shared/catalog/name.h"

/* The caller owns `*out` after a success. */
MUST_CHECK icepin_status namespace_load_properties(HttpRequest *request, Name name, json_t **out);

MUST_CHECK icepin_status namespace_create(HttpRequest *request, Name name,
                                          const icepin_property *properties, size_t count);
MUST_CHECK icepin_status namespace_drop(HttpRequest *request, Name name);

#endif
