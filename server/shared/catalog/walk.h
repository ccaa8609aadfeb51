/* A visit to every table and dataset of the catalog. */
#ifndef ICEPIN_SERVER_SHARED_CATALOG_WALK_H
#define ICEPIN_SERVER_SHARED_CATALOG_WALK_H

#include "server/shared/catalog/name.h"

/* A failure that a function returns ends the walk. */
typedef struct CatalogVisitor {
    /* `entry` is as a listing has it. Like `name`, it is on loan for the call. */
    icepin_status (*visit)(void *state, Name name, const icepin_entry *entry, icepin_error *error);
    /* Is given the failure to list a namespace, and may ignore it by returning ICEPIN_OK. */
    icepin_status (*on_failure)(void *state, const char *name, icepin_status status,
                                const icepin_error *error);
    void *state;
    bool enters_hidden;      /* Also namespaces that are not shown. */
    icepin_catalog *catalog; /* By default the server's own, which one that forwards may lack. */
} CatalogVisitor;

MUST_CHECK icepin_status walk_catalog(const ServerOptions *options, CatalogVisitor visitor,
                                      icepin_error *error);

#endif
