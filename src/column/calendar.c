#include "column/calendar.h"

#include "base/cpu.h"
#include "base/text.h"

/* The arithmetic starts each year in March, so that a leap day comes last, and works within eras
 * of 400 years, which are all alike. */
enum { DAYS_PER_ERA = 146097, DAYS_FROM_MARCH_0_TO_1970 = 719468 };

static int days_before_year(int year_of_era) {
    return 365 * year_of_era + year_of_era / 4 - year_of_era / 100;
}

static int days_before_month(int months_from_march) {
    return (153 * months_from_march + 2) / 5;
}

CalendarDate calendar_date(int64_t days) {
    days += DAYS_FROM_MARCH_0_TO_1970;
    int64_t era = days / DAYS_PER_ERA - (days % DAYS_PER_ERA < 0);
    int day = (int)(days - era * DAYS_PER_ERA);
    int year = (day - day / 1460 + day / 36524 - day / (DAYS_PER_ERA - 1)) / 365;
    day -= days_before_year(year);
    int month = (5 * day + 2) / 153;
    return (CalendarDate){.year = era * 400 + year + (month >= 10),
                          .month = month < 10 ? month + 3 : month - 9,
                          .day = day - days_before_month(month) + 1};
}

static int64_t calendar_days(CalendarDate date) {
    int64_t year = date.year - (date.month <= 2);
    int64_t era = year / 400 - (year % 400 < 0);
    return era * DAYS_PER_ERA + days_before_year((int)(year - era * 400)) +
           days_before_month((date.month + 9) % 12) + date.day - 1 - DAYS_FROM_MARCH_0_TO_1970;
}

int64_t calendar_from_hybrid(int64_t days) {
    enum { DAYS_PER_CYCLE = 4 * 365 + 1, JULIAN_LEAD_IN_YEAR_0 = 2 };
    if (days >= FIRST_GREGORIAN_DAY)
        return days;
    days += DAYS_FROM_MARCH_0_TO_1970 + JULIAN_LEAD_IN_YEAR_0;
    int64_t cycle = days / DAYS_PER_CYCLE - (days % DAYS_PER_CYCLE < 0);
    int day = (int)(days - cycle * DAYS_PER_CYCLE), year = MIN(day / 365, 3);
    return calendar_days((CalendarDate){4 * cycle + year, 3, 1}) + day - 365 * year;
}

/* Takes at least `fewest` digits, and stops after `most`. */
ALWAYS_INLINE bool take_number(Slice *text, size_t fewest, size_t most, int *out) {
    size_t count = 0;
    int number = 0;
    for (; count < MIN(most, text->size) && is_digit(text->data[count]); count++)
        number = number * 10 + (text->data[count] - '0');
    *out = number;
    *text = slice_after(*text, count);
    return count >= fewest;
}

static bool take_date(Slice *text, CalendarDate *date) {
    int sign = text_take_sign(text), year;
    if (!take_number(text, 4, 9, &year))
        return false;
    date->year = sign < 0 ? -year : year;
    return text_take(text, '-') && take_number(text, 1, 2, &date->month) && text_take(text, '-') &&
           take_number(text, 1, 2, &date->day);
}

static int days_in_month(CalendarDate date) {
    static const uint8_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return lengths[date.month - 1] + (date.month == 2 && date.year % 4 == 0 &&
                                      (date.year % 100 != 0 || date.year % 400 == 0));
}

static bool take_fraction(Slice *text, Moment *moment) {
    Slice digits = text_take_digits(text);
    int nanos = 0;
    for (size_t i = 0; i < 9; i++)
        nanos = nanos * 10 + (i < digits.size ? digits.data[i] - '0' : 0);
    for (size_t i = 9; i < digits.size; i++)
        moment->finer |= digits.data[i] != '0';
    moment->nanos += nanos;
    return digits.size > 0;
}

static bool take_zone(Slice *text, Moment *moment) {
    *text = text_trim(*text);
    moment->zoned = text->size > 0;
    if (!moment->zoned || text_is_word(*text, "Z") || text_is_word(*text, "UTC"))
        return true;
    int sign = text_take_sign(text), seconds = 0;
    for (int unit = 3600, part; unit >= 1; unit /= 60) {
        if (sign == 0 || !take_number(text, 2, 2, &part) || part > (unit == 3600 ? 23 : 59))
            return false;
        seconds += part * unit;
        if (text->size == 0) {
            moment->nanos -= (int64_t)sign * seconds * NANOS_PER_SECOND;
            return true;
        }
        text_take(text, ':');
    }
    return false;
}

/* Adds a time of day and its zone to `moment`. */
static const char *read_clock(Slice text, const char *wrong_form, Moment *moment) {
    Moment clock = {0};
    int hour, minute, second = 0;
    if (!take_number(&text, 1, 2, &hour) || !text_take(&text, ':') ||
        !take_number(&text, 2, 2, &minute))
        return wrong_form;
    if (text_take(&text, ':') && (!take_number(&text, 2, 2, &second) ||
                                  (text_take(&text, '.') && !take_fraction(&text, &clock))))
        return wrong_form;
    clock.nanos += (int64_t)(hour * 3600 + minute * 60 + second) * NANOS_PER_SECOND;
    /* ISO 8601 calls the end of a day 24:00:00, and some databases store it. */
    if (minute > 59 || second > 59 || clock.nanos > (int64_t)SECONDS_PER_DAY * NANOS_PER_SECOND)
        return "there is no such time of day";
    if (!take_zone(&text, &clock))
        return "only a zone may follow the time, such as Z or +02:00";
    clock.nanos += moment->nanos;
    *moment = clock;
    return NULL;
}

const char *calendar_read_timestamp(Slice text, Moment *out) {
    const char *wrong_form = "write it like 2026-01-31 or 2026-01-31 12:00:00";
    CalendarDate date;
    if (!take_date(&text, &date))
        return wrong_form;
    if (date.month < 1 || date.month > 12 || date.day < 1 || date.day > days_in_month(date))
        return "there is no such day";
    *out = (Moment){.nanos = (Int128)(calendar_days(date) * SECONDS_PER_DAY) * NANOS_PER_SECOND};
    if (text.size == 0)
        return NULL;
    if (!text_take(&text, 'T') && !text_take(&text, 't') && !text_take(&text, ' '))
        return wrong_form;
    return read_clock(text, wrong_form, out);
}

const char *calendar_read_time(Slice text, Moment *out) {
    *out = (Moment){0};
    return read_clock(text, "write it like 12:00:00", out);
}
