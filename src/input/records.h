/* Cuts UTF-8 text into records and cells by RFC 4180, with any separator and any line end. */
#ifndef ICEPIN_INPUT_RECORDS_H
#define ICEPIN_INPUT_RECORDS_H

#include "base/buffer.h"

/* The separators, with those first that are least likely to be part of a value. */
#define SEPARATORS "\t;|,"

/* A place in a text. A copy can read ahead. */
typedef struct TextRecords {
    Slice rest;
    size_t line;        /* The number of the line that `rest` starts, from 1. */
    uint8_t separator;  /* With 0, a record is one cell. */
    bool ignore_quotes; /* They are characters like any other. */
} TextRecords;

typedef struct TextCell {
    Slice text; /* Inside its quotes, where quotes are still doubled. */
    size_t line;
    bool is_quoted;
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

size_t line_ends_in(Slice text);

/* These drop spaces of any kind, such as the no-break space. */
Slice blanks_trim_start(Slice text);
Slice blanks_trim_end(Slice text);

static inline Slice blanks_trim(Slice text) {
    return blanks_trim_end(blanks_trim_start(text));
}

static inline bool cell_is_blank(const TextCell *cell) {
    return (cell->is_quoted ? cell->text : blanks_trim_start(cell->text)).size == 0;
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
