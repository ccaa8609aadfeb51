/* Finds where the tables and datasets that are not shown have their files. It reads again only what
 * has changed since the last time, and serves one thread at a time. */
#ifndef ICEPIN_SERVER_SHARED_CONFINEMENT_HIDDEN_TABLES_H
#define ICEPIN_SERVER_SHARED_CONFINEMENT_HIDDEN_TABLES_H

#include "server/shared/confinement/path_set.h"

/* It starts zeroed, but for the server. */
typedef struct Census {
    Server *server;
    icepin_context *unconfined; /* A table outside the allowed folders may have files inside. */
    json_t *tables;             /* What is known of each, by its name. */
    bool has_news;              /* Places have come or gone. The caller clears it. */
} Census;

/* The error may name a hidden table. */
MUST_CHECK icepin_status census_take(Census *census, icepin_error *error);

MUST_CHECK icepin_status census_add_places(const Census *census, Places *out, icepin_error *error);

void census_free(Census *census);

#endif
