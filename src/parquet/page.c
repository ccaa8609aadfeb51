#include "parquet/page.h"

#include <inttypes.h>

#include "base/hash.h"

enum {
    LARGEST_HEADER = 16 << 20,
    PLAUSIBLE_EXPANSION = 1024,
    FIRST_ZSTD_BLOCK = 129 << 10 /* At most, with the headers. */
};

void page_bind(Page *page, const ParquetFile *file, const ColumnChunk *chunk, PageCodecs *codecs) {
    page->input = &file->input;
    page->seal_key = file->seal_key;
    page->chunk = chunk;
    page->codecs = codecs;
    page->window.allocator = page->inflated.allocator = &file->input.io.context->allocator;
    buffer_clear(&page->window);
}

void page_free(Page *page) {
    buffer_free(&page->window);
    buffer_free(&page->inflated);
}

icepin_status page_damaged(const Page *page, icepin_error *error) {
    return FAIL(error, ICEPIN_CORRUPT, "the page at offset %" PRIu64 " is damaged", page->offset);
}

static size_t parse_size(Thrift *thrift, ThriftField field) {
    return thrift_count(thrift, field.type, INT32_MAX);
}

/* A dictionary page's header starts as that of a version 1 data page does. */
static void parse_version_1(Thrift *thrift, PageHeader *header) {
    for (ThriftField field = {0}; thrift_next(thrift, &field);) {
        switch (field.type == THRIFT_I32 ? field.id : 0) {
        case 1:
            header->value_count = parse_size(thrift, field);
            break;
        case 2:
            header->encoding = (Encoding)parse_size(thrift, field);
            break;
        case 3:
            header->definition_encoding = (Encoding)parse_size(thrift, field);
            break;
        case 4:
            header->repetition_encoding = (Encoding)parse_size(thrift, field);
            break;
        default:
            thrift_skip(thrift, field.type);
        }
    }
}

static void parse_version_2(Thrift *thrift, PageHeader *header) {
    for (ThriftField field = {0}; thrift_next(thrift, &field);) {
        switch (field.id) {
        case 1:
            header->value_count = parse_size(thrift, field);
            break;
        case 4:
            header->encoding = (Encoding)parse_size(thrift, field);
            break;
        case 5:
            header->definition_size = parse_size(thrift, field);
            break;
        case 6:
            header->repetition_size = parse_size(thrift, field);
            break;
        case 7:
            header->values_are_stored = field.type == THRIFT_FALSE;
            break;
        default:
            thrift_skip(thrift, field.type);
        }
    }
}

static bool parse_header(Slice bytes, PageHeader *header) {
    Thrift thrift = thrift_over(bytes);
    bool described = false;
    *header = (PageHeader){0};
    for (ThriftField field = {0}; thrift_next(&thrift, &field);) {
        switch (field.id) {
        case 1:
            header->type = (PageType)parse_size(&thrift, field);
            break;
        case 2:
            header->uncompressed_size = parse_size(&thrift, field);
            break;
        case 3:
            header->stored_size = parse_size(&thrift, field);
            break;
        case 4:
            header->checksum = (uint32_t)thrift_int32(&thrift, field.type);
            header->has_checksum = true;
            break;
        case 5:
        case 7:
            parse_version_1(&thrift, header);
            break;
        case 8:
            parse_version_2(&thrift, header);
            break;
        default:
            thrift_skip(&thrift, field.type);
        }
        /* The fields from 5 to 8 describe the page types from 0 to 3. */
        described = described || field.id == 5 + (int64_t)header->type;
    }
    header->header_size = (size_t)(thrift.at - bytes.data);
    return !thrift.failed && described;
}

/* What the window holds from `offset` on. */
static Slice window_from(const Page *page, uint64_t offset) {
    if (offset < page->window_offset || offset - page->window_offset >= page->window.size)
        return (Slice){0};
    return slice_after(buffer_slice(&page->window), offset - page->window_offset);
}

/* Reads `needed` bytes, and up to `wanted` where the chunk goes on. The chunk's end does not limit
 * what is needed, since old writers left the dictionary's header out of its size. What is only
 * wanted is not worth a round trip. */
static icepin_status move_window(Page *page, uint64_t offset, uint64_t needed, uint64_t wanted,
                                 icepin_error *error) {
    uint64_t end = MIN(page->chunk->pages.offset + page->chunk->pages.size, page->input->size);
    uint64_t left = end > offset ? end - offset : 0;
    size_t held = page->input->remote ? input_held(page->input, offset).size : 0;
    if (held >= needed)
        wanted = MIN(wanted, held);
    page->window_offset = offset;
    buffer_clear(&page->window);
    return input_read(page->input, offset, MAX(needed, MIN(wanted, left)), &page->window, error);
}

icepin_status page_seek(Page *page, uint64_t offset, size_t expected, icepin_error *error) {
    page->offset = offset;
    for (;;) {
        Slice bytes = window_from(page, offset);
        if (bytes.size > 0 && parse_header(bytes, &page->header))
            return seal_check(page->seal_key, offset, (Slice){bytes.data, page->header.header_size},
                              "page header", error);
        if (bytes.size >= LARGEST_HEADER ||
            (bytes.size > 0 && offset + bytes.size == page->input->size))
            return page_damaged(page, error);
        uint64_t needed = MAX(MIN(4 * bytes.size, page->input->size - offset), 1);
        TRY(move_window(page, offset, needed, expected, error));
    }
}

static icepin_status choose_codec(Compression compression, Codec *out, icepin_error *error) {
    static const Codec codecs[] = {
        [COMPRESSION_NONE] = CODEC_NONE,      [COMPRESSION_SNAPPY] = CODEC_SNAPPY,
        [COMPRESSION_GZIP] = CODEC_GZIP,      [COMPRESSION_BROTLI] = CODEC_BROTLI,
        [COMPRESSION_LZ4] = CODEC_LZ4_HADOOP, [COMPRESSION_ZSTD] = CODEC_ZSTD,
        [COMPRESSION_LZ4_RAW] = CODEC_LZ4_RAW};
    if (compression == COMPRESSION_LZO)
        return FAIL(error, ICEPIN_UNSUPPORTED, "LZO compression is not supported");
    if (compression >= COUNT_OF(codecs))
        return FAIL(error, ICEPIN_UNSUPPORTED, "Parquet's compression codec %d is not supported",
                    compression);
    *out = codecs[compression];
    return ICEPIN_OK;
}

/* Opens a page of which `stored_size` bytes are read. */
static icepin_status open_bytes(Page *page, size_t stored_size, size_t ahead, icepin_error *error) {
    const PageHeader *header = &page->header;
    uint64_t size = header->header_size + stored_size;
    const Limits *limits = &page->input->io.context->limits;
    /* A size beyond the file's is damage, which the read reports. */
    if (size <= page->input->size)
        TRY(limit_check(limits, LIMIT_PAGE_BYTES, "a page has", header->stored_size, error));
    if (window_from(page, page->offset).size < size)
        TRY(move_window(page, page->offset, size, size + ahead, error));
    uint8_t *stored =
        page->window.data + (page->offset - page->window_offset) + header->header_size;
    if (header->has_checksum &&
        hash_crc32(0, (Slice){stored, header->stored_size}) != header->checksum)
        return FAIL(error, ICEPIN_CORRUPT,
                    "the page at offset %" PRIu64 " is damaged: its checksum does not match",
                    page->offset);

    size_t levels = header->definition_size + header->repetition_size;
    if (levels > stored_size || levels > header->uncompressed_size)
        return page_damaged(page, error);
    page->bare_levels = (Slice){stored, levels};
    Inflation *body = &page->body;
    *body = (Inflation){.input = {stored + levels, stored_size - levels}};
    TRY(choose_codec(page->chunk->compression, &body->codec, error));
    if (body->codec == CODEC_NONE || header->values_are_stored || body->input.size == 0) {
        body->output = stored + levels;
        body->size = body->done = body->input.size;
        return ICEPIN_OK;
    }
    /* Memory for a page that expands more than nearly any does is given on the footer's word. */
    if (header->uncompressed_size / PLAUSIBLE_EXPANSION > header->stored_size &&
        header->uncompressed_size > page->chunk->uncompressed_size)
        return page_damaged(page, error);
    TRY(limit_check(limits, LIMIT_PAGE_BYTES, "a page expands to", header->uncompressed_size,
                    error));
    body->size = header->uncompressed_size - levels;
    if (body->size > codec_most_output(body->codec, (uint32_t)body->input.size))
        return page_damaged(page, error);
    TRY(buffer_reserve(&page->inflated, body->size, error));
    body->output = page->inflated.data;
    return ICEPIN_OK;
}

icepin_status page_open(Page *page, size_t ahead, icepin_error *error) {
    return open_bytes(page, page->header.stored_size, ahead, error);
}

icepin_status page_open_start(Page *page, icepin_error *error) {
    const PageHeader *header = &page->header;
    Compression compression = page->chunk->compression;
    size_t size = header->stored_size;
    if (header->has_checksum)
        return open_bytes(page, size, 0, error);
    if (header->type == PAGE_DATA_V2)
        size = header->definition_size + header->repetition_size;
    else if (compression == COMPRESSION_ZSTD || compression == COMPRESSION_NONE)
        size = FIRST_ZSTD_BLOCK;
    return open_bytes(page, MIN(size, header->stored_size), 0, error);
}

icepin_status page_inflate(Page *page, size_t size, icepin_error *error) {
    Inflation *body = &page->body;
    if (size > body->size)
        return page_damaged(page, error);
    if (body->consumed > 0 && page->codecs->user != page) {
        /* Another page has had the decompressor since. Start over, and do not stop this time. */
        body->done = body->consumed = 0;
        size = body->size;
    }
    page->codecs->user = page;
    icepin_status status = codec_inflate(&page->codecs->codecs, body, size, error);
    if (status == ICEPIN_CORRUPT)
        error_add_prefix(error, "the page at offset %" PRIu64, page->offset);
    return status;
}

/* Finds the levels that stand at `*start` in the body of a version 1 page, and moves past them. */
static icepin_status find_levels(Page *page, Encoding encoding, unsigned width, size_t *start,
                                 Rle *out, icepin_error *error) {
    const uint8_t *at = page->body.output + *start;
    if (width == 0)
        return ICEPIN_OK;
    if (encoding == ENCODING_BIT_PACKED) {
        *out = rle_over_legacy(at, width, page->header.value_count);
        *start += bitmap_bytes(page->header.value_count * width);
        return page_need(page, *start, error);
    }
    if (encoding != ENCODING_RLE)
        return page_damaged(page, error);
    TRY(page_need(page, *start + 4, error));
    size_t size = load_u32(at);
    *start += 4 + size;
    TRY(page_need(page, *start, error));
    *out = rle_over((Slice){at + 4, size}, width);
    return ICEPIN_OK;
}

icepin_status page_levels(Page *page, ParquetNode levels, PageLevels *out, icepin_error *error) {
    const PageHeader *header = &page->header;
    unsigned repetition_width = bit_width(levels.repetition),
             definition_width = bit_width(levels.defined);
    *out = (PageLevels){0};
    if (header->type == PAGE_DATA_V2) {
        out->repetition =
            rle_over((Slice){page->bare_levels.data, header->repetition_size}, repetition_width);
        out->definition =
            rle_over(slice_after(page->bare_levels, header->repetition_size), definition_width);
        return ICEPIN_OK;
    }
    TRY(find_levels(page, header->repetition_encoding, repetition_width, &out->values_start,
                    &out->repetition, error));
    return find_levels(page, header->definition_encoding, definition_width, &out->values_start,
                       &out->definition, error);
}
