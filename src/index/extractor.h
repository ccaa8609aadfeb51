/* Turns a batch of rows into a batch of their entries. The index's type computes what it must, and
 * the other columns are moved or repeated here. */
#ifndef ICEPIN_INDEX_EXTRACTOR_H
#define ICEPIN_INDEX_EXTRACTOR_H

#include "index/type.h"

/* It starts zeroed, serves one thread, and keeps its memory from batch to batch. */
typedef struct Extractor {
    Vector exploded;
    Vector entries;
    Buffer rows;
    Buffer scratch;
    void *bundler;
    const BundleHooks *hooks; /* Of that. */
} Extractor;

/* What the extractors of one part share. */
typedef struct EntryRecipe {
    const IndexShape *shape;
    const Allocator *allocator;
    const void *model;
    size_t bundler_bytes;  /* What each thread may take to make bundles. */
    Field exploded_schema; /* Of rows, with an element in place of a key that is a list. */
    Field schema; /* Of entries: the columns of the order, and then the rows' other columns. */
} EntryRecipe;

/* Rows will have the columns `read`, which start with the shape's row keys. */
MUST_CHECK icepin_status entry_recipe_make(const IndexShape *shape, const IndexPart *part,
                                           ModelFile model, Columns read, Arena *arena,
                                           EntryRecipe *out, icepin_error *error);

/* It may take the buffers of `rows`. The entries are on loan until the next call. */
MUST_CHECK icepin_status extractor_run(Extractor *extractor, const EntryRecipe *recipe,
                                       Vector *rows, const Vector **entries, icepin_error *error);

/* In its place, for a shape with bundles. It takes the rows from `*row` on, whose last column is
 * their positions, and moves `*row` past them. It stops early if the stretch at hand is full. */
MUST_CHECK icepin_status extractor_add(Extractor *extractor, const EntryRecipe *recipe,
                                       const Vector *rows, size_t *row, icepin_error *error);

/* Ends the stretch, when it is full and at the end of each split. */
MUST_CHECK icepin_status extractor_flush(Extractor *extractor, const EntryRecipe *recipe,
                                         const Vector **entries, icepin_error *error);

/* A BundleSink into a batch of three columns: the key, the content and the start. */
MUST_CHECK icepin_status bundle_append(void *entries, Slice key, uint64_t start, Slice content,
                                       icepin_error *error);

void extractor_free(Extractor *extractor);

#endif
