#include "index/verify/file.h"

#include <inttypes.h>

#include "base/context.h"
#include "parquet/bloom.h"
#include "parquet/reader.h"
#include "parquet/statistics.h"

enum { HEADER_GUESS = 256 };

/* It shares no code with the writer, whose mistakes it is to find. */
static ColumnStats stats_of_values(const Vector *values) {
    Type type = values->field->type;
    ColumnStats stats = STATS_OF_NOTHING;
    for (size_t row = 0; row < values->length; row++) {
        Value value = vector_get(values, row);
        if (value.is_null || value_is_nan(type, value))
            ++*(value.is_null ? &stats.null_count : &stats.nan_count);
        else if (stats.lower.is_null)
            stats.lower = stats.upper = value;
        else if (value_compare(type, value, stats.upper) > 0)
            stats.upper = value;
        else if (value_compare(type, value, stats.lower) < 0)
            stats.lower = value;
    }
    return stats;
}

/* A bound may be absent, and may have either zero. */
static bool is_below(Type type, Value a, Value b) {
    if (a.is_null || b.is_null)
        return false;
    return type_class(type) == CLASS_REAL ? a.real < b.real : value_compare(type, a, b) < 0;
}

void stats_checks_try(StatsCheck *checks, size_t count, const Vector *values) {
    Type type = values->field->type;
    ColumnStats found = stats_of_values(values);
    for (StatsCheck *check = checks; check < checks + count; check++) {
        check->null_count += found.null_count;
        check->nan_count += found.nan_count;
        check->is_out_of_bounds |= is_below(type, found.lower, check->stats.lower) ||
                                   is_below(type, check->stats.upper, found.upper);
    }
}

bool stats_check_holds(const StatsCheck *check) {
    const ColumnStats *stats = &check->stats;
    return !check->is_out_of_bounds &&
           (stats->null_count == COUNT_UNKNOWN || stats->null_count == check->null_count) &&
           (stats->nan_count == COUNT_UNKNOWN || stats->nan_count == check->nan_count);
}

typedef struct FileChecker {
    ParquetFile file;
    Field projection; /* The file's schema, cut down to the way to one column. */
    ParquetReader reader;
    Vector batch;

    /* Of the column chunk at hand. */
    CacheEntry *map_pin;
    Page page;
    Buffer column_index;
    Buffer bloom_bytes;
    Slice bloom;
} FileChecker;

static icepin_status read_batch(FileChecker *checker, RowRange *rows, icepin_error *error) {
    RowRange taken = {rows->start, MIN(rows->start + VERIFY_BATCH_ROWS, rows->end)};
    rows->start = taken.end;
    vector_clear(&checker->batch);
    TRY(context_check_cancelled(checker->file.input.io.context, error));
    return parquet_reader_read(&checker->reader, (RowRanges){&taken, 1}, &checker->batch, error);
}

static icepin_status check_bloom(const FileChecker *checker, size_t column, const Vector *values,
                                 icepin_error *error) {
    const ParquetColumn *described = &checker->file.footer->schema.columns[column];
    for (size_t row = 0; checker->bloom.size > 0 && row < values->length; row++)
        if (!vector_is_null(values, row) &&
            !bloom_filter_may_hold(checker->bloom, described, vector_get(values, row)))
            return FAIL(error, ICEPIN_CORRUPT,
                        "the bloom filter of column '%s' lacks one of its values",
                        values->field->name);
    return ICEPIN_OK;
}

enum { OF_CHUNK, OF_PAGE, CHECK_COUNT };

static icepin_status check_page(FileChecker *checker, size_t column, uint64_t offset, RowRange rows,
                                StatsCheck *checks, icepin_error *error) {
    const Vector *values = &checker->batch;
    while (values->field->type.kind == TYPE_STRUCT)
        values = values->children;
    TRY(page_seek(&checker->page, offset, HEADER_GUESS, error));
    if (!page_holds_data(&checker->page.header) ||
        checker->page.header.value_count != rows.end - rows.start)
        return FAIL(error, ICEPIN_CORRUPT, "the offset index of column '%s' does not fit its pages",
                    values->field->name);
    while (rows.start < rows.end) {
        TRY(read_batch(checker, &rows, error));
        TRY(check_bloom(checker, column, values, error));
        stats_checks_try(checks, CHECK_COUNT, values);
    }
    if (!stats_check_holds(&checks[OF_PAGE]))
        return FAIL(error, ICEPIN_CORRUPT,
                    "the page bounds of column '%s' do not hold for the page at offset %" PRIu64,
                    values->field->name, offset);
    return ICEPIN_OK;
}

static icepin_status check_chunk(FileChecker *checker, size_t row_group, const Field *field,
                                 icepin_error *error) {
    const ParquetFile *file = &checker->file;
    size_t column = parquet_column_of(file->footer, field);
    const RowGroup *group = &file->footer->row_groups[row_group];
    bool has_page_stats = chunk_has_page_stats(&group->chunks[column]);
    const PageMap *map;
    PageStatsCursor pages;
    cache_unpin(&checker->map_pin);
    TRY(page_map_get(file, row_group, column, NULL, &checker->map_pin, &map, error));
    if (has_page_stats)
        TRY(page_stats_open(file, row_group, column, map, &checker->column_index, &pages, error));
    TRY(bloom_filter_read(file, row_group, column, &checker->bloom_bytes, &checker->bloom, error));
    page_bind(&checker->page, file, &group->chunks[column], NULL);
    StatsCheck checks[CHECK_COUNT] = {
        [OF_CHUNK] = {parquet_chunk_stats(file->footer, row_group, column)}};
    for (size_t i = 0; i < map->count; i++) {
        uint64_t end = i + 1 < map->count ? map->pages[i + 1].first_row : group->row_count;
        RowRange rows = {group->first_row + map->pages[i].first_row, group->first_row + end};
        checks[OF_PAGE] = (StatsCheck){has_page_stats ? page_stats_next(&pages) : UNKNOWN_STATS};
        TRY(check_page(checker, column, map->pages[i].offset, rows, checks, error));
    }
    if (!stats_check_holds(&checks[OF_CHUNK]))
        return FAIL(error, ICEPIN_CORRUPT,
                    "the statistics of column '%s' do not hold for row group %zu", field->name,
                    row_group);
    return ICEPIN_OK;
}

/* Nothing is skipped by the statistics of lists and maps, so those are only read. */
static icepin_status check_column(FileChecker *checker, const Field *field, icepin_error *error) {
    const ParquetFooter *footer = checker->file.footer;
    TRY(vector_bind(&checker->batch, &checker->projection, checker->column_index.allocator, error));
    TRY(parquet_reader_bind(&checker->reader, &checker->file, &checker->projection, ACCESS_STREAM,
                            error));
    for (RowRange rows = {0, footer->row_count};
         type_is_nested(field->type) && rows.start < rows.end;)
        TRY(read_batch(checker, &rows, error));
    for (size_t i = 0; !type_is_nested(field->type) && i < footer->row_group_count; i++)
        if (footer->row_groups[i].row_count > 0)
            TRY(check_chunk(checker, i, field, error));
    return ICEPIN_OK;
}

/* `parent` is a struct in the projection, and is left with each of its children in turn. */
static icepin_status check_children(FileChecker *checker, Field *parent, icepin_error *error) {
    const Field whole = *parent;
    Field child;
    parent->children = &child;
    parent->child_count = 1;
    icepin_status status = ICEPIN_OK;
    for (size_t i = 0; status == ICEPIN_OK && i < whole.child_count; i++) {
        child = whole.children[i];
        status = child.type.kind == TYPE_STRUCT ? check_children(checker, &child, error)
                                                : check_column(checker, &child, error);
        parquet_reader_unbind(&checker->reader);
    }
    *parent = whole;
    return status;
}

/* What reading the values passes by: the file's first bytes, and the page indexes of lists. */
static icepin_status check_frame(const ParquetFile *file, Buffer *bytes, icepin_error *error) {
    const ParquetFooter *footer = file->footer;
    TRY(input_read(&file->input, 0, strlen(PARQUET_MAGIC), bytes, error));
    if (!slice_equal(buffer_slice(bytes), slice_of(PARQUET_MAGIC)))
        return FAIL(error, ICEPIN_CORRUPT, "it does not start as a Parquet file does");
    for (size_t i = 0; i < footer->row_group_count; i++) {
        for (size_t column = 0; column < footer->schema.column_count; column++) {
            const ColumnChunk *chunk = &footer->row_groups[i].chunks[column];
            if (chunk->column_index.offset)
                TRY(parquet_read_page_index(file, chunk->column_index, bytes, error));
            if (chunk->offset_index.offset)
                TRY(parquet_read_page_index(file, chunk->offset_index, bytes, error));
        }
    }
    return ICEPIN_OK;
}

icepin_status verify_file(Io io, const char *location, icepin_error *error) {
    Buffer empty = {.allocator = &io.context->allocator};
    FileChecker checker = {.column_index = empty, .bloom_bytes = empty};
    icepin_status status;
    TRY_OR_DONE(parquet_file_open(io, location, &checker.file, error));
    TRY_OR_DONE(check_frame(&checker.file, &checker.column_index, error));
    checker.projection = checker.file.footer->schema.root;
    status = check_children(&checker, &checker.projection, error);
done:
    cache_unpin(&checker.map_pin);
    page_free(&checker.page);
    buffer_free(&checker.column_index);
    buffer_free(&checker.bloom_bytes);
    vector_free(&checker.batch);
    parquet_reader_free(&checker.reader);
    parquet_file_close(&checker.file);
    return error_in(status, location, error);
}
