/* Cuts UTF-8 text into records and cells by RFC 4180, with any separator and any line end. */
#ifndef ICEPIN_TEXT_RECORDS_H
#define ICEPIN_TEXT_RECORDS_H

#include "base/buffer.h"

/* FAIL, for a fault in a line of the file. */
#define FAIL_AT(error, line, format, ...)                                                          \
    FAIL(error, ICEPIN_INVALID_ARGUMENT, "line %zu: " format, line, __VA_ARGS__)

/* Unlike error_in, these name a file called "id" too, and a line though the message has another. */
MUST_CHECK icepin_status error_in_file(icepin_status status, const char *path, icepin_error *error);
MUST_CHECK icepin_status error_in_line(icepin_status status, size_t line, icepin_error *error);

/* The separators, with those first that are least likely to be part of a value. */
#define SEPARATORS "\t;|,"

/* A place in a text. A copy can read ahead. */
typedef struct TextRecords {
    Slice rest;
    size_t line;        /* The number of the line that `rest` starts, from 1. */
    uint8_t separator;  /* With 0, a record is one cell. */
    bool ignore_quotes; /* They are characters like any other. */
    size_t most_cells;  /* Of a record, or 0 for any number. Further ones are only counted. */
} TextRecords;

typedef struct TextCell {
    Slice text; /* Inside its quotes, where quotes are still doubled. */
    size_t line;
    bool is_quoted;
    bool has_doubled_quotes;
} TextCell;

typedef enum QuoteFault { QUOTES_SOUND, QUOTE_NOT_CLOSED, QUOTE_CLOSED_EARLY } QuoteFault;

typedef struct TextRecord {
    const TextCell *cells;
    size_t count;
    size_t width; /* The count without the blank cells at the end. */
    Slice text;
    size_t line;
    QuoteFault fault; /* With one, the record is only its first line, and has no cells. */
} TextRecord;

/* The record is on loan until `cells` is used again. */
MUST_CHECK icepin_status records_take(TextRecords *records, Buffer *cells, TextRecord *out,
                                      icepin_error *error);

/* The next line, without its end, whatever quotes it has. */
Slice records_take_line(TextRecords *records);

/* Takes Excel's line "sep=;" if the text goes on with one, and adopts its separator. */
bool records_take_separator(TextRecords *records);

/* Fails for a record that has a fault. */
MUST_CHECK icepin_status record_refuse_quotes(const TextRecord *record, icepin_error *error);

/* The size of the records at the start of a text that no further text could make longer. */
size_t records_whole_size(Slice text, uint8_t separator);

size_t line_ends_in(Slice text);

/* Whether the text ends in "(3 rows)", as our aligned table and psql's do. */
bool is_printed_table(Slice text);

/* These drop spaces of any kind, such as the no-break space. */
Slice blanks_trim_start(Slice text);
Slice blanks_trim_end(Slice text);

static inline Slice blanks_trim(Slice text) {
    return blanks_trim_end(blanks_trim_start(text));
}

/* False for the first byte of nearly all text, which then needs no closer look. */
static inline bool may_start_blank(uint8_t byte) {
    return byte <= ' ' || byte >= 0x80;
}

static inline bool cell_is_blank(const TextCell *cell) {
    return cell->text.size == 0 || (!cell->is_quoted && may_start_blank(cell->text.data[0]) &&
                                    blanks_trim_start(cell->text).size == 0);
}

static inline bool text_has(Slice text, uint8_t byte) {
    return memchr(text.data, byte, text.size) != NULL;
}

static inline bool take_text(Slice *text, const char *start) {
    bool found = slice_starts_with(*text, slice_of(start));
    if (found)
        *text = slice_after(*text, strlen(start));
    return found;
}

static inline bool is_separator(uint8_t byte) {
    return byte != 0 && strchr(SEPARATORS, byte) != NULL;
}

/* The cell's text with single quotes for doubled ones. It may lie in `scratch`. */
MUST_CHECK icepin_status cell_unquote(const TextCell *cell, Buffer *scratch, Slice *out,
                                      icepin_error *error);

#endif
