/* Remembers where a rewrite has put each row, so that a rival's marks can follow.
 *
 * A row's origin is its number among all rows of the files that were read. A move is a stretch of
 * rows that stayed together, so there are few, unless the rows were sorted. When the moves fill
 * their memory they are sorted by origin and spilled as a block, of which only the first origin of
 * each page is kept. Finding a row then reads one page of each block. */
#ifndef ICEPIN_CHANGE_MOVES_H
#define ICEPIN_CHANGE_MOVES_H

#include "column/rows.h"
#include "index/sort.h"
#include "storage/spill.h"
#include "write/data_files.h"

/* A zeroed one may be freed. */
typedef struct Moves {
    size_t block_length; /* In moves: whole pages. */
    /* SortItem. The word has the first origin above the count, and the row is the new place. */
    Buffer held;
    bool is_sorted;
    SpillFile file;
    Buffer page_starts; /* uint64_t. */
} Moves;

Moves moves_make(const Allocator *allocator, size_t memory);

RowTracker moves_tracker(Moves *moves);

/* Appends the new place of each origin that was copied, as row_make gives it, in any order. */
MUST_CHECK icepin_status moves_follow(Moves *moves, RowRanges origins, Buffer *places,
                                      icepin_error *error);

void moves_free(Moves *moves);

#endif
