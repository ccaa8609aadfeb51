#include "parquet/page_map.h"

enum { HEADER_GUESS = 256, SMALLEST_LOCATION = 3 };

typedef struct PageMapLoader {
    const ParquetFile *file;
    const RowGroup *group;
    size_t column;
    PageCodecs *codecs;
} PageMapLoader;

static bool is_sound(const PageMap *map, const RowGroup *group, size_t column) {
    const ColumnChunk *chunk = &group->chunks[column];
    uint64_t end = chunk->pages.offset, row = 0;
    for (size_t i = 0; i < map->count; i++) {
        const PageLocation *page = &map->pages[i];
        if (page->offset < end || page->offset >= chunk->pages.offset + chunk->pages.size ||
            page->size > UINT32_MAX || page->first_row < row || page->first_row > group->row_count)
            return false;
        end = page->offset + 1; /* Sizes only guide reads, and some writers leave the header out. */
        row = page->first_row;
    }
    return map->count > 0 && map->pages[0].first_row == 0;
}

static PageLocation parse_location(Thrift *thrift) {
    PageLocation page = {0};
    for (ThriftField field = {0}; thrift_next(thrift, &field);) {
        switch (field.id) {
        case 1:
            page.offset = (uint64_t)thrift_integer(thrift, field.type);
            break;
        case 2:
            page.size = (uint64_t)thrift_integer(thrift, field.type);
            break;
        case 3:
            page.first_row = (uint64_t)thrift_integer(thrift, field.type);
            break;
        default:
            thrift_skip(thrift, field.type);
        }
    }
    return page;
}

static icepin_status read_offset_index(const PageMapLoader *loader, Buffer *bytes, Arena *arena,
                                       PageMap *map, icepin_error *error) {
    ByteRange range = loader->group->chunks[loader->column].offset_index;
    TRY(parquet_read_page_index(loader->file, range, bytes, error));
    Thrift thrift = thrift_over(buffer_slice(bytes));
    for (ThriftField field = {0}; thrift_next(&thrift, &field);) {
        if (field.id != 1) {
            thrift_skip(&thrift, field.type);
            continue;
        }
        map->count = thrift_structs(&thrift, field.type, SMALLEST_LOCATION);
        TRY(ARENA_NEW(arena, map->pages, map->count, error));
        for (size_t i = 0; i < map->count; i++)
            map->pages[i] = parse_location(&thrift);
    }
    if (thrift.failed || !is_sound(map, loader->group, loader->column))
        return FAIL(error, ICEPIN_CORRUPT, "the offset index is damaged");
    return ICEPIN_OK;
}

/* In a repeated column, only the levels tell. */
static icepin_status count_rows(Page *page, ParquetNode node, uint64_t *rows, bool *splits_rows,
                                icepin_error *error) {
    size_t count = page->header.value_count;
    if (node.repetition == 0) {
        *rows += count;
        return ICEPIN_OK;
    }
    PageLevels levels;
    icepin_status status = page_open_start(page, error);
    if (status == ICEPIN_OK)
        status = page_levels(page, node, &levels, error);
    if (status == ICEPIN_CORRUPT) {
        TRY(page_open(page, HEADER_GUESS, error));
        status = page_levels(page, node, &levels, error);
    }
    TRY(status);
    uint64_t before = *rows;
    if (!rle_count_zeros(&levels.repetition, 1, rows))
        return page_damaged(page, error);
    *splits_rows = *splits_rows || *rows == before;
    if (!rle_count_zeros(&levels.repetition, count - 1, rows))
        return page_damaged(page, error);
    return ICEPIN_OK;
}

/* Replaces the content of `locations` with a PageLocation for each data page. */
static icepin_status walk_pages(const PageMapLoader *loader, Page *page, Buffer *locations,
                                bool *splits_rows, icepin_error *error) {
    const ColumnChunk *chunk = &loader->group->chunks[loader->column];
    ParquetNode node = loader->file->footer->schema.columns[loader->column].levels;
    page_bind(page, loader->file, chunk, loader->codecs);
    buffer_clear(locations);
    uint64_t rows = 0, values = 0;
    for (uint64_t offset = chunk->pages.offset; values < chunk->value_count;
         offset = page_end(page)) {
        if (offset >= chunk->pages.offset + chunk->pages.size)
            break;
        TRY(page_seek(page, offset, HEADER_GUESS, error));
        if (!page_holds_data(&page->header) || page->header.value_count == 0)
            continue;
        PageLocation location = {offset, rows, page_end(page) - offset};
        TRY(buffer_append(locations, &location, sizeof location, error));
        TRY(count_rows(page, node, &rows, splits_rows, error));
        values += page->header.value_count;
    }
    if (rows != loader->group->row_count)
        return FAIL(error, ICEPIN_CORRUPT,
                    "the pages of a column chunk do not hold the rows of its row group");
    return ICEPIN_OK;
}

static icepin_status load_map(void *state, Arena *arena, void **value, icepin_error *error) {
    const PageMapLoader *loader = state;
    SCOPED(buffer_free) Buffer scratch = {.allocator = arena->allocator};
    SCOPED(page_free) Page page = {0};
    PageMap *map;
    TRY(ARENA_NEW(arena, map, 1, error));
    *value = map;
    if (loader->group->chunks[loader->column].offset_index.offset) {
        TRY(read_offset_index(loader, &scratch, arena, map, error));
    } else {
        TRY(walk_pages(loader, &page, &scratch, &map->splits_rows, error));
        TRY(BUFFER_KEEP(&scratch, arena, map->pages, map->count, error));
    }
    return ICEPIN_OK;
}

const PageMap *page_map_given(const ParquetFile *file, size_t row_group, size_t column) {
    size_t chunk = row_group * file->footer->schema.column_count + column;
    return file->known_pages && file->known_pages[chunk].count > 0 ? &file->known_pages[chunk]
                                                                   : NULL;
}

icepin_status page_map_get(const ParquetFile *file, size_t row_group, size_t column,
                           PageCodecs *codecs, CacheEntry **pin, const PageMap **out,
                           icepin_error *error) {
    size_t chunk = row_group * file->footer->schema.column_count + column;
    *pin = NULL;
    *out = page_map_given(file, row_group, column);
    if (*out)
        return ICEPIN_OK;
    PageMapLoader loader = {file, &file->footer->row_groups[row_group], column, codecs};
    TRY(input_cache(&file->input, load_map, chunk, &loader, pin, error));
    *out = cache_value(*pin);
    return ICEPIN_OK;
}

bool page_map_is_at_hand(const ParquetFile *file, size_t row_group, size_t column) {
    size_t chunk = row_group * file->footer->schema.column_count + column;
    return page_map_given(file, row_group, column) ||
           input_has_cached(&file->input, load_map, chunk);
}

size_t page_map_find(const PageMap *map, uint64_t row) {
    size_t next = 1;
    BISECT(next, map->count, middle, map->pages[middle].first_row <= row);
    return next - 1;
}

static void put_locations(const Buffer *locations, uint64_t chunk_offset, Buffer *out) {
    const PageLocation *pages = BUFFER_ITEMS(locations, PageLocation);
    PageLocation before = {.offset = chunk_offset};
    buffer_put_varint(out, BUFFER_COUNT(locations, PageLocation));
    for (size_t i = 0; i < BUFFER_COUNT(locations, PageLocation); before = pages[i++]) {
        buffer_put_varint(out, pages[i].offset - (before.offset + before.size));
        buffer_put_varint(out, pages[i].size);
        buffer_put_varint(out, pages[i].first_row - before.first_row);
    }
}

static size_t chunk_count(const ParquetFooter *footer) {
    return footer->row_group_count * footer->schema.column_count;
}

static bool is_repeated(const ParquetFooter *footer, size_t chunk) {
    return footer->schema.columns[chunk % footer->schema.column_count].levels.repetition > 0;
}

typedef struct PageMapEncoder {
    const ParquetFile *file;
    Page page;
    PageCodecs codecs;
    Buffer locations;
    bool has_any;
} PageMapEncoder;

static void encoder_free(PageMapEncoder *encoder) {
    page_free(&encoder->page);
    codecs_free(&encoder->codecs.codecs);
    buffer_free(&encoder->locations);
}

/* The first section has every chunk, but maps only flat ones. The second has the repeated ones. */
static icepin_status encode_section(PageMapEncoder *encoder, bool maps_repeated, Buffer *out,
                                    icepin_error *error) {
    const ParquetFooter *footer = encoder->file->footer;
    size_t columns = footer->schema.column_count;
    encoder->has_any = false;
    for (size_t i = 0; i < chunk_count(footer); i++) {
        PageMapLoader loader = {encoder->file, &footer->row_groups[i / columns], i % columns,
                                &encoder->codecs};
        const ColumnChunk *chunk = &loader.group->chunks[loader.column];
        bool splits_rows = false;
        icepin_status status = ICEPIN_OK;
        if (maps_repeated && !is_repeated(footer, i))
            continue;
        buffer_clear(&encoder->locations);
        if (!chunk->offset_index.offset && is_repeated(footer, i) == maps_repeated)
            status = walk_pages(&loader, &encoder->page, &encoder->locations, &splits_rows, error);
        /* Levels that cannot be read are left for a query of that column to report. */
        if (maps_repeated && (status == ICEPIN_CORRUPT || status == ICEPIN_UNSUPPORTED))
            buffer_clear(&encoder->locations);
        else
            TRY(status);
        put_locations(&encoder->locations, chunk->pages.offset, out);
        if (maps_repeated)
            buffer_put_varint(out, splits_rows && encoder->locations.size > 0);
        encoder->has_any = encoder->has_any || encoder->locations.size > 0;
    }
    return buffer_status(out, error);
}

icepin_status page_maps_encode(const ParquetFile *file, Buffer *out, icepin_error *error) {
    SCOPED(encoder_free) PageMapEncoder encoder = {file, .locations.allocator = out->allocator};
    size_t end = out->size;
    for (int section = 0; section < 2; section++) {
        TRY(error_in(encode_section(&encoder, section == 1, out, error), file->input.path, error));
        end = encoder.has_any ? out->size : end;
    }
    out->size = end;
    return ICEPIN_OK;
}

static icepin_status decode_map(const ParquetFooter *footer, size_t chunk, Thrift *numbers,
                                Arena *arena, PageMap *map, icepin_error *error) {
    const RowGroup *group = &footer->row_groups[chunk / footer->schema.column_count];
    size_t column = chunk % footer->schema.column_count;
    uint64_t count = thrift_varint(numbers);
    map->count = MIN(count, (size_t)(numbers->end - numbers->at) / SMALLEST_LOCATION);
    TRY(ARENA_NEW(arena, map->pages, map->count, error));
    PageLocation page = {.offset = group->chunks[column].pages.offset};
    for (size_t i = 0; i < map->count; i++) {
        page.offset += page.size + thrift_varint(numbers);
        page.size = thrift_varint(numbers);
        page.first_row += thrift_varint(numbers);
        map->pages[i] = page;
    }
    if (count != map->count || (count > 0 && !is_sound(map, group, column)))
        thrift_fail(numbers);
    return ICEPIN_OK;
}

typedef struct EncodedPageMaps {
    const ParquetFooter *footer;
    Slice bytes;
} EncodedPageMaps;

static icepin_status decode_maps(void *state, Arena *arena, void **value, icepin_error *error) {
    const ParquetFooter *footer = ((const EncodedPageMaps *)state)->footer;
    Thrift numbers = thrift_over(((const EncodedPageMaps *)state)->bytes);
    PageMap *maps;
    TRY(ARENA_NEW(arena, maps, chunk_count(footer), error));
    *value = maps;
    for (size_t i = 0; i < chunk_count(footer) && !numbers.failed; i++) {
        TRY(decode_map(footer, i, &numbers, arena, &maps[i], error));
        if (maps[i].count > 0 && is_repeated(footer, i))
            thrift_fail(&numbers);
    }
    bool maps_repeated = numbers.at != numbers.end;
    for (size_t i = 0; maps_repeated && i < chunk_count(footer) && !numbers.failed; i++) {
        if (!is_repeated(footer, i))
            continue;
        TRY(decode_map(footer, i, &numbers, arena, &maps[i], error));
        maps[i].splits_rows = thrift_varint(&numbers) != 0;
    }
    if (numbers.failed || numbers.at != numbers.end)
        return FAIL(error, ICEPIN_CORRUPT, "the index's page map does not fit the file");
    return ICEPIN_OK;
}

icepin_status page_maps_adopt(ParquetFile *file, Slice bytes, icepin_error *error) {
    EncodedPageMaps encoded = {file->footer, bytes};
    /* Two indexes may map different chunks of one file. */
    TRY(error_in(
        input_cache(&file->input, decode_maps, bytes.size, &encoded, &file->known_pages_pin, error),
        file->input.path, error));
    file->known_pages = cache_value(file->known_pages_pin);
    return ICEPIN_OK;
}

static icepin_status check_map(PageMapEncoder *encoder, size_t chunk, const PageMap *map,
                               bool *fits, icepin_error *error) {
    const ParquetFooter *footer = encoder->file->footer;
    size_t columns = footer->schema.column_count;
    PageMapLoader loader = {encoder->file, &footer->row_groups[chunk / columns], chunk % columns,
                            &encoder->codecs};
    bool splits_rows = false;
    buffer_clear(&encoder->locations);
    if (!loader.group->chunks[loader.column].offset_index.offset)
        TRY(walk_pages(&loader, &encoder->page, &encoder->locations, &splits_rows, error));
    *fits = splits_rows == map->splits_rows &&
            slice_equal(buffer_slice(&encoder->locations),
                        (Slice){(const uint8_t *)map->pages, map->count * sizeof *map->pages});
    return ICEPIN_OK;
}

icepin_status page_maps_check(const ParquetFile *file, Slice bytes, bool *fits,
                              icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &file->input.io.context->allocator};
    SCOPED(encoder_free) PageMapEncoder encoder = {file, .locations.allocator = arena.allocator};
    void *decoded;
    icepin_status status =
        decode_maps(&(EncodedPageMaps){file->footer, bytes}, &arena, &decoded, error);
    *fits = status == ICEPIN_OK;
    if (!*fits)
        return status == ICEPIN_CORRUPT ? ICEPIN_OK : status;
    const PageMap *maps = decoded;
    for (size_t i = 0; *fits && i < chunk_count(file->footer); i++)
        if (maps[i].count > 0 || !is_repeated(file->footer, i))
            TRY(error_in(check_map(&encoder, i, &maps[i], fits, error), file->input.path, error));
    return ICEPIN_OK;
}
