#include "text/evidence.h"

#include <float.h>

#include "column/calendar.h"
#include "column/formula.h"
#include "column/number.h"
#include "text/notation.h"
#include "text/records.h"

void evidence_unite(TypeEvidence *evidence, TypeEvidence other) {
    evidence->seen |= other.seen;
    evidence->whole_digits = MAX(evidence->whole_digits, other.whole_digits);
    evidence->scale = MAX(evidence->scale, other.scale);
    evidence->comma_lead += other.comma_lead;
}

static void add_size(TypeEvidence *evidence, int64_t whole_digits, int64_t scale) {
    evidence->whole_digits = (uint8_t)MIN(MAX(evidence->whole_digits, whole_digits), UINT8_MAX);
    evidence->scale = (uint8_t)MIN(MAX(evidence->scale, scale), UINT8_MAX);
}

/* Whether the double is printed as digits * 10^exponent again. */
static bool prints_as(double real, Int128 digits, int64_t exponent) {
    if (digits == 0 || !isfinite(real) || real == 0)
        return digits == 0;
    DecimalDigits shortest = real_shortest_digits(fabs(real), TYPE_DOUBLE);
    Int128 printed = shortest.digits;
    for (; shortest.exponent > exponent && printed < digits; shortest.exponent--)
        printed *= 10;
    return printed == digits && shortest.exponent == exponent;
}

static uint32_t add_short(TypeEvidence *evidence, ShortNumber number) {
    uint32_t seen = FORM_NUMBER;
    add_size(evidence, number.whole_count, number.scale);
    if (number.scale > 0 || number.digits - number.negative > INT64_MAX)
        seen |= SEEN_BEYOND_LONG;
    if (number.whole_count + number.scale > DBL_DIG && !(evidence->seen & SEEN_BEYOND_DOUBLE) &&
        (number.scale == 0 || !prints_as(real_of_digits(number.digits, number.scale, TYPE_DOUBLE),
                                         number.digits, -(int64_t)number.scale)))
        seen |= SEEN_BEYOND_DOUBLE;
    return seen;
}

/* `text` is in the plain form. A long integer never becomes a double, even one that holds it. */
static uint32_t add_plain(TypeEvidence *evidence, Slice text) {
    ShortNumber short_number;
    Number number;
    bool exact;
    if (short_number_read(text, '.', &short_number))
        return add_short(evidence, short_number);
    if (!number_read(text, &number))
        return FORM_NUMBER | SEEN_BEYOND_LONG | SEEN_BEYOND_DECIMAL; /* JSON's NaN and Infinity. */
    add_size(evidence, (int64_t)(number.whole.size + number.fraction.size) + number.exponent,
             -number.exponent);
    Int128 digits = number_floor(&(Number){false, number.whole, number.fraction}, 0, &exact);
    bool is_integer = text.size == number.negative + number.whole.size;
    bool fits = !is_integer && exact &&
                prints_as(number_to_real(&number, TYPE_DOUBLE), digits, number.exponent);
    return FORM_NUMBER | SEEN_BEYOND_LONG | (fits ? 0 : SEEN_BEYOND_DOUBLE);
}

/* Whether the way in which a number is written makes it a name: 007, 12E3 or 192.168.100.200. */
static bool is_code(Slice written, const Reading *reading) {
    Slice rest = reading_text(reading);
    text_take(&rest, '-');
    Slice whole = text_take_digits(&rest);
    if (written.data[0] == '+' || (whole.size > 1 && whole.data[0] == '0'))
        return true;
    if (text_take(&rest, '.'))
        return text_take_digits(&rest).size == 0;
    if (rest.size > 0)
        return is_digit(rest.data[1]);
    return reading->groups >= 3 && text_has(written, '.');
}

/* 0 if it is no number. */
static uint32_t add_marked(TypeEvidence *evidence, Slice text) {
    Reading point, comma;
    notation_read_number(text, '.', &point);
    notation_read_number(text, ',', &comma);
    const Reading *reading = point.size == 0 || comma.groups > point.groups ? &comma : &point;
    reading = reading->size > 0 ? reading : &point;
    if (reading->size == 0)
        return 0;
    uint32_t seen = is_code(text, reading) ? FORM_TEXT : add_plain(evidence, reading_text(reading));
    evidence->comma_lead += point.size == 0 ? 1 : -1;
    if (readings_differ(&point, &comma))
        seen |= reading == &comma ? SEEN_EITHER_POINT : SEEN_EITHER_COMMA;
    else if (point.size == 0 || comma.size == 0)
        seen |= point.size > 0 ? SEEN_DECIMAL_POINT : SEEN_DECIMAL_COMMA;
    return seen | (reading->is_spaced ? SEEN_SPACED_GROUPS : 0) |
           (text_has(text, ',') ? SEEN_NEEDED_QUOTES : 0);
}

/* Microseconds are the finest that every table can hold. A narrow division is far cheaper. */
static bool has_nanoseconds(Moment moment) {
    int64_t narrow = (int64_t)moment.nanos;
    return moment.finer || (narrow == moment.nanos ? narrow % 1000 : moment.nanos % 1000) != 0;
}

static uint32_t form_of_moment(Slice text, Moment moment) {
    if (has_nanoseconds(moment))
        return FORM_TEXT;
    return text.size <= strlen("2026-01-31") ? FORM_DATE
           : moment.zoned                    ? FORM_ZONED
                                             : FORM_TIMESTAMP;
}

/* 0 if it is no date. */
static uint32_t form_of_local_date(Slice text) {
    Reading by_day, by_month;
    Moment moment;
    notation_read_date(text, ICEPIN_DATE_ORDER_DMY, &by_day);
    notation_read_date(text, ICEPIN_DATE_ORDER_MDY, &by_month);
    Slice plain = reading_text(by_day.size > 0 ? &by_day : &by_month);
    if (calendar_read_timestamp(plain, &moment))
        return 0;
    return form_of_moment(plain, moment) | (by_month.size == 0 ? SEEN_DAY_FIRST : 0) |
           (by_day.size == 0 ? SEEN_MONTH_FIRST : 0);
}

/* 12:30 may as well be a score or a duration. */
static bool is_time(Slice text) {
    Moment moment;
    return text.size >= strlen("12:00:00") && text.data[2] == ':' && text.data[5] == ':' &&
           !calendar_read_time(text, &moment) && !moment.zoned && !has_nanoseconds(moment) &&
           moment.nanos < (int64_t)SECONDS_PER_DAY * NANOS_PER_SECOND;
}

static uint32_t form_of_word(Slice text) {
    if (text.size > strlen("-Infinity"))
        return FORM_TEXT;
    if (text_is_word(text, "TRUE") || text_is_word(text, "FALSE"))
        return FORM_BOOLEAN;
    bool is_named = text_is_word(text, "NAN");
    text_take(&text, '-');
    return is_named || text_is_word(text, "INF") || text_is_word(text, "INFINITY") ? FORM_NAMED_REAL
                                                                                   : FORM_TEXT;
}

/* Most text is neither a number nor a date, as its first letters show. */
static bool has_word_soon(Slice text) {
    for (size_t i = 0; i < MIN(text.size, strlen("1/2/2026")); i++)
        if (is_letter(text.data[i]) && (text.data[i] | 0x20) != 'e')
            return i > strlen("31. ") || !notation_month_of(slice_after(text, i));
    return false;
}

static uint32_t add_unusual(TypeEvidence *evidence, Slice written) {
    Slice text = notation_unwrap(written);
    if (text.size == 0)
        return blanks_trim(written).size == 0 ? 0 : FORM_TEXT;
    uint32_t seen = 0;
    if (is_time(text))
        seen = FORM_TIME;
    else if (!has_word_soon(text) && !(seen = add_marked(evidence, text)))
        seen = form_of_local_date(text);
    bool is_wrapped = text.size < written.size && text.size < blanks_trim(written).size;
    return (seen ? seen : form_of_word(text)) | (is_wrapped ? FORM_TEXT : 0);
}

static uint32_t add_text(TypeEvidence *evidence, Slice text) {
    uint8_t first = text.data[0];
    ShortNumber number;
    Moment moment;
    if (is_letter(first) && !may_start_blank(text.data[text.size - 1]) &&
        (text.size < strlen("May 1 2026") || evidence->seen & FORM_TEXT ||
         !notation_month_of(text)))
        return form_of_word(text);
    if (text.size >= strlen("2026-01-31") && text.data[4] == '-' && is_digit(first) &&
        !calendar_read_timestamp(text, &moment))
        return form_of_moment(text, moment);
    if (!short_number_read(text, '.', &number))
        return add_unusual(evidence, text);
    bool leads_zero = text.data[number.negative] == '0';
    evidence->comma_lead--;
    if (number.scale == 3 && number.whole_count <= 3 && !leads_zero) {
        add_size(evidence, number.whole_count + number.scale, 0);
        return FORM_NUMBER | SEEN_EITHER_POINT;
    }
    return (leads_zero && number.whole_count > 1 ? FORM_TEXT : add_short(evidence, number)) |
           (number.scale > 0 ? SEEN_DECIMAL_POINT : 0);
}

void evidence_add_cell(TypeEvidence *evidence, Slice text, bool is_quoted) {
    if (text.size == 0) {
        evidence->seen |= is_quoted ? 0 : SEEN_UNQUOTED_NULL;
        return;
    }
    uint32_t seen = add_text(evidence, text);
    if (!is_quoted)
        seen |= SEEN_UNQUOTED;
    else if (!is_letter(text.data[0]) && !is_digit(text.data[0]) && formula_needs_escape(text))
        seen |= text.data[0] == '\'' ? 0 : SEEN_FORMULA;
    evidence->seen |= seen;
}

/* JSON has its own numbers and booleans, so a string that looks like one is meant as text. */
void evidence_add_json(TypeEvidence *evidence, JsonKind kind, Slice text) {
    static const uint32_t forms[] = {
        [KIND_BOOLEAN] = FORM_BOOLEAN, [KIND_ARRAY] = FORM_ARRAY, [KIND_OBJECT] = FORM_OBJECT};
    uint32_t seen = forms[kind];
    if (kind == KIND_NUMBER)
        seen = add_plain(evidence, text);
    if (kind == KIND_STRING) {
        seen = text.size > 0 ? add_text(evidence, text) : 0;
        seen |= !(seen & FORMS) || seen & (FORM_NUMBER | FORM_BOOLEAN) ? FORM_TEXT : 0;
    }
    evidence->seen |= seen;
}
