/* Reads the text of a cell as a string key. Any text is a valid one, so the work is to notice text
 * that a spreadsheet or an escape may have made of another key. */
#ifndef ICEPIN_INPUT_STRING_CELL_H
#define ICEPIN_INPUT_STRING_CELL_H

#include "input/layout.h"

typedef struct StringReader {
    KeyFile *file;
    const TextLayout *layout;
    bool has_guessed_spelling; /* The guess is made known once. */
} StringReader;

/* `text` is the cell's, unquoted. `*out` points into it. */
MUST_CHECK icepin_status string_read(StringReader *reader, const TextCell *cell, Slice text,
                                     Value *out, icepin_error *error);

#endif
