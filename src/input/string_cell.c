#include "input/string_cell.h"

#include <stdio.h>

#include "column/formula.h"
#include "text/tokens.h"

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

static icepin_status doubt(Slice text, const char *why, const char *remedy, icepin_error *error) {
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "'%.*s' is ambiguous: %s %s", SLICE_ARGS(text), why,
                remedy);
}

/* Spaces are dropped only where the header shows that they are padding. */
static icepin_status drop_padding(const TextLayout *layout, Slice *text, icepin_error *error) {
    *text = layout->pads_start ? blanks_trim_start(*text) : *text;
    *text = layout->pads_end ? blanks_trim_end(*text) : *text;
    if (blanks_trim(*text).size == text->size)
        return ICEPIN_OK;
    return doubt(*text, "the spaces around it may be part of the key or not;",
                 "remove them, or put it in double quotes, under a header", error);
}

static icepin_status guess(StringReader *reader, const TextCell *cell, const char *what,
                           icepin_error *error) {
    char taken[128];
    (void)snprintf(taken, sizeof taken, "line %zu: taking the key as it stands, though %s",
                   cell->line, what);
    return key_file_guess(reader->file, taken, error);
}

static icepin_status check_spelling(StringReader *reader, const TextCell *cell, Slice text,
                                    icepin_error *error) {
    const char *take_exactly = key_advice(reader->file, ADVICE_KEYS_EXACT);
    bool is_shortened = is_shortened_number(text);
    if (!cell->is_quoted && !reader->layout->has_header && text.data[0] == '{' &&
        looks_like_json(text))
        return doubt(text,
                     "it is JSON, but the file does not start as JSON; remove the lines above it "
                     "or, if it is the key,",
                     take_exactly, error);
    if (!is_shortened && !is_guarded_number(text))
        return ICEPIN_OK;
    bool must_refuse = is_shortened && !cell->is_quoted;
    if (reader->has_guessed_spelling && !must_refuse)
        return ICEPIN_OK;
    reader->has_guessed_spelling = true;
    icepin_status status =
        doubt(text,
              is_shortened ? "it may be an ID that a spreadsheet rounded; export it again as text "
                             "or, if it is the key,"
                           : "its marks may be there only for a spreadsheet; remove them or, if "
                             "they are part of the key,",
              take_exactly, error);
    return must_refuse ? status
                       : guess(reader, cell, "it looks as if a spreadsheet had changed it", error);
}

icepin_status string_check_empty(StringReader *reader, const TextCell *cell, icepin_error *error) {
    if (reader->has_guessed_empty || reader->file->options->escapes != ICEPIN_KEY_ESCAPES_UNKNOWN)
        return ICEPIN_OK;
    reader->has_guessed_empty = true;
    error_set(
        error, ICEPIN_INVALID_ARGUMENT,
        "\"\" is ambiguous: it may stand for a missing value; remove its row or, if the key is "
        "the empty string, %s",
        key_advice(reader->file, ADVICE_KEYS_EXACT));
    return guess(reader, cell, "\"\" may stand for a missing value", error);
}

icepin_status string_read(StringReader *reader, const TextCell *cell, Slice text, Value *out,
                          icepin_error *error) {
    icepin_key_escapes escapes = reader->file->options->escapes;
    if (!cell->is_quoted)
        TRY(drop_padding(reader->layout, &text, error));
    if (formula_is_escaped(text) && escapes != ICEPIN_KEY_ESCAPES_NONE) {
        if (escapes == ICEPIN_KEY_ESCAPES_UNKNOWN)
            return doubt(text,
                         "its first apostrophe may be there only for a spreadsheet, as icepin "
                         "writes a .csv file;",
                         key_advice(reader->file, ADVICE_KEYS_ESCAPES), error);
        text = slice_after(text, 1);
    } else if (escapes == ICEPIN_KEY_ESCAPES_UNKNOWN ||
               (escapes == ICEPIN_KEY_ESCAPES_FORMULAS && !cell->is_quoted)) {
        TRY(check_spelling(reader, cell, text, error));
    }
    *out = (Value){.bytes = text};
    return ICEPIN_OK;
}
