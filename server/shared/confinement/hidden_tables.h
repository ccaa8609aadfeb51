/* Finds where the tables and datasets that are not shown have their files. It reads again only what
 * has changed since the last time, and serves one thread at a time. */
#ifndef ICEPIN_SERVER_SHARED_CONFINEMENT_HIDDEN_TABLES_H
#define ICEPIN_SERVER_SHARED_CONFINEMENT_HIDDEN_TABLES_H

#include "server/shared/confinement/path_set.h"

/* It starts as {options}. */
typedef struct HiddenTables {
    const ServerOptions *options;
    icepin_context *unconfined; /* A table outside the allowed folders may have files inside. */
    /* By name, an object for each table:
     *
     *   paths           its PathSet
     *   manifests-read  the set of those whose paths are in there
     *   most-manifests  how large that set may grow before the table is read anew
     *   location, uuid  as they were when it was last read
     *   shares-folder   whether a table that is shown has the same folder */
    json_t *tables;
    bool has_changed; /* Paths have come or gone. The caller clears it. */
} HiddenTables;

/* The error may name a hidden table. */
MUST_CHECK icepin_status hidden_tables_update(HiddenTables *hidden, icepin_error *error);

MUST_CHECK icepin_status hidden_tables_add_paths(const HiddenTables *hidden, PathSet *out,
                                                 icepin_error *error);

void hidden_tables_free(HiddenTables *hidden);

#endif
