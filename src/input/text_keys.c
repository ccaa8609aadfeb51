/* Reads the rows of a text file, once its layout is known. */
#include "base/context.h"
#include "base/text.h"
#include "input/cell.h"
#include "input/encoding.h"
#include "input/formats.h"
#include "input/header.h"
#include "input/layout.h"

#define QUOTE_IT "put it in double quotes, under a header"

typedef struct TextReader {
    KeyFile *file;
    Layout layout;
    CellParser *parsers; /* One for each part of the key. */
    Buffer converted;
    Buffer cells;
    Buffer unquoted;
    Arena scratch; /* For one row. */
    bool has_warned;
} TextReader;

/* As in 1.23457E+11, which is what a spreadsheet makes of a long ID. */
static bool is_shortened_number(Slice text) {
    if (text_take_digits(&text).size != 1)
        return false;
    if (text_take(&text, '.') || text_take(&text, ','))
        text_take_digits(&text);
    return text_take(&text, 'E') && text_take(&text, '+') && text_take_digits(&text).size == 2 &&
           text.size == 0;
}

/* As in ="007" or '007. */
static bool is_guarded_number(Slice text) {
    if (text_take(&text, '='))
        return text_take(&text, '"');
    return text_take(&text, '\'') && text_take_digits(&text).size > 0 && text.size == 0;
}

/* A string is changed only where the header shows that spaces are padding. */
static icepin_status read_string(TextReader *reader, const Cell *cell, Slice text, Value *out,
                                 icepin_error *error) {
    if (!cell->is_quoted) {
        text = reader->layout.pads_start ? blanks_trim_start(text) : text;
        text = reader->layout.pads_end ? blanks_trim_end(text) : text;
        if (blanks_trim(text).size < text.size)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "'%.*s' is ambiguous: the spaces around it may be part of the key or not; "
                        "remove them, or " QUOTE_IT,
                        SLICE_ARGS(text));
        if (is_shortened_number(text))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "'%.*s' is ambiguous: it may be an ID that a spreadsheet rounded; export "
                        "it again as text or, if it is the key, " QUOTE_IT,
                        SLICE_ARGS(text));
    }
    if (!reader->has_warned && (is_guarded_number(text) || is_shortened_number(text))) {
        reader->has_warned = true;
        context_warn(reader->file->context,
                     "%s: line %zu: %.*s looks like a spreadsheet's work, but string keys are "
                     "taken as they are",
                     reader->file->name, cell->line, SLICE_ARGS(text));
    }
    *out = (Value){.bytes = text};
    return ICEPIN_OK;
}

static icepin_status read_cell(TextReader *reader, size_t part, const Cell *cell, Value *out,
                               icepin_error *error) {
    CellParser *parser = &reader->parsers[part];
    const Layout *layout = &reader->layout;
    Slice text;
    if (cell_is_blank(cell)) {
        bool is_empty = cell->is_quoted && type_is_variable(parser->type);
        *out = is_empty ? (Value){.bytes = cell->text} : NULL_VALUE;
        return ICEPIN_OK;
    }
    TRY(cell_unquote(cell, &reader->unquoted, &text, error));
    if (parser->type.kind == TYPE_STRING)
        return read_string(reader, cell, text, out, error);
    while (!layout->records.separator && text.size > 0 && is_separator(text.data[text.size - 1]))
        text.size--;
    parser->commas_are_decimal = cell->is_quoted || layout->has_header || layout->records.separator;
    return cell_parse(parser, text, cell->line, &reader->scratch, out, error);
}

/* A row of blank cells is no key, unless it is just the key's parts, each the empty string. */
static bool is_empty_row(const TextReader *reader, const Record *record) {
    const KeyFile *file = reader->file;
    if (!reader->layout.records.separator && key_field(file, 0)->type.kind != TYPE_STRING) {
        size_t size = 0;
        while (size < record->text.size && is_separator(record->text.data[size]))
            size++;
        if (size == record->text.size)
            return true;
    }
    if (record->width > 0)
        return false;
    for (size_t i = 0; i < record->count; i++)
        if (record->count != file->key.count || !record->cells[i].is_quoted ||
            !type_is_variable(key_field(file, i)->type))
            return true;
    return false;
}

/* Writers leave out empty cells at the end, so a row may be short. But a lone string may as well
 * be a footer, or a row with another separator. */
static icepin_status check_shape(const TextReader *reader, const Record *record,
                                 icepin_error *error) {
    const Layout *layout = &reader->layout;
    const KeyFile *file = reader->file;
    bool fits = record->width <= layout->width;
    for (size_t i = 0; i < file->key.count; i++)
        fits = fits && layout->places[i] < record->count;
    if (record->count == 1 && layout->width > 1 && key_field(file, 0)->type.kind == TYPE_STRING)
        fits = false;
    if (fits)
        return ICEPIN_OK;
    size_t count = record->width > layout->width ? record->width : record->count;
    return FAIL_AT(error, record->line, "'%.*s' has %zu %s, but the %s has %zu; %s",
                   SLICE_ARGS(record->text), count, count == 1 ? "column" : "columns",
                   layout->has_header ? "header" : "key", layout->width,
                   layout->has_header
                       ? "give each row all columns, and quote values that hold the separator"
                       : "add a header that names each column, or " ASK_FOR_KEY
                         ", and write numbers without commas");
}

static icepin_status read_row(TextReader *reader, const Record *record, icepin_error *error) {
    KeyFile *file = reader->file;
    if (record->fault)
        return FAIL_AT(
            error, record->line,
            "'%.*s' has %s; put the whole value in double quotes, and double those in it",
            SLICE_ARGS(record->text),
            record->fault == QUOTE_NOT_CLOSED ? "a quote that is never closed"
                                              : "text after a closing quote");
    if (is_empty_row(reader, record))
        return ICEPIN_OK;
    TRY(check_shape(reader, record, error));
    arena_reset(&reader->scratch);
    for (size_t i = 0; i < file->key.count; i++) {
        const Cell *cell = &record->cells[reader->layout.places[i]];
        Value value = NULL_VALUE;
        icepin_status status = read_cell(reader, i, cell, &value, error);
        if (status == ICEPIN_INVALID_ARGUMENT && !reader->layout.has_header &&
            file->batch.length + file->arrays.size == 0)
            error_set(error, status, "%s. If it is a title or a header, put '%s' in the header",
                      error->message, key_field(file, i)->name);
        TRY(cell_blame(status, "line", cell->line, key_field(file, i), error));
        TRY(vector_append_value(&file->batch.children[i], value, 1, error));
    }
    return key_file_commit(file, 1, error);
}

static icepin_status read_text(TextReader *reader, Slice content, icepin_error *error) {
    KeyFile *file = reader->file;
    Slice text;
    TRY(encoding_to_utf8(file, content, &reader->converted, &text, error));
    TRY(layout_find(file, text, &reader->cells, &reader->layout, error));
    Records records = reader->layout.records;
    TRY(ARENA_NEW(&file->arena, reader->parsers, file->key.count, error));
    for (size_t i = 0; i < file->key.count; i++)
        reader->parsers[i] =
            (CellParser){key_field(file, i)->type, .points_may_group = records.separator == ';'};
    while (records.rest.size > 0) {
        Record record;
        TRY(records_take(&records, &reader->cells, &record, error));
        TRY(read_row(reader, &record, error));
    }
    for (size_t i = 0; i < file->key.count; i++) {
        size_t line;
        icepin_status status = cell_parser_finish(&reader->parsers[i], &line, error);
        TRY(cell_blame(status, "line", line, key_field(file, i), error));
    }
    return ICEPIN_OK;
}

icepin_status text_keys_read(KeyFile *file, Slice content, icepin_error *error) {
    const Allocator *allocator = file->arena.allocator;
    TextReader reader = {file, .converted.allocator = allocator, .cells.allocator = allocator,
                         .unquoted.allocator = allocator, .scratch.allocator = allocator};
    icepin_status status = read_text(&reader, content, error);
    buffer_free(&reader.converted);
    buffer_free(&reader.cells);
    buffer_free(&reader.unquoted);
    arena_free(&reader.scratch);
    return status;
}
