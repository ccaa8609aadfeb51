#include "text/dialect.h"

#include "base/text.h"
#include "text/debezium.h"

static bool has_quoted_cell(const TextRecord *record) {
    for (size_t i = 0; i < record->count; i++)
        if (record->cells[i].is_quoted)
            return true;
    return false;
}

/* Our own CSV has no empty rows, so there such a line is a row of nulls. "" is a value in the only
 * column, and from a writer that does not quote every cell. */
static bool is_row(const Dialect *dialect, const TextRecord *record) {
    if (record->width == 0)
        return record->count == dialect->width &&
               (dialect->is_like_ours ||
                ((record->count == 1 || dialect->has_bare_names) && has_quoted_cell(record)));
    Slice text = record->text; /* A byte order mark starts a file that was joined to another. */
    bool cannot_be_row = take_text(&text, "\uFEFF") || dialect->skips_headers;
    return !(cannot_be_row && dialect->names && slice_equal(text, dialect->header));
}

__attribute__((cold)) static icepin_status
refuse_shape(const Dialect *dialect, const TextRecord *record, icepin_error *error) {
    FrontEnd front_end = dialect->front_end;
    bool is_long = record->width > dialect->width;
    size_t count = is_long ? record->width : record->count;
    error_set(error, ICEPIN_INVALID_ARGUMENT, "line %zu: '%.*s' has %zu %s, but ", record->line,
              SLICE_ARGS(record->text), count, count == 1 ? "cell" : "cells");
    if (dialect->names)
        error_set(error, ICEPIN_INVALID_ARGUMENT, "%sthe header in line %zu has %zu",
                  error->message, dialect->header_line, dialect->width);
    else
        error_set(error, ICEPIN_INVALID_ARGUMENT, "%sthe first row has %zu", error->message,
                  dialect->width);
    if (is_long)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "%s; quote values that hold the separator or, if the header is another line, "
                    "name it with %s",
                    error->message, advice(front_end, ADVICE_TEXT_HEADER_LINE));
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "%s; the line may be cut short, or no row. If its last cells are just left out, "
                "use %s",
                error->message, advice(front_end, ADVICE_TEXT_PAD_ROWS));
}

static void take_json_line(TextRecords *records, TextRecord *out) {
    *out = (TextRecord){0};
    while (records->rest.size > 0 && out->text.size == 0) {
        out->line = records->line;
        out->text = text_trim(records_take_line(records));
        take_text(&out->text, "\uFEFF"); /* Of a file that was joined to another. */
    }
    out->line = out->text.size > 0 ? out->line : 0;
}

/* Passes over what stands between the objects of an array. The survey has taken its opening. */
static Slice skip_to_item(const Dialect *dialect, Slice text) {
    do
        while (text.size > 0 && (is_space(*text.data) || *text.data == ',' || *text.data == ']'))
            text = slice_after(text, 1);
    while (dialect->event_columns && take_text(&text, "null"));
    return text;
}

static void take_json_item(const Dialect *dialect, TextRecords *records, TextRecord *out) {
    Slice start = records->rest, item = skip_to_item(dialect, start);
    size_t size = tokens_container_size(item);
    item.size = size > 0 ? size : item.size;
    records->line += line_ends_in((Slice){start.data, (size_t)(item.data - start.data)});
    *out = (TextRecord){.text = item, .line = item.size > 0 ? records->line : 0};
    records->line += line_ends_in(item);
    records->rest = slice_after(start, (size_t)(item.data - start.data) + item.size);
}

size_t whole_lines_size(Slice text) {
    size_t size = text.size - (text.size > 0 && text.data[text.size - 1] == '\r');
    while (size > 0 && text.data[size - 1] != '\n' && text.data[size - 1] != '\r')
        size--;
    return size;
}

size_t dialect_whole_size(const Dialect *dialect, Slice text) {
    if (!dialect->is_spread)
        return dialect->is_json || !text_has(text, '"')
                   ? whole_lines_size(text)
                   : records_whole_size(text, dialect->separator);
    Slice rest = text;
    for (size_t size; (size = tokens_container_size(skip_to_item(dialect, rest))) > 0;)
        rest = slice_after(skip_to_item(dialect, rest), size);
    return text.size - rest.size;
}

icepin_status dialect_take_row(const Dialect *dialect, TextRecords *records, Buffer *cells,
                               TextRecord *out, icepin_error *error) {
    if (dialect->is_json) {
        do
            dialect->is_spread ? take_json_item(dialect, records, out)
                               : take_json_line(records, out);
        while (dialect->event_columns && debezium_is_tombstone(out->text));
        return ICEPIN_OK;
    }
    do {
        *out = (TextRecord){0};
        if (records->rest.size == 0)
            return ICEPIN_OK;
        TRY(records_take(records, cells, out, error));
        if (out->fault)
            return record_refuse_quotes(out, error);
    } while (!is_row(dialect, out));
    if (out->width > dialect->width || (out->count < dialect->width && !dialect->pads_rows))
        return refuse_shape(dialect, out, error);
    out->count = MIN(out->count, dialect->width);
    return ICEPIN_OK;
}
