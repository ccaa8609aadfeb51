/* Numbers and dates as countries and spreadsheets write them. They are rewritten into the plain
 * forms of column/parse.h, and never parsed a second way. */
#ifndef ICEPIN_TEXT_NOTATION_H
#define ICEPIN_TEXT_NOTATION_H

#include "base/advice.h"
#include "base/buffer.h"
#include "base/text.h"
#include "icepin/text.h"

/* What is settled of one column. Where nothing is, a value must have just one reading. */
typedef struct Notation {
    uint8_t decimal_mark; /* '.', ',' or 0. */
    bool trusts_points;   /* Without a mark, 1.234 is still one and a bit. */
    icepin_date_order date_order;
} Notation;

/* Nearly every number of a file: an optional minus, digits, and perhaps a mark and more digits. */
typedef struct ShortNumber {
    uint64_t digits;
    unsigned whole_count;
    unsigned scale;
    bool negative;
} ShortNumber;

enum { SHORT_NUMBER_DIGITS = 19 };

/* Neighbouring digits are joined three times over, within one word. */
static inline bool eight_digits_read(const uint8_t *at, uint64_t *out) {
    const uint64_t ones = 0x0101010101010101;
    uint64_t word = load_u64(at) ^ ('0' * ones);
    if ((word | (word + 6 * ones)) & (0xF0 * ones))
        return false;
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    *out = (word * 10000 + (word >> 32)) & UINT32_MAX;
    return true;
}

static inline const uint8_t *add_digits(const uint8_t *at, const uint8_t *end, uint64_t *digits) {
    for (uint64_t eight; end - at >= 8 && eight_digits_read(at, &eight); at += 8)
        *digits = *digits * 100000000 + eight;
    for (; at < end && is_digit(*at); at++)
        *digits = *digits * 10 + (uint64_t)(*at - '0');
    return at;
}

/* `text` is not empty. With a `mark` of 0, only an integer is taken. */
static inline bool short_number_read(Slice text, uint8_t mark, ShortNumber *out) {
    const uint8_t *start = text.data + (*text.data == '-'), *end = text.data + text.size;
    uint64_t digits = 0;
    const uint8_t *at = add_digits(start, end, &digits), *fraction = at;
    size_t whole_count = (size_t)(at - start);
    if (end - at > 1 && *at == mark && mark)
        at = add_digits(fraction = at + 1, end, &digits);
    *out =
        (ShortNumber){digits, (unsigned)whole_count, (unsigned)(at - fraction), start > text.data};
    return at == end && whole_count > 0 && whole_count + out->scale <= SHORT_NUMBER_DIGITS;
}

/* Takes off blanks, and the ="..." or the apostrophe by which spreadsheets keep a value as typed.
 */
Slice notation_unwrap(Slice text);

/* One way to read a text, in the plain form. No number or time that a type holds is longer. */
typedef struct Reading {
    uint8_t text[120];
    size_t size;    /* 0 if the text cannot be read this way. */
    size_t groups;  /* Of thousands, after the first. */
    bool is_spaced; /* Plain spaces stand between them, as in a telephone number. */
} Reading;

static inline Slice reading_text(const Reading *reading) {
    return (Slice){reading->text, reading->size};
}

/* Whether both exist, and say different things. */
static inline bool readings_differ(const Reading *a, const Reading *b) {
    return a->size > 0 && b->size > 0 && !slice_equal(reading_text(a), reading_text(b));
}

/* The other of the two marks may stand between thousands, and so may spaces. */
void notation_read_number(Slice text, uint8_t decimal_mark, Reading *out);

/* From 1, the month whose English name has the same first three letters as the text, or 0. */
size_t notation_month_of(Slice text);

/* A time of day may follow. A date that starts with its year, or names its month, is the same in
 * both orders. */
void notation_read_date(Slice text, icepin_date_order order, Reading *out);

/* These point `*text` at its one reading in `room`, or leave it alone if it has none. */
MUST_CHECK icepin_status notation_settle_number(Notation notation, FrontEnd front_end, Slice *text,
                                                Reading *room, icepin_error *error);
MUST_CHECK icepin_status notation_settle_date(Notation notation, FrontEnd front_end, Slice *text,
                                              Reading *room, icepin_error *error);

#endif
