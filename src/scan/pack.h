/* The third stage of a plan: sharing the work out. The order of rows is kept throughout, so the
 * partitions, one after another, give the rows of the whole scan in its order. */
#ifndef ICEPIN_SCAN_PACK_H
#define ICEPIN_SCAN_PACK_H

#include "scan/split.h"

/* Joins the splits of each file, and cuts the large ones, so that they are few and yet keep
 * `threads` busy to the end. With several threads, none decodes to much more than `most_bytes`,
 * if it can be cut. */
MUST_CHECK icepin_status splits_resize(Splits splits, size_t threads, uint64_t most_bytes,
                                       Arena *arena, Splits *out, icepin_error *error);

/* For splits that are each one range, and together whole files: moves every cut between two of
 * them up to a multiple of `step` rows. Some may be left with no rows. */
MUST_CHECK icepin_status splits_align(Splits splits, uint64_t step, Arena *arena,
                                      icepin_error *error);

/* Fills `count` partitions with about equal stored bytes. Some stay empty if the work is small. */
MUST_CHECK icepin_status splits_pack(Splits splits, size_t count, Arena *arena, Splits *partitions,
                                     icepin_error *error);

uint64_t splits_stored_bytes(Splits splits);

/* Fails if they would read too much for want of an index. `has_index` is for the message. */
MUST_CHECK icepin_status splits_check_unindexed(Splits splits, uint64_t most_bytes, bool has_index,
                                                FrontEnd front_end, icepin_error *error);

/* The same for so many bytes. */
MUST_CHECK icepin_status scan_check_unindexed(uint64_t bytes, uint64_t most_bytes, bool has_index,
                                              FrontEnd front_end, icepin_error *error);

#endif
