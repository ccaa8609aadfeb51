/* One attempt at the refresh of an index, around the build of its part. */
#ifndef ICEPIN_INDEXING_REFRESH_H
#define ICEPIN_INDEXING_REFRESH_H

#include "catalog/backoff.h"
#include "icepin/index.h"
#include "index/build/build.h"
#include "indexing/outdated.h"
#include "table/index_view.h"

/* It must not move. */
typedef struct Refresh {
    const char *name;
    icepin_refresh_mode mode;
    Arena arena;
    TableState *before; /* The handle's state, through which the index is found. */
    TableState *table;
    IndexView view;
    FilePlan plan;
    IndexBuild build; /* The caller's to carry out, if it has a source. */
    bool rebuilds;    /* No old entry is used, and no old part stays. */
    bool has_losses;  /* Files of the index were found to be gone. */
    /* For an expiry: nothing is built but in place of outdated parts of this age. Otherwise NULL.
     */
    const uint64_t *forget_seconds;
    OutdatedParts outdated;
    bool uses_outdated;
    Buffer removed;
    Buffer proofs;
    Backoff backoff;
    icepin_refresh_report report;
} Refresh;

/* Whatever the result, refresh_end follows. */
MUST_CHECK icepin_status refresh_begin(Refresh *refresh, icepin_table *table, const char *name,
                                       const icepin_refresh_options *options, icepin_error *error);

/* Once the build has its fresh runs: marks the old parts to merge. */
MUST_CHECK icepin_status refresh_choose(Refresh *refresh, bool *is_layer, icepin_error *error);

/* Commits if `status`, that of the work so far, is ICEPIN_OK. Otherwise it deletes what was
 * written. ICEPIN_CONFLICT calls for a new attempt. */
icepin_status refresh_end(Refresh *refresh, icepin_status status, icepin_refresh_report *report,
                          icepin_error *error);

/* Replaces or unlists the outdated parts that are at least so old, whatever snapshot the handle is
 * at, and does nothing else. */
MUST_CHECK icepin_status refresh_forget(icepin_table *table, const char *name, uint64_t seconds,
                                        icepin_refresh_report *report, icepin_error *error);

/* Makes the parts in use the old parts of a build. */
MUST_CHECK icepin_status refresh_take_parts(IndexView *view, PartFiles *files, Arena *arena,
                                            icepin_error *error);

#endif
