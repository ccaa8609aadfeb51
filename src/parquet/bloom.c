#include "parquet/bloom.h"

#include <math.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { LONGEST_HEADER = 64 };

uint64_t bloom_hash(Slice stored) {
    return stored.data ? XXH64(stored.data, stored.size, 0) : XXH64("", 0, 0);
}

ALWAYS_INLINE void insert(uint8_t *blocks, size_t size, uint64_t hash) {
    uint8_t *block = blocks + bloom_block_offset(size, hash);
    BloomMask mask = bloom_mask(hash);
    for (size_t i = 0; i < BLOOM_WORDS; i++)
        store_u32(block + 4 * i, load_u32(block + 4 * i) | mask.words[i]);
}

void bloom_insert_portable(uint8_t *blocks, size_t size, uint64_t hash) {
    insert(blocks, size, hash);
}

#if CPU_X86
TARGET_AVX2 void bloom_insert_avx2(uint8_t *blocks, size_t size, uint64_t hash) {
    insert(blocks, size, hash);
}
#endif

void bloom_halve(uint8_t *blocks, size_t size) {
    for (size_t to = 0; to < size / 2; to += BLOOM_BLOCK)
        for (size_t i = 0; i < BLOOM_BLOCK; i++)
            blocks[to + i] = blocks[2 * to + i] | blocks[2 * to + BLOOM_BLOCK + i];
}

/* Reads `range`, as far as the file has it, and finds the blocks by the header at its start. */
static icepin_status read_header(const ParquetFile *file, ByteRange range, Buffer *bytes,
                                 ByteRange *blocks, icepin_error *error) {
    const Input *input = &file->input;
    *blocks = (ByteRange){0};
    if (range.offset == 0 || range.offset >= input->size)
        return ICEPIN_OK;
    range.size = MIN(range.size, input->size - range.offset);
    TRY(parquet_check_part(input, "a bloom filter has", range.size, error));
    TRY(input_read(input, range.offset, range.size, bytes, error));
    Thrift thrift = thrift_over(buffer_slice(bytes));
    size_t size = 0, known = 0;
    for (ThriftField field = {0}; thrift_next(&thrift, &field);) {
        if (field.id == 1)
            size = thrift_count(&thrift, field.type, INT32_MAX);
        else if (field.id <= 4 && field.type == THRIFT_STRUCT)
            known += thrift_union(&thrift) == 1; /* Split blocks, xxHash, and no compression. */
        else
            thrift_skip(&thrift, field.type);
    }
    Slice header = {bytes->data, (size_t)(thrift.at - bytes->data)};
    TRY(seal_check(file->seal_key, range.offset, header, "bloom filter's header", error));
    if (!thrift.failed && known == 3 && size % BLOOM_BLOCK == 0)
        *blocks = (ByteRange){range.offset + header.size, size};
    return ICEPIN_OK;
}

icepin_status bloom_filter_locate(const ParquetFile *file, size_t row_group, size_t column,
                                  Buffer *bytes, ByteRange *blocks, icepin_error *error) {
    uint64_t offset = file->footer->row_groups[row_group].chunks[column].bloom_filter.offset;
    return read_header(file, (ByteRange){offset, LONGEST_HEADER}, bytes, blocks, error);
}

icepin_status bloom_filter_read(const ParquetFile *file, size_t row_group, size_t column,
                                Buffer *bytes, Slice *blocks, icepin_error *error) {
    ByteRange range = file->footer->row_groups[row_group].chunks[column].bloom_filter, found;
    *blocks = (Slice){0};
    range.size = MAX(range.size, LONGEST_HEADER);
    TRY(read_header(file, range, bytes, &found, error));
    if (found.size == 0)
        return ICEPIN_OK;
    TRY(parquet_check_part(&file->input, "a bloom filter has", found.size, error));
    size_t header_size = found.offset - range.offset;
    if (header_size + found.size > bytes->size)
        TRY(input_read(&file->input, range.offset, header_size + found.size, bytes, error));
    *blocks = (Slice){bytes->data + header_size, found.size};
    return ICEPIN_OK;
}

bool bloom_filter_may_hold(Slice blocks, const ParquetColumn *column, Value value) {
    Conversion conversion = column->conversion;
    uint8_t bytes[sizeof(Int128)];
    Slice stored = {bytes, column->width};
    if (blocks.size == 0 || column->physical == PHYSICAL_BOOLEAN)
        return true;
    if (type_class(column->type) == CLASS_BYTES) {
        stored = value.bytes;
    } else if (type_class(column->type) == CLASS_REAL) {
        if (value.real == 0 || isnan(value.real))
            return true; /* These have several spellings. */
        value_store(column->type, value, bytes);
    } else if (conversion == CONVERSION_BYTES_DECIMAL && column->width > 0 &&
               column->width <= sizeof bytes) {
        decimal_to_bytes(value.wide, bytes);
        stored.data += sizeof bytes - column->width;
    } else if (conversion == CONVERSION_NONE || conversion == CONVERSION_NARROW ||
               conversion == CONVERSION_INTEGER_DECIMAL) {
        store_u64(bytes, (uint64_t)value.integer); /* Also the low half of a wide value. */
    } else {
        return true;
    }
    uint64_t hash = bloom_hash(stored);
    BloomMask mask = bloom_mask(hash);
    return bloom_block_has(blocks.data + bloom_block_offset(blocks.size, hash), &mask);
}
