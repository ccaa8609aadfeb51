/* What a refresh merges: nothing, some layers into a new one, or all into an index snapshot. */
#ifndef ICEPIN_INDEXING_REFRESH_POLICY_H
#define ICEPIN_INDEXING_REFRESH_POLICY_H

#include "index/build/build.h"
#include "table/index_view.h"

/* Whether layers, new rows and dead entries have grown to their share of the whole. The view's dead
 * entries are counted. */
bool refresh_fold_is_due(const IndexView *view, const IndexSettings *settings,
                         uint64_t new_entries);

/* Once the new entries are sorted: marks the old parts that are merged, and tells if that is a
 * fold.
 */
MUST_CHECK icepin_status refresh_choose_merge(const IndexView *view, IndexBuild *build,
                                              bool must_fold, bool *folds, icepin_error *error);

/* Whether the table has moved so far from the index's model that the index is best built anew.
 * `plan` is the view's, and has all the table's files. */
MUST_CHECK icepin_status refresh_check_drift(const IndexView *view, const ScanSpec *spec,
                                             const FilePlan *plan, bool *out, icepin_error *error);

#endif
