/* Cuts a merge into ranges of keys with about equal entries, which workers merge apart. No cut
 * parts equal keys, nor a transform value that one leaf could hold. */
#ifndef ICEPIN_INDEX_BUILD_MERGE_RANGES_H
#define ICEPIN_INDEX_BUILD_MERGE_RANGES_H

#include "index/build/merge.h"

typedef struct KeyRanges {
    KeyRange *items; /* Ascending, and at least one. */
    size_t count;
} KeyRanges;

/* It gives at most `wanted` ranges. */
MUST_CHECK icepin_status merge_ranges(const MergeInput *input, size_t wanted, uint64_t leaf_entries,
                                      Arena *arena, KeyRanges *out, icepin_error *error);

/* About what an entry takes in a batch, by a few from each run. */
MUST_CHECK icepin_status merge_entry_bytes(const MergeInput *input, size_t *out,
                                           icepin_error *error);

#endif
