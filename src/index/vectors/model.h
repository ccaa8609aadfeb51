/* What a vector index has learned from its table, and the file that holds it.
 *
 * An embedding's **point** is its offset from the mean, filled up with zeros to the width, and then
 * rotated at random. The rotation keeps all distances, and spreads each vector evenly over its
 * numbers. That is what lets a sign or a byte stand for a number with a known error. */
#ifndef ICEPIN_INDEX_VECTORS_MODEL_H
#define ICEPIN_INDEX_VECTORS_MODEL_H

#include "index/file_writer.h"
#include "index/type.h"
#include "index/vectors/embedding.h"
#include "index/vectors/panels.h"

enum {
    MOST_LISTS = 16384,
    LIST_OF_LONG_ROWS = 0,
    ROTATION_ROUNDS = 3,
    /* In percent. */
    LEAST_RECALL = 50,
    MOST_RECALL = 99,
    RECALL_LEVELS = MOST_RECALL - LEAST_RECALL + 1
};

/* Of the table that the model was learned from. They are stored in this order. */
typedef struct ModelFacts {
    float rows;       /* That have an embedding. */
    float radius;     /* The norm of the longest embedding. */
    float distortion; /* The mean squared distance from a point to its centroid. */
} ModelFacts;

typedef struct Model {
    Metric metric;
    size_t dimensions;
    size_t width;
    size_t list_count;
    ModelFacts facts;
    float reaches[RECALL_LEVELS]; /* See route.h. */
    float *mean;
    float *signs;     /* Of the rotation: model_window of them for each round. */
    float *centroids; /* Points. */

    /* model_index makes these of the centroids. */
    Panels by_distance; /* For rows. */
    Panels by_metric;   /* For queries. */
} Model;

/* How many numbers one round of the rotation transforms: the largest power of two that fits. */
static inline size_t model_window(const Model *model) {
    return (size_t)1 << bit_width(model->width / 2);
}

static inline const float *model_centroid(const Model *model, size_t list) {
    return model->centroids + list * model->width;
}

/* For the product, a row that is longer than all of the sample may beat its list's others by any
 * amount. So it goes to LIST_OF_LONG_ROWS, which every such search reads. */
bool model_finds_long(const Model *model, const float *embedding);

/* Both take the dimensions in `numbers`, and leave the width there. */
void model_rotate(const Model *model, float *numbers);
void model_make_point(const Model *model, float *numbers);

MUST_CHECK icepin_status model_index(Model *model, Arena *arena, icepin_error *error);

MUST_CHECK icepin_status model_write(const Model *model, const IndexFolder *folder, Arena *arena,
                                     WrittenFile *out, icepin_error *error);

MUST_CHECK icepin_status model_read(ModelFile file, Metric metric, Arena *arena, const Model **out,
                                    icepin_error *error);

/* The same through the cache. `*out` lasts until `*pin` is unpinned. */
MUST_CHECK icepin_status model_pin(ModelFile file, Metric metric, CacheEntry **pin,
                                   const Model **out, icepin_error *error);

#endif
