#include "parquet/column_reader.h"

#include "base/cpu.h"
#include "column/string_view.h"

enum {
    HEADER_AHEAD = 512,      /* Read with a large page, for the header of the next. */
    STREAM_AHEAD = 64 << 10, /* The most that is read with a small page, for those after it. */
    STEP = 4096              /* Entries whose levels are on the stack at once. */
};

void column_reader_unbind(ColumnReader *reader) {
    cache_unpin(&reader->map_pin);
    chunk_dictionary_forget(&reader->dictionary);
    reader->map = NULL;
    reader->group = NULL;
}

icepin_status column_reader_bind(ColumnReader *reader, const ParquetFile *file, size_t column,
                                 Access access, PageWorkspace *workspace, icepin_error *error) {
    column_reader_unbind(reader);
    reader->file = file;
    reader->number = column;
    reader->column = &file->footer->schema.columns[column];
    reader->workspace = workspace;
    reader->access = access;
    reader->keeps_levels = reader->gives_ids = false;
    reader->repetitions.allocator = reader->definitions.allocator = reader->lookahead.allocator =
        &file->input.io.context->allocator;
    if (reader->column->unsupported)
        return FAIL(error, ICEPIN_UNSUPPORTED, "column '%s' is %s, which is not supported",
                    reader->column->name, reader->column->unsupported);
    return ICEPIN_OK;
}

void column_reader_free(ColumnReader *reader) {
    column_reader_unbind(reader);
    chunk_dictionary_free(&reader->dictionary);
    page_free(&reader->page);
    decoder_free(&reader->decoder);
    buffer_free(&reader->repetitions);
    buffer_free(&reader->definitions);
    buffer_free(&reader->lookahead);
}

static size_t group_number(const ColumnReader *reader) {
    return (size_t)(reader->group - reader->file->footer->row_groups);
}

static bool has_next_page(const ColumnReader *reader) {
    ByteRange pages = reader->page.chunk->pages;
    return reader->next_page < pages.offset + pages.size;
}

/* Opens the next data page that has entries, if the chunk has one. `size` is its size, or 0. */
static icepin_status open_page(ColumnReader *reader, size_t size, icepin_error *error) {
    Page *page = &reader->page;
    bool streams = reader->access == ACCESS_STREAM;
    /* The window takes at once the size that reading ahead would bring it to step by step. */
    if (streams && !page->window.data && page->chunk->pages.size > STREAM_AHEAD / 16)
        TRY(buffer_reserve(&page->window, STREAM_AHEAD + STREAM_AHEAD / 2, error));
    do {
        if (!has_next_page(reader))
            return ICEPIN_OK;
        TRY(page_seek(page, reader->next_page, size ? size : HEADER_AHEAD, error));
        reader->next_page = page_end(page);
    } while (!page_holds_data(&page->header) || page->header.value_count == 0);

    bool small = page->header.stored_size < STREAM_AHEAD / 4;
    size_t read_ahead = MIN(page->offset - reader->run_start + HEADER_AHEAD, STREAM_AHEAD);
    TRY(page_open(page, streams && small ? read_ahead : HEADER_AHEAD, error));
    if (streams)
        TRY(page_need(page, page->body.size, error));
    TRY(page_levels(page, reader->column->levels, &reader->levels, error));
    TRY(decoder_start(&reader->decoder, reader->column, page, reader->levels.values_start, error));
    if (reader->gives_ids && !decoder_uses_dictionary(&reader->decoder))
        return page_damaged(page, error);
    reader->entries_left = page->header.value_count;
    reader->lookahead.size = reader->lookahead_used = 0;
    return ICEPIN_OK;
}

static ByteBudget *budget_of(const ColumnReader *reader) {
    return reader->workspace->budget.bytes ? &reader->workspace->budget : NULL;
}

/* What an entry takes in memory besides the bytes of a string, even if it is null. */
static size_t entry_bytes(const ColumnReader *reader) {
    Type type = reader->column->type;
    size_t levels = reader->column->levels.repetition ? 2 : 0;
    return levels + (type_is_variable(type) ? sizeof(int32_t) : type_width(type));
}

static icepin_status read_values(ColumnReader *reader, size_t count, Vector *out,
                                 icepin_error *error) {
    PageDecoder *decoder = &reader->decoder;
    if (count == 0)
        return ICEPIN_OK;
    if (reader->column->type.kind == TYPE_UNKNOWN)
        return FAIL(error, ICEPIN_CORRUPT,
                    "the column has values, though its type says that all are null");
    decoder->budget = out ? budget_of(reader) : NULL;
    if (!out)
        return decoder_skip(decoder, count, error);
    if (decoder_uses_dictionary(decoder) && !reader->gives_ids) {
        if (!reader->dictionary.loaded) {
            decoder_forget_views(decoder);
            TRY(chunk_dictionary_load(&reader->dictionary, reader->file, group_number(reader),
                                      reader->number, reader->access == ACCESS_FETCH,
                                      reader->workspace, error));
        }
        decoder->dictionary = reader->dictionary.loaded;
    }
    return decoder_read(decoder, count, out, error);
}

/* Moves the last `dense` values apart from the back, to leave zeros where `present` has them. */
ALWAYS_INLINE void spread(uint8_t *values, size_t width, const uint8_t *present, size_t count,
                          size_t dense) {
    while (count > dense) {
        if (present[--count])
            memcpy(values + count * width, values + --dense * width, width);
        else
            memset(values + count * width, 0, width);
    }
}

static icepin_status make_room_for_nulls(Vector *out, const uint8_t *present, size_t count,
                                         size_t dense, icepin_error *error) {
    if (out->has_views) {
        TRY(buffer_resize(&out->offsets, (out->length + count) * sizeof(StringView), error));
        spread(out->offsets.data + out->length * sizeof(StringView), sizeof(StringView), present,
               count, dense);
        return ICEPIN_OK;
    }
    if (type_is_variable(out->field->type)) {
        TRY(buffer_resize(&out->offsets, (out->length + count + 1) * sizeof(int32_t), error));
        int32_t *offsets = BUFFER_ITEMS(&out->offsets, int32_t) + out->length;
        for (; count > dense; dense -= present[--count])
            offsets[count] = offsets[dense];
        return ICEPIN_OK;
    }
    size_t width = type_width(out->field->type);
    TRY(buffer_resize(&out->values, (out->length + count) * width, error));
    uint8_t *values = out->values.data + out->length * width;
    switch (width) {
    case 4:
        spread(values, 4, present, count, dense);
        break;
    case 8:
        spread(values, 8, present, count, dense);
        break;
    default:
        spread(values, width, present, count, dense);
    }
    return ICEPIN_OK;
}

/* Takes up to STEP entries, some of which may be null or stand for empty lists. */
static icepin_status take_mixed_entries(ColumnReader *reader, size_t count, Vector *out,
                                        icepin_error *error) {
    const ParquetNode node = reader->column->levels;
    uint8_t levels[STEP], present[STEP], greatest = 0;
    if (!rle_read_bytes(&reader->levels.definition, levels, count))
        return page_damaged(&reader->page, error);
    size_t slots = count, dense = 0;
    for (size_t i = 0; i < count; i++) {
        present[i] = levels[i] == node.defined;
        dense += present[i];
        greatest = MAX(greatest, levels[i]);
    }
    if (greatest > node.defined)
        return page_damaged(&reader->page, error);
    TRY(read_values(reader, dense, out, error));
    if (!out)
        return ICEPIN_OK;
    if (reader->keeps_levels)
        TRY(buffer_append(&reader->definitions, levels, count, error));
    if (node.exists > 0) {
        slots = 0;
        for (size_t i = 0; i < count; i++) {
            present[slots] = present[i];
            slots += levels[i] >= node.exists;
        }
    }
    TRY(make_room_for_nulls(out, present, slots, dense, error));
    return vector_commit(out, present, slots, error);
}

/* Takes entries of the present page into `out`, or skips them if it is NULL. */
static icepin_status take_entries(ColumnReader *reader, size_t count, Vector *out,
                                  icepin_error *error) {
    uint8_t defined = reader->column->levels.defined;
    /* A run of nulls, or of one wide value, is stored in a few bytes. */
    if (out && (reader->column->levels.repetition || reader->column->type.kind == TYPE_FIXED))
        TRY(budget_check(budget_of(reader),
                         (MAX(out->length, reader->definitions.size) + count) * entry_bytes(reader),
                         error));
    reader->entries_left -= count;
    if (defined > 0 && !rle_skip_if_all(&reader->levels.definition, defined, count)) {
        for (size_t done = 0; done < count; done += STEP)
            TRY(take_mixed_entries(reader, MIN(count - done, STEP), out, error));
        return ICEPIN_OK;
    }
    TRY(read_values(reader, count, out, error));
    if (!out)
        return ICEPIN_OK;
    if (reader->keeps_levels) {
        TRY(buffer_resize(&reader->definitions, reader->definitions.size + count, error));
        memset(buffer_end(&reader->definitions) - count, defined, count);
    }
    return vector_commit(out, NULL, count, error);
}

static icepin_status too_few_rows(icepin_error *error) {
    return FAIL(error, ICEPIN_CORRUPT, "a column chunk ends before its row group does");
}

/* The size of the next page if it is mapped, else 0. */
static size_t next_page_size(const ColumnReader *reader) {
    if (!reader->map || reader->access == ACCESS_STREAM)
        return 0;
    const PageLocation *page = &reader->map->pages[page_map_find(reader->map, reader->row)];
    return page->offset == reader->next_page ? page->size : 0;
}

static icepin_status take_flat_rows(ColumnReader *reader, uint64_t count, Vector *out,
                                    icepin_error *error) {
    while (count > 0) {
        if (reader->entries_left == 0)
            TRY(open_page(reader, next_page_size(reader), error));
        size_t step = MIN(count, reader->entries_left);
        if (step == 0)
            return too_few_rows(error);
        TRY(take_entries(reader, step, out, error));
        reader->row += step;
        count -= step;
    }
    return ICEPIN_OK;
}

/* The repetition levels of the next entries of the present page. */
static icepin_status look_ahead(ColumnReader *reader, Slice *out, icepin_error *error) {
    if (reader->lookahead_used == reader->lookahead.size) {
        TRY(buffer_resize(&reader->lookahead, MIN(reader->entries_left, LOOKAHEAD_LEVELS), error));
        reader->lookahead_used = 0;
        if (!rle_read_bytes(&reader->levels.repetition, reader->lookahead.data,
                            reader->lookahead.size))
            return page_damaged(&reader->page, error);
        /* The first entry of a chunk has no row to go on with. */
        if (reader->row == 0 && reader->lookahead.data[0] != 0)
            return page_damaged(&reader->page, error);
    }
    *out = slice_after(buffer_slice(&reader->lookahead), reader->lookahead_used);
    return ICEPIN_OK;
}

/* Adds entries with these repetition levels to the size of the row that they end in. */
static icepin_status measure_row(const ColumnReader *reader, Slice levels, size_t *row_bytes,
                                 icepin_error *error) {
    const uint8_t *start = levels.data ? memrchr(levels.data, 0, levels.size) : NULL;
    size_t entries = levels.size - (start ? (size_t)(start - levels.data) : 0);
    *row_bytes = (start ? 0 : *row_bytes) + entries * entry_bytes(reader);
    return limit_check(&reader->file->input.io.context->limits, LIMIT_ROW_BYTES,
                       "a row takes at least", *row_bytes, error);
}

/* Of repetition levels, up to the one that would start the row `end`. It moves `*row` on. */
static size_t count_levels_before(Slice levels, uint64_t *row, uint64_t end) {
    enum { BLOCK = 64 };
    uint64_t next = *row;
    size_t count = 0;
    for (; count + BLOCK <= levels.size; count += BLOCK) {
        uint8_t starts = 0;
        for (size_t i = 0; i < BLOCK; i++)
            starts = (uint8_t)(starts + (levels.data[count + i] == 0));
        if (starts > end - next)
            break;
        next += starts;
    }
    for (; count < levels.size && (levels.data[count] != 0 || next < end); count++)
        next += levels.data[count] == 0;
    *row = next;
    return count;
}

/* Takes entries up to the start of the row after the last, which only its first level shows.
 * Entries before the first row's start are the end of a row from an earlier page. */
static icepin_status take_repeated_rows(ColumnReader *reader, uint64_t count, Vector *out,
                                        icepin_error *error) {
    uint64_t end = reader->row + count;
    for (size_t row_bytes = 0;;) {
        if (reader->entries_left == 0) {
            if (reader->row == end && reader->map && !reader->map->splits_rows)
                return ICEPIN_OK;
            TRY(open_page(reader, next_page_size(reader), error));
            if (reader->entries_left == 0)
                return reader->row == end ? ICEPIN_OK : too_few_rows(error);
        }
        Slice levels = {0};
        TRY(look_ahead(reader, &levels, error));
        size_t step = count_levels_before(levels, &reader->row, end);
        reader->lookahead_used += step;
        TRY(measure_row(reader, (Slice){levels.data, step}, &row_bytes, error));
        if (out && reader->keeps_levels)
            TRY(buffer_append(&reader->repetitions, levels.data, step, error));
        TRY(take_entries(reader, step, out, error));
        if (step < levels.size)
            return ICEPIN_OK;
    }
}

static icepin_status take_rows(ColumnReader *reader, uint64_t count, Vector *out,
                               icepin_error *error) {
    return (reader->column->levels.repetition ? take_repeated_rows : take_flat_rows)(reader, count,
                                                                                     out, error);
}

void column_reader_rewind(ColumnReader *reader) {
    const RowGroup *group = reader->group;
    if (!group)
        return;
    reader->row = 0;
    reader->entries_left = 0;
    reader->next_page = reader->run_start = group->chunks[reader->number].pages.offset;
    page_bind(&reader->page, reader->file, &group->chunks[reader->number],
              &reader->workspace->codecs);
}

static void enter_group(ColumnReader *reader, const RowGroup *group) {
    column_reader_unbind(reader);
    reader->group = group;
    column_reader_rewind(reader);
}

/* Whether the way to `row` is known, without a map, to be just skipping forward. */
static bool is_near(const ColumnReader *reader, uint64_t row) {
    if (row < reader->row || (reader->access == ACCESS_FETCH && reader->entries_left == 0))
        return false;
    /* Mapping a repeated column reads all of it, which a stream is about to do anyway. */
    if (reader->column->levels.repetition > 0)
        return reader->access == ACCESS_STREAM && !reader->page.chunk->offset_index.offset &&
               !page_map_given(reader->file, group_number(reader), reader->number);
    return row - reader->row <= reader->entries_left;
}

/* Opens a page of the map. Where entries are rows, its header must bear the map out. */
static icepin_status jump(ColumnReader *reader, const PageLocation *page, icepin_error *error) {
    const PageMap *map = reader->map;
    uint64_t end =
        page + 1 < map->pages + map->count ? page[1].first_row : reader->group->row_count;
    reader->next_page = reader->run_start = page->offset;
    reader->row = page->first_row;
    reader->entries_left = 0;
    TRY(open_page(reader, page->size, error));
    if (reader->column->levels.repetition == 0 && reader->entries_left != end - page->first_row)
        return FAIL(error, ICEPIN_CORRUPT, "the offset index does not agree with the pages");
    return ICEPIN_OK;
}

/* Goes to a row of the present row group. */
static icepin_status seek(ColumnReader *reader, uint64_t row, icepin_error *error) {
    bool at_row =
        row == reader->row && (reader->access == ACCESS_STREAM || reader->entries_left > 0);
    if (at_row)
        return ICEPIN_OK;
    if (!is_near(reader, row)) {
        if (!reader->map)
            TRY(page_map_get(reader->file, group_number(reader), reader->number,
                             &reader->workspace->codecs, &reader->map_pin, &reader->map, error));
        const PageLocation *page = &reader->map->pages[page_map_find(reader->map, row)];
        if (row < reader->row || page->offset >= reader->next_page)
            TRY(jump(reader, page, error));
    }
    return take_rows(reader, row - reader->row, NULL, error);
}

icepin_status column_reader_read(ColumnReader *reader, uint64_t row, uint64_t count, Vector *out,
                                 icepin_error *error) {
    const ParquetFooter *footer = reader->file->footer;
    if (row > footer->row_count || count > footer->row_count - row)
        return FAIL(error, ICEPIN_CORRUPT, "a row is asked for that lies past the end of the file");
    while (count > 0) {
        const RowGroup *group = reader->group;
        if (!group || row < group->first_row || row >= group->first_row + group->row_count)
            enter_group(reader, group = &footer->row_groups[parquet_row_group_of(footer, row)]);
        uint64_t step = MIN(count, group->first_row + group->row_count - row);
        TRY(seek(reader, row - group->first_row, error));
        TRY(take_rows(reader, step, out, error));
        row += step;
        count -= step;
    }
    return ICEPIN_OK;
}
