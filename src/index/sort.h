/* A stable radix sort of index entries, most significant digit first.
 *
 * Each pass spreads entries over the range between their least and greatest word, so digits that
 * all share cost nothing. Large ranges are spread by all workers together, and the small ones that
 * result are then finished one per worker, within its cache. Where the words of longer keys tie,
 * they are replaced by the next 8 bytes of those keys. */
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

/* The entry of a key that is more than one word. Included values follow the key, as a packed row.
 */
typedef struct Record {
    uint64_t row;
    uint32_t key_size;
    uint8_t key[];
} Record;

static inline Slice record_key(const Record *record) {
    return (Slice){record->key, record->key_size};
}

typedef struct Entry {
    uint64_t word;
    union {
        uint64_t row;
        Record *record;
    };
} Entry;

/* From a word of one entry to that of the next. */
enum { WORD_STRIDE = sizeof(Entry) / sizeof(uint64_t) };

/* With `has_records`, entries are ordered by the keys of their records, whose first 8 bytes the
 * words must hold, and the words are lost. `spare` has room for as many entries. */
MUST_CHECK icepin_status sort_entries(Entry *entries, Entry *spare, size_t count, bool has_records,
                                      Pool *pool, const Allocator *allocator, icepin_error *error);

/* Orders by the words alone, on this thread and without allocating. */
void sort_words(Entry *entries, Entry *spare, uint32_t count);

#endif
