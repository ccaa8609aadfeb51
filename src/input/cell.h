/* Reads the text of a cell as a value of a type other than string. It adds to column/parse.h what
 * spreadsheets and locales do to numbers and dates, and refuses what they may have changed. */
#ifndef ICEPIN_INPUT_CELL_H
#define ICEPIN_INPUT_CELL_H

#include "column/field.h"

/* What a column's values have shown of one decimal mark. Places are lines or rows, from 1. */
typedef struct MarkUse {
    size_t first;
    char example[48]; /* The value at `first`. */
    bool is_proven;   /* Some value has it where it cannot separate thousands. */
} MarkUse;

typedef struct CellParser {
    Type type;
    bool commas_are_decimal; /* Nothing else that a comma could mean in a cell is left. */
    bool points_may_group;   /* The file comes from where 1.234 may be a thousand and more. */
    MarkUse point;
    MarkUse comma;
} CellParser;

/* Blank text is null. Bytes point into `arena`. */
MUST_CHECK icepin_status cell_parse(CellParser *parser, Slice text, size_t place, Arena *arena,
                                    Value *out, icepin_error *error);

/* The same for a number of JSON, whose point is a decimal one. It never becomes a string, since it
 * may have lost leading zeros. */
MUST_CHECK icepin_status cell_parse_plain_number(Type type, Slice text, Arena *arena, Value *out,
                                                 icepin_error *error);

/* A decimal mark is read on trust until the column ends. This fails, and says at which `*place`,
 * if the values have not borne it out. */
MUST_CHECK icepin_status cell_parser_finish(const CellParser *parser, size_t *place,
                                            icepin_error *error);

/* Says, before the message, that it is about the line or row `place` of a column. */
MUST_CHECK icepin_status cell_blame(icepin_status status, const char *unit, size_t place,
                                    const Field *column, icepin_error *error);

#endif
