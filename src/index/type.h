/* What a kind of index decides for itself.
 *
 * Every index is the same sorted store of entries: keys, included values and the row that they
 * point at. Sorting, merging, layers, coverage, deletes, commits, expiry, fetching and distributed
 * builds work on that store alone. A type says which entries a row has, and which entries a filter
 * needs. Its hooks are called in this order:
 *
 *   opening      define
 *   building     train -> load_model -> extract, for each batch of rows
 *   planning     cost, for each predicate on a key column
 *   searching    search, or transform_value for a probe
 *
 * A type whose entries each stand for many rows has the hooks of bundle.h in place of `extract`,
 * `cost` and `search`.
 *
 * types/identity.c is the smallest type, and docs/architecture.md tells how to add one. */
#ifndef ICEPIN_INDEX_TYPE_H
#define ICEPIN_INDEX_TYPE_H

#include "index/bundle.h"
#include "index/file_writer.h"
#include "index/shape.h"
#include "scan/split.h"

/* The rows of a new part, before they are read for their entries. */
typedef struct Training {
    const ScanSpec *spec;
    Splits splits; /* Each is one range of rows. There may be none. */
    size_t workers;
    const IndexPart *const *old_parts; /* Their entries may be merged with the new ones. */
    size_t old_part_count;
    const IndexFolder *folder; /* For a model that is too large for properties. */
    size_t memory;
} Training;

/* Where a part's `model_file` can be read. */
typedef struct ModelFile {
    Io io;
    const char *location;
} ModelFile;

/* What has become of a table since a model was learned from it. */
typedef struct Drift {
    ModelFile model;
    const Training *since; /* Of the data files that were added. */
    /* Of all files. It is set only if the table has no sequence numbers, so that `since` lacks the
     * files that earlier refreshes took in. */
    const Training *whole;
    uint64_t table_rows;
} Drift;

/* One batch of rows, and the entries that are made of it. */
typedef struct Extraction {
    const IndexShape *shape;
    const void *model;  /* What `load_model` gave. */
    const Vector *keys; /* A vector for each key column of the rows. */
    /* These start empty. */
    Vector *order; /* A vector for each column of the order. */
    Buffer *rows;  /* uint32_t: for each entry, its row in the batch. */
    Buffer *scratch;
} Extraction;

/* Only `define` is needed, and `cost` or `bundles`. The other hooks may be NULL. */
typedef struct IndexType {
    const char *name;            /* The metadata's "type". */
    const char *usage;           /* Its transforms, as a message lists them. */
    const char *usual_transform; /* Of the first type of its name, for when none is given. */
    /* A row has any number of entries, whose keys need not be the row's own. Otherwise each row has
     * one, which repeats its keys. Only then can the leaves stand in for the key columns. */
    bool is_multivalued;
    /* The entries of equal leading keys lie together, so probe.h can find them. That takes
     * `transform_value` if the order has one, and a type that is not multivalued. */
    bool can_probe;
    /* Deleted rows have entries like any others, and so deletes always apply to what is found. */
    bool ignores_deletes;
    /* It refuses some rows, which fail the creation of an index, and which users may then delete.
     * So even a sample has no deleted rows. */
    bool refuses_rows;
    const BundleHooks *bundles;

    /* Sets the type's part of a shape that has its columns, or refuses those. It leaves
     * `shape->transform` NULL if the transform is not one of its own. */
    icepin_status (*define)(IndexShape *shape, const char *transform, Arena *arena,
                            icepin_error *error);

    /* Gives a new part the properties or the model file that its entries will depend on, from a
     * sample of its rows or from the old parts. A distributed build sends them to its workers. */
    icepin_status (*train)(const IndexShape *shape, const Training *training, Arena *arena,
                           IndexPart *part, icepin_error *error);
    /* Turns those into what `extract` needs. Threads share the result. */
    icepin_status (*load_model)(const IndexShape *shape, const IndexPart *part, ModelFile file,
                                Arena *arena, const void **model, icepin_error *error);
    /* Whether a refresh should learn a new model file, and so build the index anew. */
    icepin_status (*has_drifted)(const IndexShape *shape, const Drift *drift, bool *out,
                                 icepin_error *error);

    /* A multivalued type appends each entry to all of `order` and to `rows`, row after row, and no
     * entry twice. Any other type appends only each row's transform value. */
    icepin_status (*extract)(const Extraction *batch, icepin_error *error);

    /* For a type whose transform value follows from the first key column alone. Probes start with
     * it, and a verification holds each entry to it. */
    Value (*transform_value)(const IndexShape *shape, Value first_key);

    /* About how many entries a search reads for each one that passes a predicate on the key column
     * at `place`, when nothing is known of the other columns. 0 if the order does not help.
     * For a prepared lookup and for messages, the predicate has only its `op`. */
    unsigned (*cost)(const IndexShape *shape, size_t place, const Predicate *predicate);

    /* Turns a filter on rows into one on entries, by which the leaves are then searched. Each row
     * that passes the first must have an entry that passes the second. Other rows may too, since
     * the first is applied again to what is fetched. */
    icepin_status (*search)(const IndexShape *shape, Arena *arena, Filter *filter,
                            icepin_error *error);
} IndexType;

static inline bool index_shape_has_embeddings(const IndexShape *shape) {
    return shape->bundle && shape->type->bundles->has_embeddings;
}

#endif
