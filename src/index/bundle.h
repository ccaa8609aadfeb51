/* The hooks of a type whose entries each stand for many rows.
 *
 * A posting for each word of each row would make too many entries. So a data file is cut into
 * stretches of rows, and a stretch has one entry for each distinct key, which is called a bundle:
 *
 *   key        file_path   position            content
 *   "cache"    a.parquet   start of stretch    which of its rows have the key, in the type's form
 *
 * The shared code sorts, merges and stores bundles as it does any entries. It comes here only for
 * what lies inside of them. Keys and contents are strings or binaries. */
#ifndef ICEPIN_INDEX_BUNDLE_H
#define ICEPIN_INDEX_BUNDLE_H

#include "column/rows.h"
#include "column/vector.h"
#include "expr/filter.h"
#include "index/shape.h"

enum {
    /* Whoever reads a file in pieces cuts it only at multiples of so many rows, or where a
     * stretch has ended. */
    BUNDLE_ALIGNMENT = 1024,
    MOST_BUNDLER_BYTES = 96 << 20
};

/* A sum over entries, or over what bundles hold, that does not depend on their order. */
typedef struct Digest {
    uint64_t count;
    uint64_t sum;
} Digest;

static inline void digest_unite(Digest *all, Digest more) {
    *all = (Digest){all->count + more.count, all->sum + more.sum};
}

typedef struct BundleSink {
    icepin_status (*take)(void *state, Slice key, uint64_t start, Slice content,
                          icepin_error *error);
    void *state;
} BundleSink;

/* A search of one part for the rows that can pass a node of a filter. */
typedef struct BundleSearch {
    const struct IndexFiles *files;
    const int32_t *tasks; /* For each file number. NOT_COVERED leaves the file out. */
    const Filter *filter;
    const FilterNode *node; /* The type serves enough of its predicates to narrow it. */

    /* Gets the rows of a stretch, by task and then by position. Ranges may pass the file's end. */
    icepin_status (*take)(void *state, size_t task, RowRanges rows, bool *is_enough,
                          icepin_error *error);
    void *state;
} BundleSearch;

typedef struct BundleHooks {
    /* A bundler serves one thread, and should take about `memory` at most. `*out` is the caller's
     * to close, even after a failure. */
    icepin_status (*open)(const IndexShape *shape, const void *model, size_t memory,
                          const Allocator *allocator, void **out, icepin_error *error);
    /* Takes rows from `*row` on and moves it past them, until the stretch is full. An empty
     * stretch takes at least one. Positions ascend. ICEPIN_INVALID_ARGUMENT tells of a row that it
     * refuses. It has moved past that row, and the caller may go on. */
    icepin_status (*add)(void *bundler, const Vector *keys, const uint64_t *positions, size_t *row,
                         icepin_error *error);
    /* Gives the bundles of the stretch in any order, and starts an empty one. */
    icepin_status (*flush)(void *bundler, BundleSink sink, icepin_error *error);
    void (*close)(void *bundler);

    /* Puts a bundle's content without the dead rows, or nothing if no row is left. A type that
     * ignores deletes needs none. */
    icepin_status (*thin)(Slice key, uint64_t start, Slice content, RowRanges dead, Buffer *out,
                          icepin_error *error);
    /* Adds what a bundle holds. The sum over a file does not depend on where its stretches end. */
    icepin_status (*digest)(Slice key, uint64_t start, Slice content, Digest *digest,
                            icepin_error *error);

    /* A type that serves no filter has none of these four. */
    bool (*serves)(const IndexShape *shape, const Column *column, const Predicate *predicate);
    const char *usage; /* Those predicates, for messages. */
    /* About how many rows `find` gives at most. It does not call the search's `take`. */
    icepin_status (*estimate)(const BundleSearch *search, uint64_t *out, icepin_error *error);
    icepin_status (*find)(const BundleSearch *search, icepin_error *error);

    /* Whether its bundles are those of terms/word_bundler.h, by which rows can be ranked. */
    bool has_frequencies;
    /* Whether they are those of vectors/records.h, by which near rows can be found. */
    bool has_embeddings;
} BundleHooks;

#endif
