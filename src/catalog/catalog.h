/* src/catalog maps the names of tables to their metadata files, and holds the pointers to their
 * indexes. Threads may share a catalog. */
#ifndef ICEPIN_CATALOG_CATALOG_H
#define ICEPIN_CATALOG_CATALOG_H

#include "base/context.h"
#include "icepin/catalog.h"

typedef struct IndexPointer {
    const char *name;
    const char *location; /* Of the index's metadata file. */
} IndexPointer;

typedef struct IndexPointers {
    IndexPointer *pointers; /* In the order of their names. */
    size_t count;
} IndexPointers;

/* A change to one pointer. A NULL location stands for no index of that name. */
typedef struct IndexSwap {
    const char *table_uuid;
    const char *name;
    const char *expected;
    const char *replacement;
} IndexSwap;

/* What one kind of catalog does. The functions below state the contracts. */
typedef struct CatalogBackend {
    icepin_status (*find_table)(void *state, const char *name, Arena *arena, const char **location,
                                icepin_error *error);
    icepin_status (*list_indexes)(void *state, const char *table_uuid, Arena *arena,
                                  IndexPointers *out, icepin_error *error);
    icepin_status (*swap_index)(void *state, IndexSwap swap, icepin_error *error);
    void (*close)(void *state);
} CatalogBackend;

struct icepin_catalog {
    atomic_size_t references;
    icepin_context *context;
    Arena arena;
    icepin_property *properties;
    size_t property_count;
    const CatalogBackend *backend;
    void *state;
};

/* Takes a reference, which icepin_catalog_close gives back. */
icepin_catalog *catalog_retain(icepin_catalog *catalog);

/* A setting that it was opened with, or NULL. The last of several wins. */
const char *catalog_property(const icepin_catalog *catalog, const char *key);

/* Gives the metadata file of a table such as "shop.orders", or ICEPIN_NO_SUCH_TABLE. */
MUST_CHECK icepin_status catalog_find_table(icepin_catalog *catalog, const char *name, Arena *arena,
                                            const char **location, icepin_error *error);

MUST_CHECK icepin_status catalog_list_indexes(icepin_catalog *catalog, const char *table_uuid,
                                              Arena *arena, IndexPointers *out,
                                              icepin_error *error);

/* Replaces the pointer, durably, if it is the expected one, and else fails with ICEPIN_CONFLICT.
 * After any failure but ICEPIN_OUTCOME_UNKNOWN, nothing has changed. */
MUST_CHECK icepin_status catalog_swap_index(icepin_catalog *catalog, IndexSwap swap,
                                            icepin_error *error);

#endif
