#include "parquet/prefetch.h"

enum {
    READ_AHEAD_BYTES = 16 << 20,
    /* What a row group has beyond this is read page by page. */
    MOST_BYTES = 256 << 20
};

typedef struct PrefetchPlanner {
    ParquetReader *reader;
    Buffer rows; /* Those of the row group at hand. */
    Buffer ranges;
    uint64_t bytes;
} PrefetchPlanner;

/* A column of a row group in which rows are wanted. */
typedef struct WantedChunk {
    const ColumnReader *column;
    size_t row_group;
    const RowGroup *group;
    const ColumnChunk *chunk;
    RowRanges rows;
} WantedChunk;

typedef icepin_status (*Step)(PrefetchPlanner *planner, const WantedChunk *wanted,
                              icepin_error *error);

static RowRange rows_of(const RowGroup *group) {
    return (RowRange){group->first_row, group->first_row + group->row_count};
}

static icepin_status for_each_chunk(PrefetchPlanner *planner, Step step, icepin_error *error) {
    const ParquetReader *reader = planner->reader;
    const ParquetFooter *footer = reader->file->footer;
    RowRanges rows = row_ranges_in(&reader->prefetched_rows);
    size_t last = parquet_row_group_of(footer, rows.ranges[rows.count - 1].end - 1);
    for (size_t i = parquet_row_group_of(footer, rows.ranges->start); i <= last; i++) {
        const RowGroup *group = &footer->row_groups[i];
        RowRange all = rows_of(group);
        buffer_clear(&planner->rows);
        row_ranges_intersect(rows, (RowRanges){&all, 1}, &planner->rows);
        TRY(buffer_status(&planner->rows, error));
        for (size_t j = 0; planner->rows.size > 0 && j < reader->bound_count; j++) {
            const ColumnReader *column = &BUFFER_ITEMS(&reader->columns, ColumnReader)[j];
            WantedChunk wanted = {column, i, group, &group->chunks[column->number],
                                  row_ranges_in(&planner->rows)};
            TRY(step(planner, &wanted, error));
        }
    }
    return ICEPIN_OK;
}

static void want(PrefetchPlanner *planner, ByteRange range) {
    if (range.size > MOST_BYTES - planner->bytes)
        return;
    planner->bytes += range.size;
    buffer_put(&planner->ranges, &range, sizeof range);
}

static bool has_map(const WantedChunk *wanted) {
    return page_map_is_at_hand(wanted->column->file, wanted->row_group, wanted->column->number);
}

/* Whether the column's reader will go from page to page by a map, and can get one cheaply. */
static bool goes_by_map(const WantedChunk *wanted) {
    const ColumnReader *column = wanted->column;
    bool streams = column->access == ACCESS_STREAM;
    if (streams && row_ranges_size(wanted->rows) == wanted->group->row_count)
        return false;
    return wanted->chunk->offset_index.offset ||
           page_map_given(column->file, wanted->row_group, column->number) ||
           (!(streams && column->column->levels.repetition > 0) && has_map(wanted));
}

static icepin_status want_offset_index(PrefetchPlanner *planner, const WantedChunk *wanted,
                                       icepin_error *error) {
    (void)error;
    if (goes_by_map(wanted) && !has_map(wanted))
        want(planner, wanted->chunk->offset_index);
    return ICEPIN_OK;
}

static bool needs_dictionary(const WantedChunk *wanted, size_t first_page) {
    const ColumnReader *column = wanted->column;
    size_t users = wanted->chunk->dictionary_users;
    if (column->gives_ids || (users > 0 && first_page >= users))
        return false;
    return column->access == ACCESS_STREAM ||
           !chunk_dictionary_is_cached(column->file, wanted->row_group, column->number);
}

/* What lies before the first data page, if the reader will look at it. */
static ByteRange dictionary_range(const WantedChunk *wanted, const PageMap *map) {
    uint64_t row = wanted->rows.ranges->start - wanted->group->first_row,
             start = wanted->chunk->pages.offset;
    bool is_passed = row == 0 && wanted->column->access == ACCESS_STREAM;
    return is_passed || needs_dictionary(wanted, page_map_find(map, row))
               ? (ByteRange){start, map->pages->offset - start}
               : (ByteRange){0};
}

/* A page is taken to end where the next starts, since some writers get sizes wrong. */
static void want_mapped_pages(PrefetchPlanner *planner, const WantedChunk *wanted,
                              const PageMap *map) {
    ByteRange chunk = wanted->chunk->pages;
    uint64_t first_row = wanted->group->first_row;
    want(planner, dictionary_range(wanted, map));
    for (size_t i = 0, done = 0; i < wanted->rows.count; i++) {
        RowRange rows = wanted->rows.ranges[i];
        size_t first = page_map_find(map, rows.start - first_row),
               end = page_map_find(map, rows.end - 1 - first_row) + 1;
        first = MAX(first, done);
        if (first == end)
            continue;
        const PageLocation *last = &map->pages[end - 1];
        uint64_t stop = end < map->count
                            ? last[1].offset
                            : MAX(chunk.offset + chunk.size, last->offset + last->size);
        want(planner, (ByteRange){map->pages[first].offset, stop - map->pages[first].offset});
        done = end;
    }
}

static icepin_status pin_map(const WantedChunk *wanted, CacheEntry **pin, const PageMap **out,
                             icepin_error *error) {
    const ColumnReader *column = wanted->column;
    return page_map_get(column->file, wanted->row_group, column->number, &column->workspace->codecs,
                        pin, out, error);
}

static icepin_status want_pages(PrefetchPlanner *planner, const WantedChunk *wanted,
                                icepin_error *error) {
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    const PageMap *map;
    if (!goes_by_map(wanted)) {
        want(planner, wanted->chunk->pages);
        return ICEPIN_OK;
    }
    TRY(pin_map(wanted, &pin, &map, error));
    want_mapped_pages(planner, wanted, map);
    return ICEPIN_OK;
}

/* A dictionary that was fetched in vain is cached too, or else every lookup would fetch it again.
 * If it is damaged, a page that uses it will tell. */
static icepin_status cache_dictionary(PrefetchPlanner *planner, const WantedChunk *wanted,
                                      icepin_error *error) {
    (void)planner;
    const ColumnReader *column = wanted->column;
    CacheEntry *pin;
    const PageMap *map;
    if (column->access == ACCESS_STREAM || !goes_by_map(wanted))
        return ICEPIN_OK;
    TRY(pin_map(wanted, &pin, &map, error));
    bool is_fetched = dictionary_range(wanted, map).size > 0;
    cache_unpin(&pin);
    if (!is_fetched)
        return ICEPIN_OK;
    ChunkDictionary dictionary = {0};
    icepin_error failure;
    icepin_status status = chunk_dictionary_load(&dictionary, column->file, wanted->row_group,
                                                 column->number, true, column->workspace, &failure);
    chunk_dictionary_free(&dictionary);
    return status == ICEPIN_OK || status == ICEPIN_CORRUPT ? ICEPIN_OK
                                                           : error_copy(error, &failure);
}

static icepin_status fetch(PrefetchPlanner *planner, Step choose, icepin_error *error) {
    ParquetReader *reader = planner->reader;
    buffer_clear(&planner->ranges);
    planner->bytes = 0;
    TRY(for_each_chunk(planner, choose, error));
    TRY(buffer_status(&planner->ranges, error));
    return input_prefetch(&reader->remote_file.input, &reader->prefetched,
                          BUFFER_ITEMS(&planner->ranges, ByteRange),
                          BUFFER_COUNT(&planner->ranges, ByteRange), error);
}

static uint64_t bound_bytes(const ParquetReader *reader, const RowGroup *group) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < reader->bound_count; i++) {
        size_t column = BUFFER_ITEMS(&reader->columns, ColumnReader)[i].number;
        bytes += MIN(group->chunks[column].pages.size, MOST_BYTES);
    }
    return bytes;
}

/* The row groups of the rows, and as many after them as are cheap to take along. */
static RowRange reach_of(const ParquetReader *reader, RowRanges rows) {
    const ParquetFooter *footer = reader->file->footer;
    const RowGroup *groups = footer->row_groups;
    size_t first = parquet_row_group_of(footer, rows.ranges->start),
           last = parquet_row_group_of(footer, rows.ranges[rows.count - 1].end - 1);
    uint64_t bytes = bound_bytes(reader, &groups[last]);
    bool streams = BUFFER_ITEMS(&reader->columns, ColumnReader)->access == ACCESS_STREAM;
    for (; last + 1 < footer->row_group_count; last++) {
        bytes += bound_bytes(reader, &groups[last + 1]);
        if (streams && bytes > READ_AHEAD_BYTES)
            break;
    }
    return (RowRange){groups[first].first_row, rows_of(&groups[last]).end};
}

static icepin_status prefetch(PrefetchPlanner *planner, RowRanges rows, icepin_error *error) {
    ParquetReader *reader = planner->reader;
    row_ranges_intersect(rows, row_ranges_in(&reader->prefetched_rows), &planner->rows);
    if (row_ranges_size(row_ranges_in(&planner->rows)) == row_ranges_size(rows))
        return ICEPIN_OK;
    RowRange reach = reach_of(reader, rows);
    buffer_clear(&planner->rows);
    buffer_clear(&reader->prefetched_rows);
    row_ranges_intersect(reader->expected, (RowRanges){&reach, 1}, &planner->rows);
    row_ranges_unite(rows, row_ranges_in(&planner->rows), &reader->prefetched_rows);
    TRY(buffer_status(&reader->prefetched_rows, error));
    TRY(fetch(planner, want_offset_index, error));
    TRY(fetch(planner, want_pages, error));
    return for_each_chunk(planner, cache_dictionary, error);
}

icepin_status parquet_reader_prefetch(ParquetReader *reader, RowRanges rows, icepin_error *error) {
    if (reader->bound_count == 0 || !reader->file->input.remote || rows.count == 0 ||
        rows.ranges[rows.count - 1].end > reader->file->footer->row_count)
        return ICEPIN_OK;
    Buffer empty = {.allocator = reader->columns.allocator};
    PrefetchPlanner planner = {reader, empty, empty};
    icepin_status status = prefetch(&planner, rows, error);
    buffer_free(&planner.rows);
    buffer_free(&planner.ranges);
    return error_in(status, reader->file->input.path, error);
}
