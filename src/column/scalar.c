#include "column/scalar.h"

#include <math.h>

#include "column/calendar.h"
#include "column/number.h"

/* The put_ functions write at `at`, and return where they stopped. */

static char *put_text(char *at, const char *text) {
    return mempcpy(at, text, strlen(text));
}

static size_t digit_count(uint64_t number) {
    size_t count = 1;
    for (; number >= 10000; number /= 10000)
        count += 4;
    return count + (number >= 10) + (number >= 100) + (number >= 1000);
}

/* The last `count` digits, with zeros in front if there are fewer. */
static inline char *put_digits(char *at, uint64_t number, size_t count) {
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    size_t left = count;
    for (; left >= 2; left -= 2, number /= 100)
        memcpy(at + left - 2, pairs + 2 * (number % 100), 2);
    if (left)
        *at = (char)('0' + number % 10);
    return at + count;
}

static char *put_unsigned(char *at, uint64_t number, size_t fewest_digits) {
    size_t count = digit_count(number);
    return put_digits(at, number, MAX(count, fewest_digits));
}

/* Puts any minus sign, and returns the size of the number. */
static Uint128 put_sign(char **at, Int128 number) {
    **at = '-';
    *at += number < 0;
    return number < 0 ? -(Uint128)number : (Uint128)number;
}

/* Puts a point before the `count` characters that end at `end`. */
static char *insert_point(char *end, size_t count) {
    char *point = end - count;
    memmove(point + 1, point, count);
    *point = '.';
    return end + 1;
}

static char *put_decimal(char *at, Int128 unscaled, size_t scale) {
    const uint64_t nineteen_digits = UINT64_C(10000000000000000000);
    Uint128 size = put_sign(&at, unscaled);
    if (size <= UINT64_MAX) {
        at = put_unsigned(at, (uint64_t)size, scale + 1);
    } else {
        at = put_unsigned(at, (uint64_t)(size / nineteen_digits), MAX(scale, 19) - 18);
        at = put_digits(at, (uint64_t)(size % nineteen_digits), 19);
    }
    return scale ? insert_point(at, scale) : at;
}

/* Laid out as Python's repr does it: 0.0001, 12.0, 1e+16, 2.5e-07. */
static char *put_real(char *at, double real, TypeKind kind) {
    if (isnan(real))
        return put_text(at, "NaN");
    if (signbit(real))
        *at++ = '-';
    if (isinf(real) || real == 0)
        return put_text(at, real == 0 ? "0.0" : "Infinity");
    DecimalDigits shortest = real_shortest_digits(fabs(real), kind);
    size_t count = digit_count(shortest.digits);
    int leading = shortest.exponent + (int)count - 1;
    if (leading < -4 || leading >= 16) {
        at = put_decimal(at, shortest.digits, count - 1);
        at = put_text(at, leading < 0 ? "e-" : "e+");
        return put_unsigned(at, (uint64_t)(leading < 0 ? -leading : leading), 2);
    }
    if (shortest.exponent < 0)
        return put_decimal(at, shortest.digits, (size_t)-shortest.exponent);
    at = put_digits(at, shortest.digits, count);
    return put_text(put_digits(at, 0, (size_t)shortest.exponent), ".0");
}

static char *put_date(char *at, int64_t days) {
    CalendarDate date = calendar_date(days);
    if (date.year > 9999)
        *at++ = '+';
    uint64_t year = (uint64_t)put_sign(&at, date.year);
    at = put_unsigned(at, year, 4);
    at = put_digits(put_text(at, "-"), (uint64_t)date.month, 2);
    return put_digits(put_text(at, "-"), (uint64_t)date.day, 2);
}

/* A count that is not within a day is shown for what it is, with a sign or with more hours. */
static char *put_time(char *at, int64_t units, TimeUnit unit) {
    uint64_t size = (uint64_t)put_sign(&at, units), per_second = (uint64_t)unit_per_second(unit);
    uint64_t seconds = size / per_second, fraction = size % per_second;
    at = put_unsigned(at, seconds / 3600, 2);
    at = put_digits(put_text(at, ":"), seconds / 60 % 60, 2);
    at = put_digits(put_text(at, ":"), seconds % 60, 2);
    return put_digits(put_text(at, "."), unit == UNIT_MILLIS ? fraction * 1000 : fraction,
                      unit == UNIT_NANOS ? 9 : 6);
}

static char *put_timestamp(char *at, int64_t units, Type type) {
    int64_t per_day = SECONDS_PER_DAY * unit_per_second(type.unit), rest = units % per_day;
    at = put_date(at, units / per_day - (rest < 0));
    at = put_time(put_text(at, "T"), rest < 0 ? rest + per_day : rest, type.unit);
    return type.utc ? put_text(at, "+00:00") : at;
}

static char *put_scalar(char *at, Type type, Value value) {
    switch (type.kind) {
    case TYPE_BOOLEAN:
        return put_text(at, value.integer ? "true" : "false");
    case TYPE_FLOAT16:
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return put_real(at, value.real, type.kind);
    case TYPE_UINT64:
    case TYPE_DECIMAL:
        return put_decimal(at, value.wide, MIN(type.scale, DECIMAL_MOST_DIGITS));
    case TYPE_DATE:
        return put_date(at, value.integer);
    case TYPE_TIME:
        return put_time(at, value.integer, type.unit);
    case TYPE_TIMESTAMP:
        return put_timestamp(at, value.integer, type);
    default:
        return put_decimal(at, value.integer, 0);
    }
}

Slice scalar_format(Type type, Value value, char text[SCALAR_TEXT_SIZE]) {
    return (Slice){(const uint8_t *)text, (size_t)(put_scalar(text, type, value) - text)};
}
