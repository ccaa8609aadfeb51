/* The catalog as the caller of one request may see it. */
#ifndef ICEPIN_SERVER_SHARED_CATALOG_CALLER_H
#define ICEPIN_SERVER_SHARED_CATALOG_CALLER_H

#include "server/shared/catalog/name.h"

/* Loads the table's current state from the catalog, which decides whether this caller may. */
MUST_CHECK icepin_status caller_open_table(HttpRequest *request, Name name, icepin_table **out);

#endif
