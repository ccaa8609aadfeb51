/* What the values of one column have shown of its type. Evidence only ever adds up, in any order,
 * so threads gather it apart and the result does not depend on where a value stands. */
#ifndef ICEPIN_TEXT_EVIDENCE_H
#define ICEPIN_TEXT_EVIDENCE_H

#include "text/tokens.h"

enum {
    /* Each value that is not null has one of these forms. */
    FORM_BOOLEAN = 1 << 0,
    FORM_NUMBER = 1 << 1,
    FORM_NAMED_REAL = 1 << 2, /* NaN or an infinity, as text. */
    FORM_DATE = 1 << 3,
    FORM_TIME = 1 << 4,
    FORM_TIMESTAMP = 1 << 5,
    FORM_ZONED = 1 << 6,
    FORM_OBJECT = 1 << 7,
    FORM_ARRAY = 1 << 8,
    FORM_TEXT = 1 << 9, /* Also 007 and +1555, which any other type would change. */
    FORMS = (1 << 10) - 1,

    SEEN_BEYOND_LONG = 1 << 10,
    SEEN_BEYOND_DOUBLE = 1 << 11,
    SEEN_BEYOND_DECIMAL = 1 << 12,

    SEEN_DECIMAL_POINT = 1 << 13, /* A number that has no other reading. */
    SEEN_DECIMAL_COMMA = 1 << 14,
    SEEN_EITHER_POINT = 1 << 15, /* Such as 1.234. It counts as whole until the mark is settled. */
    SEEN_EITHER_COMMA = 1 << 16,
    SEEN_DAY_FIRST = 1 << 17,
    SEEN_MONTH_FIRST = 1 << 18,

    SEEN_UNQUOTED = 1 << 19,
    SEEN_NEEDED_QUOTES = 1 << 20, /* Around a number, for its comma. */
    SEEN_FORMULA = 1 << 21,       /* In quotes, and without the apostrophe that escapes it. */
    SEEN_UNQUOTED_NULL = 1 << 22,

    SEEN_SPACED_GROUPS = 1 << 23
};

typedef struct TypeEvidence {
    uint32_t seen;
    uint8_t whole_digits; /* The most that a number has before its mark, and after it. */
    uint8_t scale;
    int64_t comma_lead; /* How many more of its numbers have a decimal comma than have none. */
} TypeEvidence;

/* For a cell of CSV, whose text is empty if it stands for null. */
void evidence_add_cell(TypeEvidence *evidence, Slice text, bool is_quoted);

/* For any value of JSON. `text` is the token's. */
void evidence_add_json(TypeEvidence *evidence, JsonKind kind, Slice text);

void evidence_unite(TypeEvidence *evidence, TypeEvidence other);

#endif
