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
    TRY(page_open(page, HEADER_GUESS, error));
    TRY(page_levels(page, node, &levels, error));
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

icepin_status page_map_get(const ParquetFile *file, size_t row_group, size_t column,
                           PageCodecs *codecs, CacheEntry **pin, const PageMap **out,
                           icepin_error *error) {
    size_t chunk = row_group * file->footer->schema.column_count + column;
    *pin = NULL;
    if (file->known_pages && file->known_pages[chunk].count > 0) {
        *out = &file->known_pages[chunk];
        return ICEPIN_OK;
    }
    PageMapLoader loader = {file, &file->footer->row_groups[row_group], column, codecs};
    TRY(input_cache(&file->input, load_map, chunk, &loader, pin, error));
    *out = cache_value(*pin);
    return ICEPIN_OK;
}

bool page_map_is_at_hand(const ParquetFile *file, size_t row_group, size_t column) {
    size_t chunk = row_group * file->footer->schema.column_count + column;
    return (file->known_pages && file->known_pages[chunk].count > 0) ||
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

icepin_status page_maps_encode(const ParquetFile *file, Buffer *out, icepin_error *error) {
    const ParquetFooter *footer = file->footer;
    SCOPED(buffer_free) Buffer locations = {.allocator = out->allocator};
    SCOPED(page_free) Page page = {0};
    size_t start = out->size;
    bool any = false, splits_rows = false;
    icepin_status status;
    for (size_t i = 0; i < footer->row_group_count; i++) {
        for (size_t column = 0; column < footer->schema.column_count; column++) {
            PageMapLoader loader = {file, &footer->row_groups[i], column, NULL};
            const ColumnChunk *chunk = &loader.group->chunks[column];
            buffer_clear(&locations);
            if (!chunk->offset_index.offset &&
                footer->schema.columns[column].levels.repetition == 0)
                TRY_OR_DONE(walk_pages(&loader, &page, &locations, &splits_rows, error));
            put_locations(&locations, chunk->pages.offset, out);
            any = any || locations.size > 0;
        }
    }
    if (!any)
        out->size = start;
    status = buffer_status(out, error);
done:
    return error_in(status, file->input.path, error);
}

typedef struct EncodedPageMaps {
    const ParquetFooter *footer;
    Slice bytes;
} EncodedPageMaps;

static icepin_status decode_maps(void *state, Arena *arena, void **value, icepin_error *error) {
    const ParquetFooter *footer = ((const EncodedPageMaps *)state)->footer;
    Slice bytes = ((const EncodedPageMaps *)state)->bytes;
    PageMap *maps;
    size_t columns = footer->schema.column_count;
    TRY(ARENA_NEW(arena, maps, footer->row_group_count * columns, error));
    *value = maps;
    Thrift numbers = thrift_over(bytes);
    for (size_t chunk = 0; chunk < footer->row_group_count * columns && !numbers.failed; chunk++) {
        const RowGroup *group = &footer->row_groups[chunk / columns];
        PageMap *map = &maps[chunk];
        uint64_t count = thrift_varint(&numbers);
        map->count = MIN(count, bytes.size / SMALLEST_LOCATION);
        TRY(ARENA_NEW(arena, map->pages, map->count, error));
        PageLocation page = {.offset = group->chunks[chunk % columns].pages.offset};
        for (size_t i = 0; i < map->count; i++) {
            page.offset += page.size + thrift_varint(&numbers);
            page.size = thrift_varint(&numbers);
            page.first_row += thrift_varint(&numbers);
            map->pages[i] = page;
        }
        if (count != map->count || (count > 0 && !is_sound(map, group, chunk % columns)))
            thrift_fail(&numbers);
    }
    if (numbers.failed || numbers.at != numbers.end)
        return FAIL(error, ICEPIN_CORRUPT, "the index's page map does not fit the file");
    return ICEPIN_OK;
}

icepin_status page_maps_adopt(ParquetFile *file, Slice bytes, icepin_error *error) {
    EncodedPageMaps encoded = {file->footer, bytes};
    TRY(error_in(input_cache(&file->input, decode_maps, 0, &encoded, &file->known_pages_pin, error),
                 file->input.path, error));
    file->known_pages = cache_value(file->known_pages_pin);
    return ICEPIN_OK;
}
