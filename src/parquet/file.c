#include "parquet/file.h"

#include "column/stats.h"
#include "parquet/notes.h"

enum {
    TAIL_SIZE = 8,
    FIRST_READ = 8 << 10,
    TYPE_ORDER = 1,
    TOTAL_FLOAT_ORDER = 2,
    SMALLEST_CHUNK = 8,
    SMALLEST_ROW_GROUP = 3,
    SMALLEST_PROPERTY = 3,
    MOST_ROWS_PER_BYTE = 1 << 28 /* A page has under 2^31 values, and a header of over 8 bytes. */
};

typedef struct FooterParser {
    Thrift thrift;
    const Limits *limits;
    Arena *arena;
    ParquetFooter *footer;
    const char *unsupported;
} FooterParser;

static const char encrypted[] = "Parquet encryption";

static void parse_statistics(Thrift *thrift, ChunkStatistics *statistics) {
    for (ThriftField field = {0}; thrift_next(thrift, &field);) {
        switch (field.id) {
        case 1:
            statistics->legacy_upper = thrift_binary(thrift, field.type);
            break;
        case 2:
            statistics->legacy_lower = thrift_binary(thrift, field.type);
            break;
        case 3:
            statistics->null_count = thrift_integer(thrift, field.type);
            break;
        case 5:
            statistics->upper = thrift_binary(thrift, field.type);
            break;
        case 6:
            statistics->lower = thrift_binary(thrift, field.type);
            break;
        case 9:
            statistics->nan_count = thrift_integer(thrift, field.type);
            break;
        default:
            thrift_skip(thrift, field.type);
        }
    }
}

/* Without page counts, only the first version's encodings show that no page fell back to plain. */
static bool encodings_are_dictionary(Thrift *thrift, ThriftType type) {
    bool dictionary = false, other = false;
    for (size_t count = thrift_list(thrift, type, &type); count > 0; count--) {
        int64_t encoding = thrift_integer(thrift, type);
        if (encoding == ENCODING_PLAIN_DICTIONARY)
            dictionary = true;
        else if (encoding != ENCODING_RLE && encoding != ENCODING_BIT_PACKED)
            other = true;
    }
    return dictionary && !other;
}

static void parse_page_counts(Thrift *thrift, ThriftType type, ColumnChunk *chunk) {
    uint64_t users = 0;
    bool other = false;
    for (size_t count = thrift_list(thrift, type, &type); count > 0; count--) {
        int64_t numbers[4] = {0}; /* By field ID: the page type, the encoding and the count. */
        for (ThriftField field = {0}; thrift_next(thrift, &field);) {
            if (field.id < 4)
                numbers[field.id] = thrift_integer(thrift, field.type);
            else
                thrift_skip(thrift, field.type);
        }
        if (numbers[1] == PAGE_DICTIONARY || numbers[3] == 0)
            continue;
        if (numbers[2] == ENCODING_PLAIN_DICTIONARY || numbers[2] == ENCODING_RLE_DICTIONARY)
            users += MIN((uint64_t)numbers[3], UINT32_MAX);
        else
            other = true;
    }
    chunk->only_dictionary = users > 0 && !other;
    chunk->dictionary_users = users <= UINT16_MAX ? (uint16_t)users : 0;
}

static uint64_t parse_size(Thrift *thrift, ThriftField field) {
    return thrift_count(thrift, field.type, INT64_MAX / 2);
}

static void parse_chunk_metadata(Thrift *thrift, const ParquetColumn *column, ColumnChunk *chunk) {
    uint64_t dictionary_offset = 0;
    for (ThriftField field = {0}; thrift_next(thrift, &field);) {
        switch (field.id) {
        case 1:
            if (thrift_integer(thrift, field.type) != column->physical)
                thrift_fail(thrift);
            break;
        case 2:
            chunk->only_dictionary = encodings_are_dictionary(thrift, field.type);
            break;
        case 4:
            chunk->compression = (Compression)thrift_count(thrift, field.type, INT32_MAX);
            break;
        case 5:
            chunk->value_count = parse_size(thrift, field);
            break;
        case 6:
            chunk->uncompressed_size = parse_size(thrift, field);
            break;
        case 7:
            chunk->pages.size = parse_size(thrift, field);
            break;
        case 9:
            chunk->pages.offset = parse_size(thrift, field);
            break;
        case 11:
            dictionary_offset = (uint64_t)thrift_integer(thrift, field.type);
            break;
        case 12:
            parse_statistics(thrift, &chunk->statistics);
            break;
        case 13:
            parse_page_counts(thrift, field.type, chunk);
            break;
        case 14:
            chunk->bloom_filter.offset = (uint64_t)thrift_integer(thrift, field.type);
            break;
        case 15:
            /* One writer had a field of its own under this ID. */
            if (field.type == THRIFT_I32)
                chunk->bloom_filter.size = parse_size(thrift, field);
            else
                thrift_skip(thrift, field.type);
            break;
        default:
            thrift_skip(thrift, field.type);
        }
    }
    if (dictionary_offset > 0 && dictionary_offset < chunk->pages.offset)
        chunk->pages.offset = dictionary_offset;
}

static void parse_chunk(FooterParser *parser, const ParquetColumn *column, ColumnChunk *chunk) {
    Thrift *thrift = &parser->thrift;
    chunk->statistics.null_count = chunk->statistics.nan_count = COUNT_UNKNOWN;
    for (ThriftField field = {0}; thrift_next(thrift, &field);) {
        switch (field.id) {
        case 1:
            if (thrift_binary(thrift, field.type).size > 0)
                parser->unsupported = "keeping column chunks in other files";
            break;
        case 3:
            parse_chunk_metadata(thrift, column, chunk);
            break;
        case 4:
            chunk->offset_index.offset = parse_size(thrift, field);
            break;
        case 5:
            chunk->offset_index.size = parse_size(thrift, field);
            break;
        case 6:
            chunk->column_index.offset = parse_size(thrift, field);
            break;
        case 7:
            chunk->column_index.size = parse_size(thrift, field);
            break;
        default:
            thrift_skip(thrift, field.type);
        }
    }
}

static icepin_status parse_row_group(FooterParser *parser, RowGroup *group, icepin_error *error) {
    Thrift *thrift = &parser->thrift;
    const ParquetSchema *schema = &parser->footer->schema;
    for (ThriftField field = {0}; thrift_next(thrift, &field);) {
        if (field.id == 1) {
            size_t count = thrift_structs(thrift, field.type, SMALLEST_CHUNK);
            if (count != schema->column_count || group->chunks) {
                thrift_fail(thrift);
                break;
            }
            TRY(ARENA_NEW(parser->arena, group->chunks, count, error));
            for (size_t i = 0; i < count; i++)
                parse_chunk(parser, &schema->columns[i], &group->chunks[i]);
        } else if (field.id == 3) {
            group->row_count = parse_size(thrift, field);
        } else {
            thrift_skip(thrift, field.type);
        }
    }
    if (!group->chunks)
        thrift_fail(thrift);
    return ICEPIN_OK;
}

/* The footer's own row count is not used: some writers left it wrong. */
static icepin_status parse_row_groups(FooterParser *parser, ThriftType type, icepin_error *error) {
    ParquetFooter *footer = parser->footer;
    footer->row_group_count = thrift_structs(
        &parser->thrift, type, SMALLEST_ROW_GROUP + SMALLEST_CHUNK * footer->schema.column_count);
    footer->row_count = 0;
    TRY(ARENA_NEW(parser->arena, footer->row_groups, footer->row_group_count, error));
    for (size_t i = 0; i < footer->row_group_count && !parser->thrift.failed; i++) {
        RowGroup *group = &footer->row_groups[i];
        TRY(parse_row_group(parser, group, error));
        group->first_row = footer->row_count;
        footer->row_count += group->row_count;
        if (footer->row_count > INT64_MAX)
            thrift_fail(&parser->thrift);
    }
    return ICEPIN_OK;
}

static icepin_status parse_properties(FooterParser *parser, ThriftType type, icepin_error *error) {
    Thrift *thrift = &parser->thrift;
    ParquetFooter *footer = parser->footer;
    footer->property_count = thrift_structs(thrift, type, SMALLEST_PROPERTY);
    TRY(ARENA_NEW(parser->arena, footer->properties, footer->property_count, error));
    for (size_t i = 0; i < footer->property_count; i++) {
        for (ThriftField field = {0}; thrift_next(thrift, &field);) {
            if (field.id == 1)
                footer->properties[i].key = thrift_binary(thrift, field.type);
            else if (field.id == 2)
                footer->properties[i].value = thrift_binary(thrift, field.type);
            else
                thrift_skip(thrift, field.type);
        }
    }
    return ICEPIN_OK;
}

static void parse_column_orders(Thrift *thrift, ThriftType type, ParquetSchema *schema) {
    size_t count = thrift_list(thrift, type, &type);
    for (size_t i = 0; i < count; i++) {
        int order = thrift_union(thrift);
        if (count == schema->column_count)
            schema->columns[i].has_order = order == TYPE_ORDER || order == TOTAL_FLOAT_ORDER;
    }
}

static icepin_status parse_footer(FooterParser *parser, icepin_error *error) {
    Thrift *thrift = &parser->thrift;
    ParquetFooter *footer = parser->footer;
    for (ThriftField field = {0}; thrift_next(thrift, &field);) {
        if (field.id == 2 && !footer->schema.nodes)
            TRY(parquet_schema_parse(thrift, field.type, parser->limits, parser->arena,
                                     &footer->schema, error));
        else if (field.id == 4 && footer->schema.nodes && !footer->row_groups)
            TRY(parse_row_groups(parser, field.type, error));
        else if (field.id == 5 && !footer->properties)
            TRY(parse_properties(parser, field.type, error));
        else if (field.id == 6)
            footer->created_by = thrift_binary(thrift, field.type);
        else if (field.id == 7)
            parse_column_orders(thrift, field.type, &footer->schema);
        else
            thrift_skip(thrift, field.type);
        if (field.id == 8)
            parser->unsupported = encrypted;
    }
    if (parser->unsupported)
        return FAIL(error, ICEPIN_UNSUPPORTED, "%s is not supported", parser->unsupported);
    if (thrift->failed || !footer->row_groups)
        return FAIL(error, ICEPIN_CORRUPT, "the Parquet footer is damaged");
    return parquet_notes_apply(footer, parser->arena, error);
}

static icepin_status explain_bad_tail(const Input *input, Buffer *bytes, icepin_error *error) {
    TRY(input_read(input, 0, MIN(input->size, 4), bytes, error));
    Slice head = buffer_slice(bytes);
    if (slice_equal(head, slice_of("PARE")))
        return FAIL(error, ICEPIN_UNSUPPORTED, "%s is not supported", encrypted);
    if (slice_starts_with(head, slice_of("ORC")))
        return FAIL(error, ICEPIN_UNSUPPORTED, "ORC files are not supported");
    if (slice_starts_with(slice_of(PARQUET_MAGIC), head))
        return FAIL(error, ICEPIN_CORRUPT,
                    "the file is truncated: it ends before its Parquet footer does");
    return FAIL(error, ICEPIN_CORRUPT, "this is not a Parquet file");
}

static icepin_status read_footer(const Input *input, Buffer *bytes, Slice *out,
                                 icepin_error *error) {
    uint64_t tail = MIN(input->size, FIRST_READ);
    TRY(input_read(input, input->size - tail, tail, bytes, error));
    if (tail < TAIL_SIZE + 4 || memcmp(buffer_end(bytes) - 4, PARQUET_MAGIC, 4) != 0)
        return explain_bad_tail(input, bytes, error);
    uint64_t size = load_u32(buffer_end(bytes) - TAIL_SIZE);
    if (size + TAIL_SIZE > input->size)
        return FAIL(error, ICEPIN_CORRUPT,
                    "the file is truncated: it is shorter than its Parquet footer");
    TRY(limit_check(&input->io.context->limits, LIMIT_FOOTER_BYTES, "the Parquet footer has", size,
                    error));
    if (size + TAIL_SIZE > tail)
        TRY(input_read(input, input->size - TAIL_SIZE - size, size + TAIL_SIZE, bytes, error));
    *out = (Slice){buffer_end(bytes) - TAIL_SIZE - size, size};
    return ICEPIN_OK;
}

static icepin_status load_footer(void *state, Arena *arena, void **value, icepin_error *error) {
    const ParquetFile *file = state;
    const Input *input = &file->input;
    SCOPED(buffer_free) Buffer bytes = {.allocator = arena->allocator};
    FooterParser parser = {.limits = &input->io.context->limits, .arena = arena};
    Slice footer = {0};
    TRY(read_footer(input, &bytes, &footer, error));
    TRY(seal_check(file->seal_key, input->size - TAIL_SIZE - footer.size, footer, "footer", error));
    TRY(ARENA_COPY(arena, footer.data, footer.data, footer.size, error));
    TRY(ARENA_NEW(arena, parser.footer, 1, error));
    if (bytes.size == input->size)
        TRY(ARENA_COPY(arena, parser.footer->content, bytes.data, bytes.size, error));
    parser.thrift = thrift_over(footer);
    *value = parser.footer;
    TRY(parse_footer(&parser, error));
    if (parser.footer->row_count / MOST_ROWS_PER_BYTE > input->size - footer.size)
        return FAIL(error, ICEPIN_CORRUPT,
                    "the Parquet footer claims more rows than the file can hold");
    return ICEPIN_OK;
}

icepin_status parquet_file_open(Io io, const char *path, ParquetFile *out, icepin_error *error) {
    *out = (ParquetFile){0};
    TRY(input_open(io, path, &out->input, error));
    if (io.is_sealed) {
        out->seal_key = seal_key_for(path);
        out->input.version = ~out->input.version; /* What others have cached was not checked. */
    }
    icepin_status status = input_cache(&out->input, load_footer, 0, out, &out->footer_pin, error);
    if (status != ICEPIN_OK) {
        parquet_file_close(out);
        return error_in(status, path, error);
    }
    out->footer = cache_value(out->footer_pin);
    out->input.content = out->footer->content;
    return ICEPIN_OK;
}

void parquet_file_close(ParquetFile *file) {
    cache_unpin(&file->footer_pin);
    cache_unpin(&file->known_pages_pin);
    input_close(&file->input);
    *file = (ParquetFile){0};
}

icepin_status parquet_read_page_index(const ParquetFile *file, ByteRange range, Buffer *out,
                                      icepin_error *error) {
    TRY(parquet_check_part(&file->input, "a page index has", range.size, error));
    TRY(input_read(&file->input, range.offset, range.size, out, error));
    return seal_check(file->seal_key, range.offset, buffer_slice(out), "page index", error);
}

icepin_status parquet_check_part(const Input *input, const char *lead, uint64_t size,
                                 icepin_error *error) {
    return limit_check(&input->io.context->limits, LIMIT_FOOTER_BYTES, lead,
                       size <= input->size ? size : 0, error);
}

size_t parquet_row_group_of(const ParquetFooter *footer, uint64_t row) {
    size_t next = 1;
    BISECT(next, footer->row_group_count, middle, footer->row_groups[middle].first_row <= row);
    return next - 1;
}

Slice parquet_property(const ParquetFooter *footer, const char *key) {
    for (size_t i = 0; i < footer->property_count; i++)
        if (slice_equal(footer->properties[i].key, slice_of(key)))
            return footer->properties[i].value;
    return (Slice){0};
}
