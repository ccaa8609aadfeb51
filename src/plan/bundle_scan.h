/* The scans of an access path whose indexes have bundles. Their type finds ranges of rows, and each
 * range becomes one hit. */
#ifndef ICEPIN_PLAN_BUNDLE_SCAN_H
#define ICEPIN_PLAN_BUNDLE_SCAN_H

#include "base/advice.h"
#include "plan/access_path.h"

/* Why such an index does not serve a filter, in words. */
AdviceText bundle_scan_misfit(const IndexShape *shape);

MUST_CHECK icepin_status bundle_scan_estimate(const AccessPath *path, const IndexScan *scan,
                                              const PartView *part, uint64_t *out,
                                              icepin_error *error);

/* Adds to the path's hits, unless the rows exceed its `most_hits`. If the ranges may be too many to
 * hold, near ones are joined, with the rows between them. */
MUST_CHECK icepin_status bundle_scans_run(AccessPath *path, bool *is_whole, IndexView **culprit,
                                          icepin_error *error);

#endif
