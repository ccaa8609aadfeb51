/* Measures the reach that each level of recall takes.
 *
 * Points that the centroids were not learned from serve as queries. Their true neighbours in the
 * sample are found by brute force, and each lies in a list of some remoteness. The reach for a
 * recall is the quantile of those.
 *
 * The table is denser than its sample, so its neighbours are nearer, which narrows a search. The
 * reach grows by as much as those distances shrink. That is little in many dimensions, and much in
 * few. */
#ifndef ICEPIN_INDEX_VECTORS_CALIBRATE_H
#define ICEPIN_INDEX_VECTORS_CALIBRATE_H

#include "index/vectors/kmeans.h"

/* `queries` are the embeddings of the first `count` points, a width apart. There are more than
 * RECALL_ROWS points, and all are assigned. */
MUST_CHECK icepin_status calibrate(Model *model, const Points *points, const float *queries,
                                   size_t count, Workshop workshop, icepin_error *error);

#endif
