#include "scan/fingerprint.h"

#include <inttypes.h>

#include "base/hash.h"

enum { COLUMN_BITS = 64 };

typedef struct ChecksumRequest {
    const Source *source;
    uint64_t columns;
} ChecksumRequest;

/* The same pages are another column's, or hold other values, under another name or type. */
static icepin_status sum_column(const ParquetFile *file, size_t number, uint32_t *sum,
                                icepin_error *error) {
    const ParquetFooter *footer = file->footer;
    const ParquetColumn *column = &footer->schema.columns[number];
    *sum = hash_crc32(*sum, slice_of(column->name));
    *sum = hash_crc32(*sum, slice_of(type_name(column->type).text));
    for (size_t i = 0; i < footer->row_group_count; i++)
        TRY(input_crc32(&file->input, footer->row_groups[i].chunks[number].pages, sum, error));
    return ICEPIN_OK;
}

static icepin_status load_checksum(void *state, Arena *arena, void **value, icepin_error *error) {
    const ChecksumRequest *request = state;
    const Source *source = request->source;
    uint32_t *sum;
    TRY(ARENA_NEW(arena, sum, 1, error));
    *value = sum;
    if (!source->parquet.footer)
        return input_crc32(&source->input, (ByteRange){0, source->input.size}, sum, error);
    for (size_t i = 0; i < source->parquet.footer->schema.column_count; i++)
        if (request->columns >> i % COLUMN_BITS & 1)
            TRY(sum_column(&source->parquet, i, sum, error));
    return ICEPIN_OK;
}

static icepin_status find_checksum(const Source *source, uint64_t columns, uint32_t *out,
                                   icepin_error *error) {
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    TRY(input_cache(source_input(source), load_checksum, columns,
                    &(ChecksumRequest){source, columns}, &pin, error));
    *out = *(const uint32_t *)cache_value(pin);
    return ICEPIN_OK;
}

static uint64_t column_bits(const ParquetFooter *footer, const Field *field) {
    if (!type_is_nested(field->type))
        return UINT64_C(1) << parquet_column_of(footer, field) % COLUMN_BITS;
    uint64_t bits = 0;
    for (size_t i = 0; i < field->child_count; i++)
        bits |= column_bits(footer, &field->children[i]);
    return bits;
}

uint64_t fingerprint_columns(const Source *source, const Field *projection) {
    const ParquetFooter *footer = source->parquet.footer;
    uint64_t columns = footer ? column_bits(footer, projection) : 0;
    /* With none of them, it is the lack of the columns that must not change. */
    return columns ? columns : UINT64_MAX;
}

icepin_status fingerprint_take(const Source *source, uint64_t columns, Fingerprint *out,
                               icepin_error *error) {
    *out = (Fingerprint){source_input(source)->size, source_input(source)->version, columns};
    return find_checksum(source, columns, &out->checksum, error);
}

icepin_status fingerprint_matches(const Source *source, Fingerprint known, bool *out,
                                  icepin_error *error) {
    const Input *input = source_input(source);
    bool has_size = known.size == 0 || known.size == input->size;
    uint32_t checksum;
    *out = has_size && (known.version == 0 || known.version == input->version);
    if (*out || !has_size || known.columns == 0)
        return ICEPIN_OK;
    TRY(find_checksum(source, known.columns, &checksum, error));
    *out = checksum == known.checksum;
    return ICEPIN_OK;
}

icepin_status fingerprint_check(const Source *source, Fingerprint known, icepin_error *error) {
    uint64_t size = source_input(source)->size;
    bool matches;
    TRY(fingerprint_matches(source, known, &matches, error));
    if (matches)
        return ICEPIN_OK;
    FrontEnd front_end = source_input(source)->io.context->front_end;
    if (known.version == 0)
        return FAIL(error, ICEPIN_CORRUPT,
                    "%s has been replaced: it has %" PRIu64 " bytes, but had %" PRIu64
                    " when it was indexed; %s rebuilds the index",
                    source->location, size, known.size, advice(front_end, ADVICE_INDEX_REBUILD));
    if (known.columns)
        return FAIL(error, ICEPIN_CONFLICT,
                    "%s has been replaced since it was indexed; %s, and ask again",
                    source->location, advice(front_end, ADVICE_INDEX_REFRESH));
    return FAIL(error, ICEPIN_CONFLICT,
                "%s has been replaced since the query was planned; ask again", source->location);
}

void fingerprint_put(Fingerprint fingerprint, Buffer *out) {
    if (fingerprint.version == 0)
        return;
    buffer_put_varint(out, fingerprint.version);
    buffer_put_varint(out, fingerprint.columns);
    buffer_put_varint(out, fingerprint.checksum);
}

bool fingerprint_decode(Slice bytes, Fingerprint *out) {
    uint64_t checksum;
    if (bytes.size == 0)
        return true;
    const uint8_t *at = bytes.data, *end = at + bytes.size;
    if (!varint_read(&at, end, &out->version) || !varint_read(&at, end, &out->columns) ||
        !varint_read(&at, end, &checksum))
        return false;
    out->checksum = (uint32_t)checksum;
    return true;
}
