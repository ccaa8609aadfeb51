/* src/index/vectors finds the rows whose embeddings, which are lists of numbers, are nearest to a
 * query. It is an inverted file with RaBitQ codes (Gao and Long, 2024) of 8 bits:
 *
 *   model.h       moves an embedding to its "point", and has the centroid of each list of rows
 *   kmeans.h      learns the centroids from a sample, and calibrate.h how far a search must go
 *   records.h     what a bundle holds: the code of each row's offset from its centroid
 *   list.h        one list of a part as the cache keeps it, with the signs of its codes apart
 *   route.h       the lists in the order of their distance from a query, and where to stop
 *   nearest.h     bounds distances by the signs, and reads whole codes only for rows that could win
 *
 * This header has the metrics, and tells which rows have an embedding that can be measured. */
#ifndef ICEPIN_INDEX_VECTORS_EMBEDDING_H
#define ICEPIN_INDEX_VECTORS_EMBEDDING_H

#include "column/column.h"
#include "column/vector.h"
#include "index/vectors/kernels.h"

enum { MOST_DIMENSIONS = 16384 };

/* For the cosine, embeddings get the length 1, and are then measured as for METRIC_L2. */
typedef enum Metric { METRIC_COSINE, METRIC_L2, METRIC_DOT } Metric;

MUST_CHECK icepin_status metric_find(Slice name, Metric *out, icepin_error *error);
const char *metric_name(Metric metric);

/* Higher is nearer. It is the product, or else the squared distance with a minus. */
static inline float metric_score(Metric metric, const float *a, const float *b, size_t count) {
    return metric == METRIC_DOT ? kernels()->dot(a, b, count) : -kernels()->distance(a, b, count);
}

/* What users see of a score. */
float metric_distance(Metric metric, float score);

static inline bool field_holds_embeddings(const Field *field) {
    return field->type.kind == TYPE_LIST && type_class(field->children->type) == CLASS_REAL;
}

MUST_CHECK icepin_status embeddings_check_column(const Column *column, icepin_error *error);

/* Why a row cannot be measured. The first two are no faults. */
typedef enum Flaw {
    FLAW_NONE,
    FLAW_NULL,
    FLAW_NO_DIRECTION, /* It is all zeros, and the metric is the cosine. */
    FLAW_LENGTH,
    FLAW_NOT_FINITE, /* A number is null, NaN or infinite. */
    FLAW_TOO_LONG    /* Its squares would not fit a float. */
} Flaw;

static inline bool flaw_is_fault(Flaw flaw) {
    return flaw >= FLAW_LENGTH;
}

/* The words that follow the name of a row or a query with that flaw, unless it is of its length. */
const char *flaw_text(Flaw flaw);

static inline size_t embedding_length(const Vector *lists, size_t row) {
    return (size_t)(vector_offsets(lists)[row + 1] - vector_offsets(lists)[row]);
}

/* Puts `count` numbers as the metric measures them. `out` may be `numbers`. */
Flaw embedding_prepare(Metric metric, const float *numbers, size_t count, float *out);

/* The same for a row of a list of any numbers, which should have `count`. */
Flaw embedding_read(Metric metric, const Vector *lists, size_t row, size_t count, float *out);

/* Whether `count` embeddings, which lie `stride` numbers apart, include this very one. */
bool embeddings_include(const float *all, size_t count, size_t stride, const float *embedding,
                        size_t dimensions);

#endif
