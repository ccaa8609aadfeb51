#include "parquet/writer_chunk.h"

#include <assert.h>

#include "parquet/kernels.h"

enum { LARGEST_DICTIONARY = 1 << 20, LARGEST_PAGE = INT32_MAX - (16 << 20) };

typedef struct PagePlace {
    size_t start; /* In the chunk's `pages`. */
    size_t size;
    size_t header_size;
    size_t first_row;
} PagePlace;

static Codec codec_of(WriterColumn column) {
    return column.uncompressed ? CODEC_NONE : column.codec ? column.codec : CODEC_ZSTD;
}

icepin_status writer_compress(WriterScratch *scratch, WriterColumn column, Slice *bytes,
                              icepin_error *error) {
    if (column.uncompressed)
        return ICEPIN_OK;
    buffer_clear(&scratch->compressed);
    scratch->codecs.zstd = column.zstd;
    TRY(codec_compress(&scratch->codecs, codec_of(column), *bytes, &scratch->compressed, error));
    *bytes = buffer_slice(&scratch->compressed);
    return ICEPIN_OK;
}

static Encoding first_encoding(Type type, WriterColumn options) {
    PhysicalType physical = stored_type(type);
    if (options.dictionary)
        return ENCODING_RLE_DICTIONARY;
    if (options.encoding == WRITER_ENCODING_PLAIN || physical == PHYSICAL_BOOLEAN ||
        type.kind == TYPE_UNKNOWN)
        return ENCODING_PLAIN;
    if (options.encoding != WRITER_ENCODING_DELTA)
        return ENCODING_RLE_DICTIONARY;
    if (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64)
        return ENCODING_DELTA_BINARY_PACKED;
    return physical == PHYSICAL_BYTE_ARRAY ? ENCODING_DELTA_BYTE_ARRAY : ENCODING_PLAIN;
}

/* Sealed files are those of indexes, which are searched by their page bounds. */
static PageBounds page_bounds_for(WriterColumn options, SealKey seal_key) {
    if (options.no_page_bounds || options.no_statistics)
        return PAGE_BOUNDS_NONE;
    return seal_key.is_sealed ? PAGE_BOUNDS_SEPARATING : PAGE_BOUNDS_CUT;
}

icepin_status chunk_writer_start(ChunkWriter *chunk, const WriterLeaf *leaf, WriterColumn options,
                                 SealKey seal_key, WriterScratch *scratch, icepin_error *error) {
    const Allocator *allocator = scratch->body.allocator;
    if (!chunk->scratch)
        chunk->dictionary = interner_make(allocator);
    interner_clear(&chunk->dictionary);
    Buffer *buffers[] = {&chunk->last_seen, &chunk->dictionary_page, &chunk->pages, &chunk->places};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i]->allocator = allocator;
        buffer_clear(buffers[i]);
    }
    chunk->leaf = leaf;
    chunk->options = options;
    chunk->seal_key = seal_key;
    chunk->scratch = scratch;
    chunk->encoding = first_encoding(leaf->type, options);
    chunk->dictionary_count = options.dictionary ? options.dictionary->length : 0;
    chunk->dictionary_encoded_pages = chunk->seen_count = 0;
    chunk->row_count = chunk->entry_count = chunk->uncompressed_size = 0;
    chunk_stats_start(&chunk->stats, leaf->type, page_bounds_for(options, seal_key), allocator);
    if (options.dictionary) {
        TRY(buffer_resize(&chunk->last_seen, chunk->dictionary_count * sizeof(uint32_t), error));
        memset(chunk->last_seen.data, 0, chunk->last_seen.size);
    }
    return ICEPIN_OK;
}

void chunk_writer_free(ChunkWriter *chunk) {
    interner_free(&chunk->dictionary);
    buffer_free(&chunk->last_seen);
    buffer_free(&chunk->dictionary_page);
    buffer_free(&chunk->pages);
    buffer_free(&chunk->places);
    chunk_stats_free(&chunk->stats);
}

static size_t page_count(const ChunkWriter *chunk) {
    return BUFFER_COUNT(&chunk->places, PagePlace);
}

/* Compares each entry of a given dictionary once a page, or once a chunk where only the chunk's
 * bounds are wanted. */
static void summarize_given(ChunkWriter *chunk, const uint32_t *ids, PageSummary *summary) {
    uint32_t *last_seen = BUFFER_ITEMS(&chunk->last_seen, uint32_t);
    uint32_t now = chunk->stats.has_index ? (uint32_t)page_count(chunk) + 1 : 1;
    size_t count = summary->value_count, limit = chunk->dictionary_count;
    DenseValues dictionary = dense_values_of(chunk->options.dictionary, 0, limit);
    if (chunk->stats.has_index)
        chunk->seen_count = 0;
    assert(all_below(ids, count, limit));
    for (size_t i = 0; i < count && chunk->seen_count < limit; i++) {
        if (last_seen[ids[i]] != now) {
            chunk->seen_count++;
            last_seen[ids[i]] = now;
            page_summary_include(summary, dense_value(dictionary, ids[i]));
        }
    }
}

/* A decimal is stored in as few bytes as its precision needs, so a longer one would be cut. */
static icepin_status check_precision(const WriterLeaf *leaf, const PageSummary *summary,
                                     icepin_error *error) {
    if (leaf->type.kind != TYPE_DECIMAL || summary->lower.is_null)
        return ICEPIN_OK;
    Int128 least, greatest;
    type_range(leaf->type, &least, &greatest);
    if (summary->lower.wide < least || summary->upper.wide > greatest)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s' holds a value with more digits than %s allows", leaf->name,
                    type_name(leaf->type).text);
    return ICEPIN_OK;
}

static icepin_status summarize(ChunkWriter *chunk, const PageContent *page, icepin_error *error) {
    PageSummary summary = EMPTY_SUMMARY;
    summary.value_count = page->values.count;
    summary.null_count = page->entry_count - page->values.count;
    if (chunk->options.dictionary)
        summarize_given(chunk, (const void *)page->values.data, &summary);
    else
        page_summary_measure(&summary, chunk->leaf->type, page->values);
    TRY(check_precision(chunk->leaf, &summary, error));
    return chunk_stats_add_page(&chunk->stats, &summary, error);
}

/* With no `levels`, each is `most`. */
static void put_levels(const uint32_t *levels, size_t count, uint32_t most, Buffer *out) {
    if (most == 0)
        return;
    size_t start = out->size;
    buffer_put(out, &(uint32_t){0}, sizeof(uint32_t));
    if (levels)
        encode_hybrid(levels, count, bit_width(most), out);
    else
        encode_hybrid_run(most, count, bit_width(most), out);
    if (!out->failed)
        store_u32(out->data + start, (uint32_t)(out->size - start - sizeof(uint32_t)));
}

/* At least 1, since some readers fail on 0. */
static unsigned id_width(size_t dictionary_count) {
    return dictionary_count > 2 ? bit_width(dictionary_count - 1) : 1;
}

static void put_ids(const ChunkWriter *chunk, const uint32_t *ids, size_t count, Buffer *out) {
    unsigned width = id_width(chunk->dictionary_count);
    buffer_put_byte(out, (uint8_t)width);
    encode_hybrid(ids, count, width, out);
}

/* Fills `ids`, or turns the rest of the chunk to the plain encoding: when the dictionary gets too
 * large, or saves nothing on the first page. */
static icepin_status extend_dictionary(ChunkWriter *chunk, DenseValues values, uint32_t *ids,
                                       icepin_error *error) {
    Interner *dictionary = &chunk->dictionary;
    size_t size = 0;
    for (size_t i = 0; i < values.count && size <= LARGEST_DICTIONARY; i++) {
        size_t id;
        TRY(interner_add(dictionary, dense_value(values, i), &id, error));
        ids[i] = (uint32_t)id;
        size = dictionary->bytes.size + (values.offsets ? 4 * dictionary->count : 0);
    }
    size_t with_ids = size + bitmap_bytes(values.count * id_width(dictionary->count));
    bool is_on_trial =
        page_count(chunk) == 0 && chunk->options.encoding == WRITER_ENCODING_AUTOMATIC;
    if (size > LARGEST_DICTIONARY || (is_on_trial && with_ids >= dense_values_plain_size(values)))
        chunk->encoding = ENCODING_PLAIN;
    else
        chunk->dictionary_count = dictionary->count;
    return ICEPIN_OK;
}

static icepin_status put_values(ChunkWriter *chunk, DenseValues values, Buffer *out,
                                icepin_error *error) {
    WriterScratch *scratch = chunk->scratch;
    if (chunk->options.dictionary) {
        put_ids(chunk, (const void *)values.data, values.count, out);
        return ICEPIN_OK;
    }
    TRY(stored_values(chunk->leaf->type, &values, &scratch->stored, error));
    TRY(buffer_resize(&scratch->numbers, 2 * values.count * sizeof(uint32_t), error));
    uint32_t *numbers = BUFFER_ITEMS(&scratch->numbers, uint32_t);
    if (chunk->encoding == ENCODING_RLE_DICTIONARY)
        TRY(extend_dictionary(chunk, values, numbers, error));
    if (chunk->encoding == ENCODING_RLE_DICTIONARY)
        put_ids(chunk, numbers, values.count, out);
    else if (chunk->encoding == ENCODING_DELTA_BINARY_PACKED)
        encode_delta_integers(values, out);
    else if (chunk->encoding == ENCODING_DELTA_BYTE_ARRAY)
        encode_delta_bytes(values, numbers, out);
    else if (chunk->leaf->type.kind == TYPE_BOOLEAN)
        encode_plain_booleans(values, out);
    else
        encode_plain(values, out);
    return ICEPIN_OK;
}

/* Appends the scratch space's `body` to `out`, as a page with a header. */
static icepin_status put_page(ChunkWriter *chunk, PageType type, size_t count, Buffer *out,
                              size_t *header_size, icepin_error *error) {
    WriterScratch *scratch = chunk->scratch;
    TRY(buffer_status(&scratch->body, error));
    Slice body = buffer_slice(&scratch->body), stored = body;
    if (body.size > LARGEST_PAGE || count > INT32_MAX)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "column '%s' needs a page of over 2 GiB, or 2^31 values, which Parquet cannot "
                    "hold",
                    chunk->leaf->name);
    TRY(writer_compress(scratch, chunk->options, &stored, error));
    size_t start = out->size;
    ThriftWriter header = {.out = out};
    thrift_put_enum(&header, 1, type);
    thrift_put_i32(&header, 2, (int32_t)body.size);
    thrift_put_i32(&header, 3, (int32_t)stored.size);
    thrift_put_i32(&header, 4, (int32_t)hash_crc32(0, stored));
    ThriftWriter details = thrift_put_struct(&header, type == PAGE_DATA ? 5 : 7);
    thrift_put_i32(&details, 1, (int32_t)count);
    thrift_put_enum(&details, 2, type == PAGE_DATA ? chunk->encoding : ENCODING_PLAIN);
    if (type == PAGE_DATA) {
        thrift_put_enum(&details, 3, ENCODING_RLE);
        thrift_put_enum(&details, 4, ENCODING_RLE);
    }
    thrift_put_stop(&details);
    thrift_put_stop(&header);
    seal_put_blank(chunk->seal_key, out);
    TRY(buffer_status(out, error));
    *header_size = out->size - start;
    chunk->uncompressed_size += *header_size + body.size;
    return buffer_append(out, stored.data, stored.size, error);
}

icepin_status chunk_writer_add_page(ChunkWriter *chunk, const PageContent *page,
                                    icepin_error *error) {
    TRY(summarize(chunk, page, error));
    Buffer *body = &chunk->scratch->body;
    bool all_values = page->values.count == page->entry_count;
    buffer_clear(body);
    put_levels(page->repetitions, page->entry_count, chunk->leaf->most_repetition, body);
    put_levels(all_values ? NULL : page->definitions, page->entry_count,
               chunk->leaf->most_definition, body);
    TRY(put_values(chunk, page->values, body, error));

    PagePlace place = {.start = chunk->pages.size, .first_row = chunk->row_count};
    TRY(put_page(chunk, PAGE_DATA, page->entry_count, &chunk->pages, &place.header_size, error));
    place.size = chunk->pages.size - place.start;
    chunk->dictionary_encoded_pages += chunk->encoding == ENCODING_RLE_DICTIONARY;
    chunk->row_count += page->row_count;
    chunk->entry_count += page->entry_count;
    return buffer_append(&chunk->places, &place, sizeof place, error);
}

void chunk_writer_presize(ChunkWriter *chunk, size_t rows) {
    ChunkStats *stats = &chunk->stats;
    Buffer *buffers[] = {&chunk->pages,      &chunk->places,     &stats->lower.list,
                         &stats->upper.list, &stats->null_pages, &stats->null_counts,
                         &stats->nan_counts};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_presize(buffers[i], chunk->row_count, rows);
}

icepin_status chunk_writer_finish(ChunkWriter *chunk, icepin_error *error) {
    TRY(chunk_stats_finish(&chunk->stats, error));
    if (chunk->dictionary_encoded_pages == 0)
        return ICEPIN_OK;
    Buffer *body = &chunk->scratch->body;
    size_t count = chunk->dictionary_count;
    buffer_clear(body);
    if (chunk->options.dictionary)
        encode_plain(dense_values_of(chunk->options.dictionary, 0, count), body);
    else if (count > 0 && !type_is_variable(chunk->leaf->type))
        buffer_put(body, chunk->dictionary.bytes.data,
                   count * interner_get(&chunk->dictionary, 0).size);
    else
        for (size_t i = 0; i < count; i++)
            encode_plain_bytes(interner_get(&chunk->dictionary, i), body);
    return put_page(chunk, PAGE_DICTIONARY, count, &chunk->dictionary_page,
                    &chunk->dictionary_header_size, error);
}

void chunk_writer_seal(ChunkWriter *chunk, uint64_t offset) {
    const PagePlace *places = BUFFER_ITEMS(&chunk->places, const PagePlace);
    if (chunk->dictionary_page.size > 0)
        seal_fill(chunk->seal_key, offset, chunk->dictionary_page.data,
                  chunk->dictionary_header_size);
    for (size_t i = 0; i < page_count(chunk); i++)
        seal_fill(chunk->seal_key, offset + chunk->dictionary_page.size + places[i].start,
                  chunk->pages.data + places[i].start, places[i].header_size);
}

typedef struct PageTally {
    PageType type;
    Encoding encoding;
    size_t count;
} PageTally;

enum { MOST_TALLIES = 3 };

static size_t tally_pages(const ChunkWriter *chunk, PageTally tallies[MOST_TALLIES]) {
    size_t count = 0, with_ids = chunk->dictionary_encoded_pages;
    if (with_ids > 0) {
        tallies[count++] = (PageTally){PAGE_DICTIONARY, ENCODING_PLAIN, 1};
        tallies[count++] = (PageTally){PAGE_DATA, ENCODING_RLE_DICTIONARY, with_ids};
    }
    if (page_count(chunk) > with_ids)
        tallies[count++] = (PageTally){PAGE_DATA, chunk->encoding, page_count(chunk) - with_ids};
    return count;
}

static void put_encodings(const ChunkWriter *chunk, ThriftWriter *metadata, int id) {
    bool has_dictionary = chunk->dictionary_encoded_pages > 0;
    thrift_put_list(metadata, id, THRIFT_I32, has_dictionary ? 3 : 2);
    thrift_put_bare_integer(metadata->out, ENCODING_RLE);
    thrift_put_bare_integer(metadata->out, has_dictionary ? ENCODING_PLAIN : chunk->encoding);
    if (has_dictionary)
        thrift_put_bare_integer(metadata->out, ENCODING_RLE_DICTIONARY);
}

static void put_encoding_stats(const ChunkWriter *chunk, ThriftWriter *metadata, int id) {
    PageTally tallies[MOST_TALLIES];
    size_t count = tally_pages(chunk, tallies);
    thrift_put_list(metadata, id, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        ThriftWriter tally = {.out = metadata->out};
        thrift_put_enum(&tally, 1, tallies[i].type);
        thrift_put_enum(&tally, 2, tallies[i].encoding);
        thrift_put_i32(&tally, 3, (int32_t)tallies[i].count);
        thrift_put_stop(&tally);
    }
}

icepin_status chunk_writer_put_metadata(ChunkWriter *chunk, uint64_t offset, Buffer *out,
                                        icepin_error *error) {
    static const Compression compressions[] = {[CODEC_NONE] = COMPRESSION_NONE,
                                               [CODEC_SNAPPY] = COMPRESSION_SNAPPY,
                                               [CODEC_GZIP] = COMPRESSION_GZIP,
                                               [CODEC_LZ4_RAW] = COMPRESSION_LZ4_RAW,
                                               [CODEC_ZSTD] = COMPRESSION_ZSTD};
    ThriftWriter metadata = {.out = out};
    thrift_put_enum(&metadata, 1, stored_type(chunk->leaf->type));
    put_encodings(chunk, &metadata, 2);
    writer_schema_put_path(chunk->leaf, &metadata, 3);
    thrift_put_enum(&metadata, 4, compressions[codec_of(chunk->options)]);
    thrift_put_i64(&metadata, 5, chunk->entry_count);
    thrift_put_i64(&metadata, 6, chunk->uncompressed_size);
    thrift_put_i64(&metadata, 7, chunk->dictionary_page.size + chunk->pages.size);
    thrift_put_i64(&metadata, 9, offset + chunk->dictionary_page.size);
    if (chunk->dictionary_page.size > 0)
        thrift_put_i64(&metadata, 11, offset);
    if (!chunk->options.no_statistics)
        TRY(chunk_stats_put(&chunk->stats, &metadata, 12, error));
    put_encoding_stats(chunk, &metadata, CHUNK_METADATA_LAST_ID);
    return buffer_status(out, error);
}

void chunk_writer_put_offset_index(const ChunkWriter *chunk, uint64_t offset, Buffer *out) {
    const PagePlace *places = BUFFER_ITEMS(&chunk->places, const PagePlace);
    enum { LONGEST_LOCATION = 32 };
    ThriftWriter index = {.out = out};
    buffer_has_room(out, LONGEST_LOCATION * page_count(chunk));
    thrift_put_list(&index, 1, THRIFT_STRUCT, page_count(chunk));
    for (size_t i = 0; i < page_count(chunk); i++) {
        ThriftWriter location = {.out = out};
        thrift_put_i64(&location, 1, offset + chunk->dictionary_page.size + places[i].start);
        thrift_put_i32(&location, 2, (int32_t)places[i].size);
        thrift_put_i64(&location, 3, places[i].first_row);
        thrift_put_stop(&location);
    }
    thrift_put_stop(&index);
}
