/* The files of a snapshot, for queries that come again and again, before any index has narrowed
 * them.
 *
 * A first query reads the manifests that its filter leaves. If that was most of them, the next
 * one for the same columns puts all the snapshot's files into the cache. From then on a plan takes
 * time only for the files in which an index has hits, and for those that it does not cover. */
#ifndef ICEPIN_TABLE_LISTING_H
#define ICEPIN_TABLE_LISTING_H

#include "scan/plan.h"

/* It starts zeroed. */
typedef struct FileListing {
    FilePlan plan;
    CacheEntry *pin; /* Unless it is NULL, the plan is the cache's, and no filter has touched it. */
    size_t pinned_bytes;
} FileListing;

/* The files keep their statistics for the columns `kept`, as the last of them. */
MUST_CHECK icepin_status listing_make(const ManifestScope *scope, const Snapshot *snapshot,
                                      const Filter *filter, Columns kept, Arena *arena,
                                      FileListing *out, icepin_error *error);

void listing_free(FileListing *listing);

#endif
