#include "parquet/statistics.h"

#include "parquet/convert.h"

static Value decode_bound(const ParquetColumn *column, Slice stored) {
    if (!stored.data)
        return NULL_VALUE;
    if (type_class(column->type) == CLASS_BYTES)
        return (Value){.bytes = stored}; /* It may be truncated, whatever the type's length. */
    uint8_t converted[sizeof(Int128)];
    bool whole = column->width ? stored.size == column->width : stored.size > 0;
    if (!whole || !convert_one(column, stored, converted))
        return NULL_VALUE;
    return value_load(column->type, converted);
}

/* Whether bounds that were compared as signed numbers are in the order of the column's type. */
static bool sorts_as_signed(const ParquetColumn *column) {
    TypeKind kind = column->type.kind;
    return column->physical < PHYSICAL_BYTE_ARRAY && (kind < TYPE_UINT8 || kind > TYPE_UINT64);
}

static bool has_usable_order(const ParquetFooter *footer, const ParquetColumn *column) {
    /* Before it became part of Arrow 4, parquet-cpp compared the bytes of decimals wrongly. */
    if (column->conversion == CONVERSION_BYTES_DECIMAL &&
        slice_starts_with(footer->created_by, slice_of("parquet-cpp version")))
        return false;
    return column->has_order || sorts_as_signed(column);
}

static void set_bounds(const ParquetFooter *footer, const ParquetColumn *column, Slice lower,
                       Slice upper, ColumnStats *stats) {
    if (column->order_is_foreign || column->unsupported || !has_usable_order(footer, column))
        return;
    Value low = decode_bound(column, lower), high = decode_bound(column, upper);
    if (low.is_null || high.is_null)
        return;
    bool sound = type_class(column->type) == CLASS_REAL
                     ? low.real <= high.real
                     : value_compare(column->type, low, high) <= 0;
    if (sound) {
        stats->lower = low;
        stats->upper = high;
    }
}

static int64_t checked_count(int64_t count, int64_t most) {
    return count >= 0 && count <= most ? count : COUNT_UNKNOWN;
}

/* Arrow before version 6, and Arrow2, left the nulls of a dictionary array uncounted. */
static bool may_miss_nulls(Slice writer) {
    Slice arrow = slice_of("parquet-cpp-arrow version ");
    if (!slice_starts_with(writer, arrow))
        return slice_starts_with(writer, slice_of("parquet-cpp")) ||
               slice_starts_with(writer, slice_of("Arrow2"));
    Slice version = slice_after(writer, arrow.size);
    return version.size > 1 && version.data[0] < '6' && version.data[1] == '.';
}

static int64_t trusted_null_count(const ParquetFooter *footer, const ParquetColumn *column,
                                  int64_t count) {
    if (column->levels.defined == 0)
        return 0;
    return count == 0 && may_miss_nulls(footer->created_by) ? COUNT_UNKNOWN : count;
}

static ColumnStats unknown_stats(const ParquetFooter *footer) {
    ColumnStats stats = UNKNOWN_STATS;
    stats.is_foreign = !parquet_is_ours(footer);
    return stats;
}

ColumnStats parquet_chunk_stats(const ParquetFooter *footer, size_t row_group,
                                size_t column_number) {
    const ParquetColumn *column = &footer->schema.columns[column_number];
    const ColumnChunk *chunk = &footer->row_groups[row_group].chunks[column_number];
    const ChunkStatistics *stored = &chunk->statistics;
    ColumnStats stats = unknown_stats(footer);
    stats.value_count = (int64_t)chunk->value_count;
    stats.null_count =
        trusted_null_count(footer, column, checked_count(stored->null_count, stats.value_count));
    stats.nan_count = checked_count(stored->nan_count, stats.value_count);
    if (stored->lower.data)
        set_bounds(footer, column, stored->lower, stored->upper, &stats);
    else if (sorts_as_signed(column))
        set_bounds(footer, column, stored->legacy_lower, stored->legacy_upper, &stats);
    return stats;
}

icepin_status page_stats_open(const ParquetFile *file, size_t row_group, size_t column,
                              const PageMap *map, Buffer *bytes, PageStatsCursor *out,
                              icepin_error *error) {
    const RowGroup *group = &file->footer->row_groups[row_group];
    ByteRange range = group->chunks[column].column_index;
    TRY(parquet_read_page_index(file, range, bytes, error));
    *out = (PageStatsCursor){.footer = file->footer,
                             .column = &file->footer->schema.columns[column],
                             .map = map,
                             .row_count = group->row_count};
    Thrift *lists[] = {[1] = &out->null_pages,
                       [2] = &out->lower_bounds,
                       [3] = &out->upper_bounds,
                       [5] = &out->null_counts,
                       [8] = &out->nan_counts};
    /* Long bounds are put together in a second half of the bytes. */
    size_t size = bytes->size;
    bool may_be_long = file->seal_key.is_sealed && type_is_variable(out->column->type);
    TRY(buffer_resize(bytes, may_be_long ? 2 * size : size, error));
    Thrift thrift = thrift_over((Slice){bytes->data, size});
    for (ThriftField field = {0}; thrift_next(&thrift, &field);) {
        if (may_be_long && (field.id == LONG_LOWER_BOUNDS_ID || field.id == LONG_UPPER_BOUNDS_ID)) {
            uint8_t *room = bytes->data + size + (thrift.at - bytes->data);
            *(field.id == LONG_LOWER_BOUNDS_ID ? &out->long_lower_bounds
                                               : &out->long_upper_bounds) =
                long_bounds_open(&thrift, field.type, room);
            continue;
        }
        Thrift *list = (size_t)field.id < COUNT_OF(lists) ? lists[field.id] : NULL;
        ThriftType element;
        if (list) {
            *list = thrift;
            if (thrift_list(list, field.type, &element) != map->count)
                thrift_fail(&thrift);
        }
        thrift_skip(&thrift, field.type);
    }
    if (thrift.failed || !out->null_pages.at || !out->lower_bounds.at || !out->upper_bounds.at)
        return FAIL(error, ICEPIN_CORRUPT, "%s: the column index of '%s' is damaged",
                    file->input.path, out->column->name);
    return ICEPIN_OK;
}

static int64_t next_count(Thrift *counts, int64_t most) {
    return counts->at ? checked_count(thrift_integer(counts, THRIFT_I64), most) : COUNT_UNKNOWN;
}

ColumnStats page_stats_next(PageStatsCursor *cursor) {
    const PageMap *map = cursor->map;
    size_t page = cursor->page++;
    uint64_t end = page + 1 < map->count ? map->pages[page + 1].first_row : cursor->row_count;
    ColumnStats stats = unknown_stats(cursor->footer);
    stats.value_count = (int64_t)(end - map->pages[page].first_row);
    stats.null_count = trusted_null_count(cursor->footer, cursor->column,
                                          next_count(&cursor->null_counts, stats.value_count));
    stats.nan_count = next_count(&cursor->nan_counts, stats.value_count);
    Slice lower = thrift_binary(&cursor->lower_bounds, THRIFT_BINARY);
    Slice upper = thrift_binary(&cursor->upper_bounds, THRIFT_BINARY);
    lower = long_bounds_next(&cursor->long_lower_bounds, page, lower);
    upper = long_bounds_next(&cursor->long_upper_bounds, page, upper);
    /* Some writers call a page null when they merely have no bounds for it, so only the count of
     * nulls is believed. */
    if (thrift_byte(&cursor->null_pages) != THRIFT_TRUE)
        set_bounds(cursor->footer, cursor->column, lower, upper, &stats);
    return stats;
}
