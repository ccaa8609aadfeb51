/* What the routes of both protocols ask of a namespace. */
#ifndef ICEPIN_SERVER_SHARED_CATALOG_NAMESPACE_H
#define ICEPIN_SERVER_SHARED_CATALOG_NAMESPACE_H

#include "server/shared/catalog/name.h"

/* The caller owns `*out` after a success. */
MUST_CHECK icepin_status namespace_load_properties(Request *request, Name name, json_t **out);

#endif
