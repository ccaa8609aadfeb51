/* Reads chosen rows and columns of a surveyed file. A row is found through its block. */
#ifndef ICEPIN_TEXT_READER_H
#define ICEPIN_TEXT_READER_H

#include "text/debezium.h"
#include "text/typing.h"
#include "text/values.h"

/* It starts zeroed, serves one thread, and keeps its memory from file to file. */
typedef struct TextRowReader {
    const TypedText *text;
    const Input *input;
    Arena arena;
    TextSlot row;
    size_t *cells;      /* For CSV, that of each column that is read. */
    size_t given_place; /* Of TEXT_GIVEN_COLUMN among those, or NAME_NONE. */
    TextSlot given;
    Unwrapper unwrapper;
    ValueWriter writer;

    const TextBlock *block; /* The one that `content` holds, or NULL. */
    Buffer content;
    TextRecords records;
    uint64_t next_row;
    Buffer parts; /* The cells or the tokens of a row. */
    Buffer unquoted;
} TextRowReader;

/* Opens the file, unless it is in the spool, and fails if it has changed since the survey. */
MUST_CHECK icepin_status text_file_open(Io io, const TextFile *file, Input *out,
                                        icepin_error *error);

/* `projection` is the text's schema without some fields. All three last while the reader is used.
 */
MUST_CHECK icepin_status text_reader_start(TextRowReader *reader, const TypedText *text,
                                           const Input *input, const Field *projection,
                                           icepin_error *error);

/* Appends rows to a batch of the projection. An error names the file, the line and the column. */
MUST_CHECK icepin_status text_reader_read(TextRowReader *reader, RowRange rows, Vector *batch,
                                          icepin_error *error);

void text_reader_free(TextRowReader *reader);

/* The line in which a row starts. It reads the row's block again. */
MUST_CHECK icepin_status text_line_of_row(Io io, const TypedText *text, uint64_t row, size_t *out,
                                          icepin_error *error);

#endif
