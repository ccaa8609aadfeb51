/* Finds the parts of an index that hold values which the table has dropped.
 *
 * A part is outdated once a file that it was built from is in no snapshot of the table. Its
 * entries, its bounds and the paths in its coverage may then be the last copies of those values. A
 * model, such as Hilbert's quantiles, is made of values too, and passes from part to part.
 *
 * Only a part or a model of some age is examined. Its replacement is young again, so a table that
 * drops files all the time costs its index one fold for each such period. */
#ifndef ICEPIN_INDEXING_OUTDATED_H
#define ICEPIN_INDEXING_OUTDATED_H

#include "table/index_view.h"

typedef struct OutdatedParts {
    int64_t *ids;
    bool *has_outdated_model; /* For each of them. */
    size_t count;
} OutdatedParts;

/* The age is the index's "icepin.forget-seconds", but at most `most_seconds`. The view need only be
 * read. If it has a cover, the index snapshots that it does not use are examined at any age. A file
 * that cannot be read names nothing, since it is safe to replace a part too many. */
MUST_CHECK icepin_status outdated_find(const IndexView *view, uint64_t most_seconds, Arena *arena,
                                       OutdatedParts *out, icepin_error *error);

/* The part's place among them, or their count. */
static inline size_t outdated_place(const OutdatedParts *parts, const IndexPart *part) {
    size_t place = 0;
    while (place < parts->count && parts->ids[place] != part->id)
        place++;
    return place;
}

#endif
