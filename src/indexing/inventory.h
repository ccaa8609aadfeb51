/* The tables of a catalog, and the indexes that none of them leads to.
 *
 * Such a loose index is found through a pointer of the catalog, or as a folder under the index
 * root. Indexes are gathered before tables, so that a new table's is never taken for loose. That
 * the walk has not met a table proves nothing, since it may have been renamed meanwhile or be
 * hidden. inventory_judge looks for proof. */
#ifndef ICEPIN_INDEXING_INVENTORY_H
#define ICEPIN_INDEXING_INVENTORY_H

#include "icepin/index.h"
#include "table/index_view.h"

typedef struct KnownTable {
    const char *name;
    const char *uuid;
} KnownTable;

typedef struct FoundIndex {
    IndexStore store; /* It has a catalog only if that holds the pointer. */
    IndexRef ref;
    bool is_shared; /* Another catalog of the same database points to it too. */
} FoundIndex;

typedef struct Inventory {
    icepin_catalog *catalog;
    const char *root; /* May be NULL. */
    Arena arena;
    Buffer tables;      /* KnownTable */
    Buffer found;       /* FoundIndex: all pointers, and what is loose under the root. */
    Interner uuids;     /* Of the catalog's tables, in lowercase. */
    icepin_error doubt; /* Why those may not be all. */
    bool is_confirmed;  /* They include the tables that the catalog had at one instant. */
} Inventory;

/* `index_root` is as for icepin_table_open. The close follows also after a failure. */
MUST_CHECK icepin_status inventory_open(Inventory *inventory, icepin_catalog *catalog,
                                        const char *index_root, icepin_error *error);
void inventory_close(Inventory *inventory);

bool inventory_has_table(const Inventory *inventory, const char *uuid);

/* A loose index, read through a table that has nothing but a UUID. It must not move. */
typedef struct LooseIndex {
    TableMetadata table_metadata;
    TableState table;
    IndexView view; /* Only its `ref` if the metadata cannot be read. */
    icepin_table_presence presence;
    icepin_error reason;
} LooseIndex;

MUST_CHECK icepin_status inventory_judge(Inventory *inventory, const FoundIndex *found,
                                         Arena *arena, LooseIndex *out, icepin_error *error);

#endif
