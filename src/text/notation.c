#include "text/notation.h"

#include "column/calendar.h"
#include "column/number.h"
#include "text/records.h"

/* A reading may be this much longer than its text. */
enum { MOST_GROWTH = 4 };

Slice notation_unwrap(Slice text) {
    text = blanks_trim(text);
    if (text.size >= 3 && slice_starts_with(text, slice_of("=\"")) &&
        text.data[text.size - 1] == '"')
        return (Slice){text.data + 2, text.size - 3};
    if (text.size > 1)
        text_take(&text, '\'');
    return text;
}

static bool start_reading(Slice text, Reading *out) {
    out->size = out->groups = 0;
    out->is_spaced = false;
    return text.size > 0 && text.size + MOST_GROWTH <= sizeof out->text;
}

static void put(Slice text, Reading *out) {
    memcpy(out->text + out->size, text.data, text.size);
    out->size += text.size;
}

/* False if what follows `lead` starts as groups of thousands, and is none. */
static bool take_groups(Slice *text, Slice lead, uint8_t decimal_mark, Reading *out) {
    const char *const separators[] = {decimal_mark == '.' ? "," : ".", "\u00A0", "\u202F", " "};
    for (size_t i = 0; i < COUNT_OF(separators) && text->size > 0 && out->groups == 0; i++) {
        for (; take_text(text, separators[i]); out->groups++) {
            Slice group = text_take_digits(text);
            if (group.size != 3 || lead.size < 1 || lead.size > 3 || lead.data[0] == '0')
                return false;
            put(group, out);
            out->is_spaced = *separators[i] == ' ';
        }
    }
    return true;
}

void notation_read_number(Slice text, uint8_t decimal_mark, Reading *out) {
    if (!start_reading(text, out))
        return;
    if (take_text(&text, "\u2212") || text_take_sign(&text) < 0)
        put(slice_of("-"), out);
    Slice lead = text_take_digits(&text);
    put(lead, out);
    bool is_sound = take_groups(&text, lead, decimal_mark, out);
    if (text_take(&text, decimal_mark)) {
        put(slice_of("."), out);
        put(text_take_digits(&text), out);
    }
    is_sound = is_sound && (text.size == 0 || ((text.data[0] | 0x20) == 'e' && out->groups == 0));
    put(text, out);
    if (!is_sound || !number_read(reading_text(out), &(Number){0}))
        out->size = 0;
}

static void put_padded(Slice digits, Reading *out) {
    put(slice_of(digits.size == 1 ? "0" : ""), out);
    put(digits, out);
}

/* Turns " 1:05 PM" into " 13:05". Any other text is put as it is. */
static void put_clock(Slice text, Reading *out) {
    Slice suffix = slice_after(text, text.size - MIN(text.size, 2)), rest = text;
    bool is_late = text_is_word(suffix, "PM");
    uint64_t hour = 0;
    if ((is_late || text_is_word(suffix, "AM")) && text_take(&rest, ' ')) {
        Slice digits = text_take_digits(&rest);
        add_digits(digits.data, digits.data + MIN(digits.size, 3), &hour);
    }
    if (hour < 1 || hour > 12) {
        put(text, out);
        return;
    }
    hour = hour % 12 + (is_late ? 12 : 0);
    put((Slice){(uint8_t[]){' ', (uint8_t)('0' + hour / 10), (uint8_t)('0' + hour % 10)}, 3}, out);
    put(blanks_trim_end((Slice){rest.data, rest.size - suffix.size}), out);
}

static const char *const month_names[] = {"JANUARY",   "FEBRUARY", "MARCH",    "APRIL",
                                          "MAY",       "JUNE",     "JULY",     "AUGUST",
                                          "SEPTEMBER", "OCTOBER",  "NOVEMBER", "DECEMBER"};

size_t notation_month_of(Slice text) {
    enum { LETTERS = 0xDFDFDF }; /* Three of them, in any case. */
    uint32_t start = text.size >= strlen("1 May") ? load_u32(text.data) & LETTERS : 0;
    for (size_t i = 0; i < COUNT_OF(month_names); i++)
        if (start == (load_u32(month_names[i]) & LETTERS))
            return i + 1;
    return 0;
}

/* Takes the English name of a month, or its first letters, and gives its digits. */
static bool take_month_name(Slice *text, Slice *out) {
    static const char numbers[] = "010203040506070809101112";
    size_t month = notation_month_of(*text);
    if (month == 0)
        return false;
    for (const char *letter = month_names[month - 1];
         *letter && (text_take(text, (uint8_t)*letter) || text_take(text, (uint8_t)*letter | 0x20));
         letter++)
        continue;
    *out = (Slice){(const uint8_t *)numbers + 2 * (month - 1), 2};
    return true;
}

typedef struct DateDigits {
    Slice year;
    Slice month;
    Slice day;
} DateDigits;

static void take_gap(Slice *text) {
    for (size_t i = 0; i < 2 && text->size > 0 && text->data[0] && strchr(" -.,", text->data[0]);
         i++)
        *text = slice_after(*text, 1);
}

/* As in 31 Jan 2026, 31-Jan-2026 or January 31, 2026. */
static bool take_named_date(Slice *rest, DateDigits *out) {
    Slice text = *rest;
    bool leads_month = take_month_name(&text, &out->month);
    if (leads_month)
        take_gap(&text);
    out->day = text_take_digits(&text);
    take_gap(&text);
    if (!leads_month && !take_month_name(&text, &out->month))
        return false;
    take_gap(&text);
    out->year = text_take_digits(&text);
    *rest = text;
    return true;
}

static bool take_numbered_date(Slice *text, icepin_date_order order, DateDigits *out) {
    Slice first = text_take_digits(text);
    uint8_t mark = text->size > 0 ? text->data[0] : 0;
    if ((mark != '/' && mark != '.' && mark != '-') || !text_take(text, mark))
        return false;
    Slice second = text_take_digits(text);
    if (!text_take(text, mark))
        return false;
    Slice third = text_take_digits(text);
    *out = first.size == 4                  ? (DateDigits){first, second, third}
           : order == ICEPIN_DATE_ORDER_DMY ? (DateDigits){third, second, first}
                                            : (DateDigits){third, first, second};
    /* 2026.1.5 is rather a version. */
    return first.size != 4 || mark != '.' || second.size + third.size == 4;
}

void notation_read_date(Slice text, icepin_date_order order, Reading *out) {
    DateDigits date;
    if (!start_reading(text, out) ||
        !(take_named_date(&text, &date) || take_numbered_date(&text, order, &date)) ||
        date.year.size != 4)
        return;
    put(date.year, out);
    put(slice_of("-"), out);
    put_padded(date.month, out);
    put(slice_of("-"), out);
    put_padded(date.day, out);
    put_clock(text, out);
    if (calendar_read_timestamp(reading_text(out), &(Moment){0}))
        out->size = 0;
}

/* Leaves the only reading, if there is one, in `room` and in `*text`. */
static void adopt(const Reading *other, Reading *room, Slice *text) {
    if (room->size == 0)
        *room = *other;
    *text = room->size > 0 ? reading_text(room) : *text;
}

icepin_status notation_settle_number(Notation notation, FrontEnd front_end, Slice *text,
                                     Reading *room, icepin_error *error) {
    Reading other = {0};
    notation_read_number(*text, notation.decimal_mark ? notation.decimal_mark : '.', room);
    if (!notation.decimal_mark && !(notation.trusts_points && room->size > 0 && room->groups == 0))
        notation_read_number(*text, ',', &other);
    if (readings_differ(room, &other))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "'%.*s' is ambiguous: its mark may separate thousands or decimals; set %s to "
                    "'.' or ','",
                    SLICE_ARGS(*text), advice(front_end, ADVICE_TEXT_DECIMAL_MARK));
    adopt(&other, room, text);
    return ICEPIN_OK;
}

icepin_status notation_settle_date(Notation notation, FrontEnd front_end, Slice *text,
                                   Reading *room, icepin_error *error) {
    Reading other = {0};
    notation_read_date(*text, notation.date_order ? notation.date_order : ICEPIN_DATE_ORDER_DMY,
                       room);
    if (!notation.date_order)
        notation_read_date(*text, ICEPIN_DATE_ORDER_MDY, &other);
    if (readings_differ(room, &other))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "'%.*s' is ambiguous: the day or the month may come first; set %s to dmy or "
                    "mdy",
                    SLICE_ARGS(*text), advice(front_end, ADVICE_TEXT_DATE_ORDER));
    adopt(&other, room, text);
    return ICEPIN_OK;
}
