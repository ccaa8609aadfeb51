/* Decodes the values of one page, in any of Parquet's encodings. It knows nothing of nulls. */
#ifndef ICEPIN_PARQUET_DECODER_H
#define ICEPIN_PARQUET_DECODER_H

#include "column/vector.h"
#include "parquet/delta.h"
#include "parquet/page.h"

/* Converted values, laid out as in a vector and with a buffer's slack. */
typedef struct Dictionary {
    const uint8_t *values;
    const int32_t *offsets;
    size_t count;
    size_t longest; /* The size of the longest string. */
} Dictionary;

/* A bound on the bytes that a column's values may come to. A read that would pass it fails. */
typedef struct ByteBudget {
    size_t bytes; /* 0 for no bound. */
    bool is_exceeded;
} ByteBudget;

/* Fails if a column's values would take more than the budget, which may be NULL, or 2 GiB. */
MUST_CHECK icepin_status budget_check(ByteBudget *budget, size_t size, icepin_error *error);

/* It starts zeroed, and keeps its memory from page to page. */
typedef struct PageDecoder {
    const ParquetColumn *column;
    Page *page;
    Encoding encoding;
    /* For a page that uses one. If it is left NULL, the IDs themselves come out, as int32_t. */
    const Dictionary *dictionary;
    ByteBudget *budget; /* Or NULL. */

    size_t position; /* In the page's body. */
    size_t index;    /* Values that were read, where the position cannot tell. */
    Rle ids;
    Delta numbers; /* Integers, or the lengths of strings. */
    Delta prefixes;
    Buffer previous;
    Vector stored;       /* Only its buffers, for values that await conversion. */
    Buffer entry_views;  /* For each entry of the dictionary, the view that it was last given. */
    uint64_t view_round; /* Only the views that were given in this round may be given again. */
} PageDecoder;

/* The values start at `position` in the body of the open page. */
MUST_CHECK icepin_status decoder_start(PageDecoder *decoder, const ParquetColumn *column,
                                       Page *page, size_t position, icepin_error *error);

static inline bool decoder_uses_dictionary(const PageDecoder *decoder) {
    return decoder->encoding == ENCODING_RLE_DICTIONARY;
}

/* To be called whenever the dictionary, or the batch that is decoded into, is another. */
static inline void decoder_forget_views(PageDecoder *decoder) {
    decoder->view_round++;
}

/* Appends to the values, and to the offsets or views of a string or binary, but does not commit
 * them. */
MUST_CHECK icepin_status decoder_read(PageDecoder *decoder, size_t count, Vector *out,
                                      icepin_error *error);
MUST_CHECK icepin_status decoder_skip(PageDecoder *decoder, size_t count, icepin_error *error);

void decoder_free(PageDecoder *decoder);

#endif
