/* The pages of a column chunk: their headers, their checksums, and their bytes, which are
 * decompressed only as far as someone asks. */
#ifndef ICEPIN_PARQUET_PAGE_H
#define ICEPIN_PARQUET_PAGE_H

#include "base/codec.h"
#include "parquet/file.h"
#include "parquet/rle.h"

typedef struct PageHeader {
    PageType type;
    size_t header_size;
    size_t stored_size;
    size_t uncompressed_size;
    size_t value_count; /* Entries, with those of nulls and empty lists. */
    Encoding encoding;
    bool has_checksum;
    uint32_t checksum;
    /* Version 1 */
    Encoding definition_encoding;
    Encoding repetition_encoding;
    /* Version 2, whose levels are never compressed. */
    size_t definition_size;
    size_t repetition_size;
    bool values_are_stored;
} PageHeader;

static inline bool page_holds_data(const PageHeader *header) {
    return header->type == PAGE_DATA || header->type == PAGE_DATA_V2;
}

/* One thread's decompressors, which its pages take turns at. It starts zeroed. */
typedef struct PageCodecs {
    Codecs codecs;
    const struct Page *user;
} PageCodecs;

/* A window on a chunk, and the page that was last opened in it. It keeps its memory. */
typedef struct Page {
    const Input *input;
    SealKey seal_key;
    const ColumnChunk *chunk;
    PageCodecs *codecs;
    Buffer window;
    uint64_t window_offset;
    Buffer inflated;

    uint64_t offset;
    PageHeader header;
    Inflation body; /* `output` has a buffer's slack after it. */
    Slice bare_levels;
} Page;

void page_bind(Page *page, const ParquetFile *file, const ColumnChunk *chunk, PageCodecs *codecs);
void page_free(Page *page);

/* Reads the header at `offset`, with about `expected` bytes in all if a read is needed. */
MUST_CHECK icepin_status page_seek(Page *page, uint64_t offset, size_t expected,
                                   icepin_error *error);

static inline uint64_t page_end(const Page *page) {
    return page->offset + page->header.header_size + page->header.stored_size;
}

/* Reads the page whose header was just read and checks it, taking up to `ahead` bytes more if a
 * read is needed. Nothing is decompressed yet. */
MUST_CHECK icepin_status page_open(Page *page, size_t ahead, icepin_error *error);

/* The same for its levels alone. Where it can, it reads only the start of a large page, and so may
 * find levels damaged that are just long. */
MUST_CHECK icepin_status page_open_start(Page *page, icepin_error *error);

/* The slow half of page_need. */
MUST_CHECK icepin_status page_inflate(Page *page, size_t size, icepin_error *error);

/* Makes the first `size` bytes of the body ready, and fails if it is shorter. */
static inline MUST_CHECK icepin_status page_need(Page *page, size_t size, icepin_error *error) {
    return size <= page->body.done ? ICEPIN_OK : page_inflate(page, size, error);
}

typedef struct PageLevels {
    Rle repetition;
    Rle definition;
    size_t values_start; /* In the body. */
} PageLevels;

/* Of an open data page. */
MUST_CHECK icepin_status page_levels(Page *page, ParquetNode levels, PageLevels *out,
                                     icepin_error *error);

/* The error for a page whose content contradicts itself. */
icepin_status page_damaged(const Page *page, icepin_error *error);

#endif
