/* Measures the reach that each level of recall takes.
 *
 * Points that the centroids were not learned from serve as queries. Their true neighbours in the
 * sample are found by brute force, and each lies in a list of some remoteness. The reach for a
 * recall is the quantile of those. A remoteness is a ratio of distances, and so hardly depends on
 * how dense the rows are: what holds for the sample holds for the table, also as that changes. */
#ifndef ICEPIN_INDEX_VECTORS_CALIBRATE_H
#define ICEPIN_INDEX_VECTORS_CALIBRATE_H

#include "index/vectors/kmeans.h"

/* `queries` are the embeddings of the first `count` points, a width apart. There are more than
 * RECALL_ROWS points, and all are assigned. */
MUST_CHECK icepin_status calibrate(Model *model, const Points *points, const float *queries,
                                   size_t count, Workshop workshop, icepin_error *error);

#endif
