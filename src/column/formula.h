/* A spreadsheet runs text that starts with = + - @, a tab or a carriage return. CSV for one has an
 * apostrophe before such text. Text that has apostrophes there already gets one more, so that
 * dropping the first always gives the value back. */
#ifndef ICEPIN_COLUMN_FORMULA_H
#define ICEPIN_COLUMN_FORMULA_H

#include "base/text.h"

/* The bytes of a file do not tell that it was escaped, so this extended attribute does. */
#define FORMULA_FILE_MARK "user.icepin.escaped-formulas"

static inline bool formula_needs_escape(Slice text) {
    while (text_take(&text, '\''))
        continue;
    return text.size > 0 && text.data[0] != '\0' && strchr("=+-@\t\r", text.data[0]);
}

/* Whether escaping could have made this text. */
static inline bool formula_is_escaped(Slice text) {
    return text_take(&text, '\'') && formula_needs_escape(text);
}

#endif
