#include "text/records.h"

#include "base/text.h"
#include "text/find.h"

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
    enum { STEP = 240 }; /* A count of one byte lets the compiler fill its vectors. */
    size_t count = text.size > 0 && is_line_end(text.data[0]);
    for (size_t start = 1; start < text.size; start += STEP) {
        const uint8_t *at = text.data + start, *before = at - 1;
        uint8_t found = 0;
        for (size_t i = 0, size = MIN(text.size - start, STEP); i < size; i++)
            found += (uint8_t)((at[i] == '\r') | ((at[i] == '\n') & (before[i] != '\r')));
        count += found;
    }
    return count;
}

static Slice between(const uint8_t *start, const uint8_t *end) {
    return (Slice){start, (size_t)(end - start)};
}

Slice records_take_line(TextRecords *records) {
    Slice *rest = &records->rest;
    records->line++;
    if (!rest->data)
        return *rest;
    Slice line = between(rest->data, find_in_line(rest->data, rest->data + rest->size, '\n'));
    *rest = slice_after(*rest, line.size);
    text_take(rest, '\r');
    text_take(rest, '\n');
    return line;
}

bool records_take_separator(TextRecords *records) {
    TextRecords after = *records;
    Slice line = records_take_line(&after);
    text_take(&line, '"');
    if (line.size < 5 || !text_is_word((Slice){line.data, 3}, "SEP") || line.data[3] != '=' ||
        line.data[4] >= 0x80 || line.data[4] == '"')
        return false;
    after.separator = line.data[4];
    for (size_t i = 5; i < line.size; i++)
        if (line.data[i] != '"' && line.data[i] != ' ' && !is_separator(line.data[i]))
            return false;
    *records = after;
    return true;
}

/* A place in a text, in the form that keeps the loops below in registers. */
typedef struct CellWalk {
    const uint8_t *at;
    const uint8_t *end;
    size_t line;
    uint8_t separator; /* A line feed stands for none. */
    bool ignore_quotes;
} CellWalk;

static CellWalk walk_of(const TextRecords *records) {
    Slice rest = records->rest.data ? records->rest : slice_of("");
    return (CellWalk){rest.data, rest.data + rest.size, records->line,
                      records->separator ? records->separator : '\n', records->ignore_quotes};
}

/* `inside` follows an opening quote. */
ALWAYS_INLINE QuoteFault take_quoted(CellWalk *walk, const uint8_t *inside, TextCell *cell) {
    const uint8_t *at = inside, *end = walk->end;
    for (;; at++) {
        at = find_in_line(at, end, '"');
        if (at == end)
            return QUOTE_NOT_CLOSED;
        if (*at != '"') {
            walk->line += *at == '\r' || at[-1] != '\r';
            continue;
        }
        if (at + 1 == end || at[1] != '"')
            break;
        cell->has_doubled_quotes = true;
        at++;
    }
    cell->text = between(inside, at++);
    cell->is_quoted = true;
    walk->at = at < end && *at == walk->separator ? at : find_in_line(at, end, walk->separator);
    bool is_closed = walk->at == at || blanks_trim_start(between(at, walk->at)).size == 0;
    return is_closed ? QUOTES_SOUND : QUOTE_CLOSED_EARLY;
}

ALWAYS_INLINE QuoteFault take_cell(CellWalk *walk, TextCell *cell) {
    const uint8_t *start = walk->at;
    *cell = (TextCell){.line = walk->line};
    if (start < walk->end && *start == '"' && !walk->ignore_quotes)
        return take_quoted(walk, start + 1, cell);
    walk->at = find_in_line(start, walk->end, walk->separator);
    cell->text = between(start, walk->at);
    if (cell->text.size == 0 || !may_start_blank(*start) || walk->ignore_quotes)
        return QUOTES_SOUND;
    Slice filled = blanks_trim_start(cell->text);
    return text_take(&filled, '"') ? take_quoted(walk, filled.data, cell) : QUOTES_SOUND;
}

/* Steps over what ends a cell, and tells whether that was a separator. */
ALWAYS_INLINE bool take_cell_end(CellWalk *walk) {
    if (walk->at == walk->end)
        return false;
    uint8_t byte = *walk->at++;
    if (!is_line_end(byte))
        return true;
    walk->at += byte == '\r' && walk->at < walk->end && *walk->at == '\n';
    return false;
}

icepin_status records_take(TextRecords *records, Buffer *cells, TextRecord *out,
                           icepin_error *error) {
    CellWalk walk = walk_of(records);
    const uint8_t *start = walk.at, *end;
    size_t count = 0, width = 0, room = cells->capacity / sizeof(TextCell),
           last = records->most_cells - 1;
    do {
        size_t place = MIN(count, last);
        if (place == room) {
            cells->size = place * sizeof(TextCell);
            TRY(buffer_reserve(cells, sizeof(TextCell), error));
            room = cells->capacity / sizeof(TextCell);
        }
        TextCell *cell = &BUFFER_ITEMS(cells, TextCell)[place];
        QuoteFault fault = take_cell(&walk, cell);
        if (fault != QUOTES_SOUND) {
            *out = (TextRecord){.line = records->line, .fault = fault};
            out->text = records_take_line(records);
            return ICEPIN_OK;
        }
        count++;
        width = cell_is_blank(cell) ? width : count;
        end = walk.at;
    } while (take_cell_end(&walk));
    *out = (TextRecord){BUFFER_ITEMS(cells, TextCell), count, width, between(start, end),
                        records->line};
    records->rest = between(walk.at, walk.end);
    records->line = walk.line + 1;
    return ICEPIN_OK;
}

icepin_status record_refuse_quotes(const TextRecord *record, icepin_error *error) {
    return FAIL_AT(error, record->line,
                   "'%.*s' has %s; put the whole value in double quotes, and double those in it",
                   SLICE_ARGS(record->text),
                   record->fault == QUOTE_NOT_CLOSED ? "a quote that is never closed"
                                                     : "text after a closing quote");
}

/* Only a cell that has a quote needs a look, so the others are stepped over together. */
size_t records_whole_size(Slice text, uint8_t separator) {
    text.size -= text.size > 0 && text.data[text.size - 1] == '\r'; /* A line feed may follow. */
    CellWalk walk = walk_of(&(TextRecords){text, .separator = separator});
    const uint8_t *start = walk.at, *whole = start;
    for (const uint8_t *found; (found = find_in_line(walk.at, walk.end, '"')) < walk.end;) {
        TextCell cell;
        if (*found == '"') {
            while (found > walk.at && found[-1] != walk.separator)
                found--;
            walk.at = found;
            if (take_cell(&walk, &cell) == QUOTE_NOT_CLOSED || walk.at == walk.end)
                break;
        } else {
            walk.at = found;
        }
        if (!take_cell_end(&walk))
            whole = walk.at;
    }
    return (size_t)(whole - start);
}

bool is_printed_table(Slice text) {
    text = text_trim(text);
    const uint8_t *line_end = text.size > 0 ? memrchr(text.data, '\n', text.size) : NULL;
    Slice last = line_end ? slice_after(text, (size_t)(line_end - text.data) + 1) : text;
    return text_take(&last, '(') && text_take_digits(&last).size > 0 &&
           (slice_equal(last, slice_of(" rows)")) || slice_equal(last, slice_of(" row)")));
}

icepin_status cell_unquote(const TextCell *cell, Buffer *scratch, Slice *out, icepin_error *error) {
    *out = cell->text;
    if (!cell->has_doubled_quotes)
        return ICEPIN_OK;
    buffer_clear(scratch);
    for (size_t i = 0; i < cell->text.size; i += cell->text.data[i] == '"' ? 2 : 1)
        buffer_put_byte(scratch, cell->text.data[i]);
    *out = buffer_slice(scratch);
    return buffer_status(scratch, error);
}

icepin_status error_in_file(icepin_status status, const char *path, icepin_error *error) {
    if (status == ICEPIN_OK || !error ||
        (text_starts_with(error->message, path) && error->message[strlen(path)] == ':'))
        return status;
    return FAIL(error, status, "%s: %s", path, error->message);
}

icepin_status error_in_line(icepin_status status, size_t line, icepin_error *error) {
    if ((status != ICEPIN_INVALID_ARGUMENT && status != ICEPIN_UNSUPPORTED) || !error)
        return status;
    return FAIL(error, status, "line %zu: %s", line, error->message);
}
