/* src/index/terms holds what lies inside the bundles of TERM indexes. docs/format.md draws it.
 *
 *   building    word_bundler.h or gram_bundler.h, which both use inverter.h
 *   formats     postings.h and lengths.h for words, granules.h for n-grams
 *   filtering   term_search.h
 *   ranking     bm25.h
 *
 * This header holds the rows of a stretch that have one word, and how often each has it. A row is
 * given as its place in the stretch. A few postings are plain numbers. More are packed in blocks of
 * 128, behind a table by which a reader skips blocks, as in Lucene. */
#ifndef ICEPIN_INDEX_TERMS_POSTINGS_H
#define ICEPIN_INDEX_TERMS_POSTINGS_H

#include "base/buffer.h"
#include "parquet/kernels.h"

enum { STRETCH_PLACES = 1 << 16, BLOCK_POSTINGS = 128, MOST_PLAIN_POSTINGS = 24 };

#define DAMAGED_POSTINGS(error) FAIL(error, ICEPIN_CORRUPT, "a list of postings is damaged")

typedef struct Posting {
    uint16_t place;
    uint8_t rarity; /* As posting_rarity gives it, or lower. */
    uint32_t frequency;
} Posting;

/* A row's words for each time that it has this one, rounded down to fit a byte. With the frequency
 * it bounds a score under any average length, which changes after the postings are written. */
enum { EXACT_RARITIES = 128, RARITY_STEP = 16 };

static inline uint8_t posting_rarity(uint32_t length, uint32_t frequency) {
    uint32_t ratio = length / frequency;
    return (uint8_t)(ratio < EXACT_RARITIES
                         ? ratio
                         : MIN(EXACT_RARITIES + (ratio - EXACT_RARITIES) / RARITY_STEP, UINT8_MAX));
}

static inline uint32_t rarity_ratio(uint8_t rarity) {
    return rarity < EXACT_RARITIES
               ? rarity
               : EXACT_RARITIES + (uint32_t)(rarity - EXACT_RARITIES) * RARITY_STEP;
}

/* There is at least one posting, and their places ascend. */
void postings_put(const Posting *postings, size_t count, Buffer *out);

/* Puts numbers of `width` bits each, from the lowest bit on, and pads the last byte. */
void bits_put(const uint32_t *numbers, size_t count, unsigned width, Buffer *out);

/* What no posting of a list or a block is better than. */
typedef struct PostingBound {
    uint8_t frequency_width; /* Frequencies are at most 2 to this power. */
    uint8_t rarity;
} PostingBound;

typedef struct Postings {
    uint32_t count;
    uint32_t block_count;
    PostingBound bound;
    const uint8_t *skips; /* NULL for plain ones, which count as one block. */
    Slice data;
} Postings;

/* These return false for damage. The content needs a buffer's slack after it. */
bool postings_open(Slice content, Postings *out);

enum { SKIP_LAST = 0, SKIP_OFFSET = 2, SKIP_GAP_WIDTH = 4, SKIP_BOUND = 5, SKIP_BYTES = 7 };

/* No place of the block is above it. */
static inline uint32_t postings_last(const Postings *list, size_t block) {
    return list->skips ? load_u16(list->skips + block * SKIP_BYTES + SKIP_LAST) : UINT16_MAX;
}

static inline PostingBound postings_bound(const Postings *list, size_t block) {
    if (!list->skips)
        return list->bound;
    const uint8_t *bound = list->skips + block * SKIP_BYTES + SKIP_BOUND;
    return (PostingBound){bound[0], bound[1]};
}

/* It must not move. Frequencies stay packed, since a search wants few of them. */
typedef struct PostingBlock {
    uint32_t count;
    uint32_t places[BLOCK_POSTINGS];
    const uint8_t *frequencies;
    unsigned frequency_width;
    uint32_t plain_frequencies[MOST_PLAIN_POSTINGS + BUFFER_SLACK / sizeof(uint32_t)];
} PostingBlock;

bool postings_read(const Postings *list, size_t block, PostingBlock *out);

static inline uint32_t posting_frequency(const PostingBlock *block, size_t at) {
    unsigned width = block->frequency_width;
    return (uint32_t)unpack_one(block->frequencies, at * width, width) + 1;
}

/* Reads all the blocks of a list in order:
 *
 *     for (postings_start(content, &cursor); postings_next(&cursor);)
 *         use(&cursor.block);
 */
typedef struct PostingCursor {
    Postings list;
    size_t blocks_read;
    bool is_damaged; /* Then the loop has ended early. */
    PostingBlock block;
} PostingCursor;

static inline void postings_start(Slice content, PostingCursor *out) {
    out->blocks_read = 0;
    out->is_damaged = !postings_open(content, &out->list);
}

static inline bool postings_next(PostingCursor *cursor) {
    if (cursor->is_damaged || cursor->blocks_read == cursor->list.block_count)
        return false;
    cursor->is_damaged = !postings_read(&cursor->list, cursor->blocks_read++, &cursor->block);
    return !cursor->is_damaged;
}

/* Appends them all as Posting, each with the rarity of its block. */
MUST_CHECK icepin_status postings_read_all(Slice content, Buffer *out, icepin_error *error);

#endif
