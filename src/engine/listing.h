/* The files of a request, before any index has narrowed them.
 *
 * A first request reads the manifests that its filter leaves. If that was most of them, the next
 * one for the same columns puts all the snapshot's files into the cache. From then on a plan takes
 * time only for the files in which an index has hits, and for those that it does not cover. */
#ifndef ICEPIN_ENGINE_LISTING_H
#define ICEPIN_ENGINE_LISTING_H

#include "engine/request.h"
#include "scan/plan.h"

/* It starts zeroed. */
typedef struct FileListing {
    FilePlan plan;   /* Each file has its details. */
    CacheEntry *pin; /* Unless it is NULL, the plan is the cache's, and no filter has touched it. */
    size_t pinned_bytes;
} FileListing;

/* The files keep their statistics for the columns `kept`, as the last of them. */
MUST_CHECK icepin_status listing_make(const ManifestScope *table, const ScanRequest *request,
                                      const Filter *filter, Columns kept, Arena *arena,
                                      FileListing *out, icepin_error *error);

void listing_free(FileListing *listing);

#endif
