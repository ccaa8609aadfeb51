#include "input/records.h"

#include "base/text.h"

static bool is_line_end(uint8_t byte) {
    return byte == '\n' || byte == '\r';
}

/* No-break, figure, thin, narrow no-break and zero-width spaces, and a stray byte order mark. */
static bool is_blank(Slice character) {
    static const char *const blanks[] = {"\u00A0", "\u2007", "\u2009",
                                         "\u202F", "\u200B", "\uFEFF"};
    if (character.size == 1)
        return is_space(character.data[0]);
    for (size_t i = 0; i < COUNT_OF(blanks); i++)
        if (slice_equal(character, slice_of(blanks[i])))
            return true;
    return false;
}

Slice blanks_trim_start(Slice text) {
    while (text.size > 0) {
        size_t size = text_character_size(text);
        if (!is_blank((Slice){text.data, size}))
            break;
        text = slice_after(text, size);
    }
    return text;
}

Slice blanks_trim_end(Slice text) {
    while (text.size > 0) {
        size_t start = text.size - 1;
        while (start > 0 && is_continuation(text.data[start]))
            start--;
        if (!is_blank(slice_after(text, start)))
            break;
        text.size = start;
    }
    return text;
}

size_t line_ends_in(Slice text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count +=
            text.data[i] == '\r' || (text.data[i] == '\n' && (i == 0 || text.data[i - 1] != '\r'));
    return count;
}

static Slice take_until(Slice *rest, uint8_t separator) {
    Slice taken = {rest->data, 0};
    while (taken.size < rest->size && taken.data[taken.size] != separator &&
           !is_line_end(taken.data[taken.size]))
        taken.size++;
    *rest = slice_after(*rest, taken.size);
    return taken;
}

Slice records_take_line(TextRecords *records) {
    Slice line = take_until(&records->rest, '\n');
    text_take(&records->rest, '\r');
    text_take(&records->rest, '\n');
    records->line++;
    return line;
}

/* `inside` is all the text after an opening quote. */
static QuoteFault take_quoted(TextRecords *records, Slice inside, TextCell *cell) {
    Slice rest = inside;
    do {
        const uint8_t *quote = memchr(rest.data, '"', rest.size);
        if (!quote)
            return QUOTE_NOT_CLOSED;
        cell->text = (Slice){inside.data, (size_t)(quote - inside.data)};
        rest = slice_after(inside, cell->text.size + 1);
    } while (text_take(&rest, '"'));
    cell->is_quoted = true;
    Slice after = take_until(&rest, records->separator);
    records->rest = rest;
    records->line += line_ends_in(cell->text);
    return blanks_trim_start(after).size == 0 ? QUOTES_SOUND : QUOTE_CLOSED_EARLY;
}

static QuoteFault take_cell(TextRecords *records, TextCell *cell) {
    Slice from = records->rest;
    *cell = (TextCell){take_until(&records->rest, records->separator), records->line};
    Slice start = blanks_trim_start(cell->text);
    if (records->ignore_quotes || !text_take(&start, '"'))
        return QUOTES_SOUND;
    return take_quoted(records, slice_after(from, (size_t)(start.data - from.data)), cell);
}

icepin_status records_take(TextRecords *records, Buffer *cells, TextRecord *out,
                           icepin_error *error) {
    TextRecords start = *records;
    *out = (TextRecord){.line = start.line};
    buffer_clear(cells);
    do {
        TextCell cell;
        QuoteFault fault = take_cell(records, &cell);
        if (fault != QUOTES_SOUND) {
            *records = start;
            *out = (TextRecord){
                .text = records_take_line(records), .line = start.line, .fault = fault};
            return ICEPIN_OK;
        }
        buffer_put(cells, &cell, sizeof cell);
        out->count++;
        if (!cell_is_blank(&cell))
            out->width = out->count;
    } while (text_take(&records->rest, records->separator));
    out->cells = BUFFER_ITEMS(cells, TextCell);
    out->text = (Slice){start.rest.data, start.rest.size - records->rest.size};
    records_take_line(records);
    return buffer_status(cells, error);
}

icepin_status cell_unquote(const TextCell *cell, Buffer *scratch, Slice *out, icepin_error *error) {
    *out = cell->text;
    if (!cell->is_quoted || !text_has(cell->text, '"'))
        return ICEPIN_OK;
    buffer_clear(scratch);
    for (size_t i = 0; i < cell->text.size; i += cell->text.data[i] == '"' ? 2 : 1)
        buffer_put_byte(scratch, cell->text.data[i]);
    *out = buffer_slice(scratch);
    return buffer_status(scratch, error);
}
