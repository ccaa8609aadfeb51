/* src/catalog maps the names of tables to their metadata files, and holds the pointers to their
 * indexes. A back end (icepin/backend.h) keeps names and pointers; all else is written once, above.
 *
 * What a back end gives is copied before a caller sees it, so no caller's code runs under a back
 * end's lock. Threads may share a catalog. This header holds the handle. */
#ifndef ICEPIN_CATALOG_CATALOG_H
#define ICEPIN_CATALOG_CATALOG_H

#include "base/context.h"
#include "base/json.h"
#include "base/properties.h"
#include "catalog/name.h"

typedef struct IndexPointer {
    const char *table_uuid;
    const char *name;
    const char *location;
    bool is_shared; /* Another catalog of the same database has the same. */
} IndexPointer;

typedef icepin_status (*IndexPointerVisit)(void *state, const IndexPointer *pointer,
                                           icepin_error *error);

struct icepin_catalog {
    atomic_size_t references;
    icepin_context *context;
    Arena arena; /* It grows only while the catalog is being opened. */
    icepin_property *properties;
    size_t property_count;
    icepin_backend backend;
    const char *database_file; /* SQLite's, or NULL. */
    /* Gives the tables' metadata locations that end with `ending`, which spares a walk through all
     * namespaces. It takes the back end's state, and may be NULL. */
    icepin_status (*find_locations)(void *state, const char *ending, icepin_name_callback callback,
                                    void *callback_state, icepin_error *error);
    /* Gives the pointers to all indexes, whether or not their tables exist. It takes the back end's
     * state, and may be NULL. If it is not, neither is `find_locations`. */
    icepin_status (*list_all_indexes)(void *state, IndexPointerVisit visit, void *visit_state,
                                      icepin_error *error);
    /* As a Grantor's `sign`, with the back end's state. It may be NULL. */
    icepin_status (*sign)(void *state, icepin_name table, Properties settings, json_t *request,
                          json_t **answer, icepin_error *error);
};

/* Makes a handle with its settings but no back end, which the caller closes even after a failure.
 * `*uri` is as icepin_catalog_open takes it, and becomes a true URI. */
MUST_CHECK icepin_status catalog_prepare(icepin_context *context, const char **uri,
                                         icepin_catalog_options *options, icepin_catalog **out,
                                         icepin_error *error);

/* Takes a reference, which icepin_catalog_close gives back. */
icepin_catalog *catalog_retain(icepin_catalog *catalog);

static inline Properties catalog_properties(const icepin_catalog *catalog) {
    return (Properties){catalog->properties, catalog->property_count};
}

/* A setting that it was opened with, or NULL. The last of several wins. */
const char *catalog_property(const icepin_catalog *catalog, const char *key);

static inline Arena catalog_scratch(const icepin_catalog *catalog) {
    return (Arena){.allocator = &catalog->context->allocator};
}

/* Whether the back end chooses locations and writes metadata itself, as a REST server does. */
static inline bool catalog_is_server(const icepin_catalog *catalog) {
    return catalog->backend.commit_table != NULL;
}

#endif
