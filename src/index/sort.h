/* A stable radix sort of index entries, most significant digit first.
 *
 * Each pass spreads entries over the range between their least and greatest word, so digits that
 * all share cost nothing. Large ranges are spread by all workers together, and the small ones that
 * result are then finished one per worker, within its cache. Where the words of longer keys tie,
 * they are replaced by the 8 bytes after all that those keys share, however much that is. */
#ifndef ICEPIN_INDEX_SORT_H
#define ICEPIN_INDEX_SORT_H

#include "base/pool.h"

/* A row is a file's number above a position in it. */
enum { POSITION_BITS = 38 };
#define MOST_FILES (UINT64_C(1) << (64 - POSITION_BITS))
#define MOST_POSITIONS (UINT64_C(1) << POSITION_BITS)

static inline uint64_t row_make(uint64_t file, uint64_t position) {
    return file << POSITION_BITS | position;
}

static inline size_t row_file(uint64_t row) {
    return row >> POSITION_BITS;
}

static inline uint64_t row_position(uint64_t row) {
    return row & (MOST_POSITIONS - 1);
}

/* The entry of a key that is more than one word. Included values follow, as a packed row. */
typedef struct SortRecord {
    uint64_t row;
    uint32_t key_size;
    uint8_t key[];
} SortRecord;

static inline Slice record_key(const SortRecord *record) {
    return (Slice){record->key, record->key_size};
}

/* What is sorted for one entry. */
typedef struct SortItem {
    uint64_t word;
    union {
        uint64_t row;
        SortRecord *record;
    };
} SortItem;

/* From a word of one item to that of the next. It holds for a LeafEntry and a Hit too. */
enum { WORD_STRIDE = sizeof(SortItem) / sizeof(uint64_t) };

/* With `has_records`, entries are ordered by the keys of their records, whose first 8 bytes the
 * words must hold, and the words are lost. `spare` has room for as many entries. */
MUST_CHECK icepin_status sort_entries(SortItem *entries, SortItem *spare, size_t count,
                                      bool has_records, Pool *pool, const Allocator *allocator,
                                      icepin_error *error);

/* Orders by the words alone, on this thread and without allocating. */
void sort_words(SortItem *entries, SortItem *spare, uint32_t count);

#endif
