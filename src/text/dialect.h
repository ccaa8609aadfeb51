/* How one file holds its rows, and the walk from row to row that both passes over it share. */
#ifndef ICEPIN_TEXT_DIALECT_H
#define ICEPIN_TEXT_DIALECT_H

#include "text/records.h"
#include "text/rules.h"

typedef struct Dialect {
    bool is_json;
    bool is_spread; /* Its objects are the items of an array, or take several lines each. */
    const NameIndex *event_columns; /* The table's, if each object is an event of Debezium. */
    /* The rest is for CSV. */
    uint8_t separator; /* With 0, a line is one cell. */
    size_t width;
    const char **names; /* NULL without a header. One that is empty leaves its column nameless. */
    Slice header;
    size_t header_line;
    bool skips_headers; /* A line that equals the header is no row. The survey sets it last. */
    bool has_bare_names;
    bool is_like_ours; /* The header is as icepin writes one: in quotes, with commas and CRLF. */
    /* The header has spaces on that side of a name, so they are no part of any value. */
    bool pads_start;
    bool pads_end;
    bool pads_rows;
    Slice null_text;
    FrontEnd front_end;
} Dialect;

/* A walk over rows that start at that line. */
static inline TextRecords dialect_walk(const Dialect *dialect, Slice text, size_t line) {
    return (TextRecords){text, line, dialect->separator, .most_cells = dialect->width + 1};
}

/* Takes the next row, and passes over what is none. At the end, the record's line is 0. A row of
 * JSON has only its text. One of CSV has a cell for each column, unless the dialect pads rows. */
MUST_CHECK icepin_status dialect_take_row(const Dialect *dialect, TextRecords *records,
                                          Buffer *cells, TextRecord *out, icepin_error *error);

/* The size of the rows at the start of a text that no further text could make longer. */
size_t dialect_whole_size(const Dialect *dialect, Slice text);

/* The same for lines. */
size_t whole_lines_size(Slice text);

/* The text of a cell, without padding and with its doubled quotes. False if it stands for null. */
static inline bool dialect_cell_text(const Dialect *dialect, const TextCell *cell, Slice *out) {
    *out = cell->text;
    if (cell->is_quoted)
        return true;
    if (dialect->pads_start)
        *out = blanks_trim_start(*out);
    if (dialect->pads_end)
        *out = blanks_trim_end(*out);
    return out->size > 0 && !slice_equal(*out, dialect->null_text);
}

#endif
