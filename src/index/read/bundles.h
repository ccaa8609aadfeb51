/* Finds the bundles of given keys in a part, and lends them where they lie in the cache. */
#ifndef ICEPIN_INDEX_READ_BUNDLES_H
#define ICEPIN_INDEX_READ_BUNDLES_H

#include "index/read/probe.h"

typedef struct Bundle {
    uint64_t row;  /* As row_make gives it, of the task and the start of the stretch. */
    Slice content; /* It has a buffer's slack after it. */
} Bundle;

/* They ascend by row. */
typedef struct Bundles {
    const Bundle *items;
    size_t count;
} Bundles;

typedef struct BundleQuery {
    Slice key;
    bool is_prefix; /* It asks for all keys that start so. */
    Buffer found;   /* Bundle. The caller gives it an allocator, and frees it. */
} BundleQuery;

/* Appends to what the queries have found. The contents last until `prober`, which starts zeroed, is
 * closed. `tasks` is as for a BundleSearch, or NULL to keep the numbers of the files. */
MUST_CHECK icepin_status bundles_find(Prober *prober, const IndexFiles *files, const int32_t *tasks,
                                      BundleQuery *queries, size_t count, Arena *arena,
                                      icepin_error *error);

/* Leaves the blocks of a remote part that the queries will need in the cache. */
MUST_CHECK icepin_status bundles_load_ahead(const IndexFiles *files, const BundleQuery *queries,
                                            size_t count, Arena *arena, icepin_error *error);

/* Sorts what a query has found, once that is all. */
Bundles bundles_settle(BundleQuery *query);

/* Drops those before a row. */
static inline void bundles_skip_to(Bundles *bundles, uint64_t row) {
    while (bundles->count > 0 && bundles->items->row < row)
        *bundles = (Bundles){bundles->items + 1, bundles->count - 1};
}

#endif
