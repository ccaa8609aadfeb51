#include "column/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

bool number_read(Slice text, Number *out) {
    *out = (Number){.negative = text_take_sign(&text) < 0};
    out->whole = text_take_digits(&text);
    if (text_take(&text, '.'))
        out->fraction = text_take_digits(&text);
    if (text_take(&text, 'e') || text_take(&text, 'E')) {
        int sign = text_take_sign(&text);
        Slice digits = text_take_digits(&text);
        if (digits.size == 0)
            return false;
        for (size_t i = 0; i < digits.size && out->exponent < INT64_MAX / 100; i++)
            out->exponent = out->exponent * 10 + (digits.data[i] - '0');
        out->exponent *= sign < 0 ? -1 : 1;
    }
    out->exponent -= (int64_t)out->fraction.size;
    return text.size == 0 && out->whole.size + out->fraction.size > 0;
}

static size_t digit_count(const Number *number) {
    return number->whole.size + number->fraction.size;
}

static int digit_at(const Number *number, size_t index) {
    size_t split = number->whole.size;
    return (index < split ? number->whole.data[index] : number->fraction.data[index - split]) - '0';
}

/* The first digit from `index` on that is not zero, or the count of digits. */
static size_t skip_zeros(const Number *number, size_t index) {
    while (index < digit_count(number) && digit_at(number, index) == 0)
        index++;
    return index;
}

bool number_is_zero(const Number *number) {
    return skip_zeros(number, 0) == digit_count(number);
}

Int128 number_floor(const Number *number, int scale, bool *exact) {
    size_t count = digit_count(number), at = skip_zeros(number, 0);
    int64_t before_point = at == count ? 0 : (int64_t)(count - at) + number->exponent + scale;
    *exact = false;
    if (before_point > DECIMAL_MOST_DIGITS)
        return power_of_ten(DECIMAL_MOST_DIGITS) * (number->negative ? -1 : 1);
    Int128 size = 0;
    for (; before_point > 0; before_point--)
        size = size * 10 + (at < count ? digit_at(number, at++) : 0);
    *exact = skip_zeros(number, at) == count;
    return number->negative ? -size - !*exact : size;
}

double real_round(double real, TypeKind kind) {
    if (kind == TYPE_FLOAT16)
        return float16_to_double(float16_from_double(real));
    return kind == TYPE_FLOAT ? (float)real : real;
}

/* The C library rounds correctly, and is given no decimal point, which the locale would choose. */
double number_to_real(const Number *number, TypeKind kind) {
    enum { MOST_DIGITS = 800 }; /* No tie between two doubles has more. */
    char text[MOST_DIGITS + 32];
    size_t count = digit_count(number), at = skip_zeros(number, 0), size = 0;
    text[size++] = number->negative ? '-' : '+';
    for (; at < count && size <= MOST_DIGITS; at++)
        text[size++] = (char)('0' + digit_at(number, at));
    text[size++] = skip_zeros(number, at) < count ? '1' : '0';
    (void)snprintf(text + size, sizeof text - size, "e%" PRId64,
                   number->exponent + (int64_t)(count - at) - 1);
    return kind == TYPE_FLOAT ? strtof(text, NULL) : real_round(strtod(text, NULL), kind);
}

enum { MOST_FIVES = 27 }; /* In a power that fits in 63 bits. */

static uint64_t power_of_five(int exponent) {
    static const uint32_t small[] = {1,       5,        25,        125,       625,
                                     3125,    15625,    78125,     390625,    1953125,
                                     9765625, 48828125, 244140625, 1220703125};
    uint64_t half = small[exponent / 2];
    return half * half * (exponent % 2 ? 5 : 1);
}

/* One division of exact doubles rounds correctly. Otherwise the quotient is taken to 63 bits or
 * more, and made odd if it was not exact, so that the conversion rounds as the true one would. */
double real_of_digits(uint64_t digits, unsigned scale, TypeKind kind) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (digits == 0)
        return 0;
    if (kind == TYPE_DOUBLE && digits >> 53 == 0 && scale < COUNT_OF(tens))
        return (double)digits / tens[scale];
    uint64_t divisor = power_of_five((int)scale);
    int raised = __builtin_clzll(digits), lowered = __builtin_clzll(divisor);
    Uint128 dividend = (Uint128)(digits << raised) << 63;
    uint64_t quotient = (uint64_t)(dividend / (divisor << lowered));
    quotient |= (Uint128)quotient * (divisor << lowered) != dividend;
    return ldexp(kind == TYPE_FLOAT ? (float)quotient : (double)quotient,
                 lowered - raised - 63 - (int)scale);
}

/* Room for 2^64 times 5^324, the lowest limb first. */
typedef struct BigInteger {
    uint64_t limbs[16];
    size_t count;
} BigInteger;

static void big_multiply(BigInteger *big, uint64_t factor) {
    Uint128 carry = 0;
    for (size_t i = 0; i < big->count; i++, carry >>= 64) {
        carry += (Uint128)big->limbs[i] * factor;
        big->limbs[i] = (uint64_t)carry;
    }
    if (carry)
        big->limbs[big->count++] = (uint64_t)carry;
}

/* Returns whether there is a remainder. */
static bool big_divide(BigInteger *big, uint64_t divisor) {
    Uint128 rest = 0;
    for (size_t i = big->count; i-- > 0; rest %= divisor) {
        rest = rest << 64 | big->limbs[i];
        big->limbs[i] = (uint64_t)(rest / divisor);
    }
    big->count -= big->count > 1 && big->limbs[big->count - 1] == 0;
    return rest != 0;
}

static uint64_t scale_far(uint64_t integer, int twos, int fives) {
    BigInteger big = {{integer}, 1};
    bool inexact = false;
    for (int left = fives; left > 0; left -= MOST_FIVES)
        big_multiply(&big, power_of_five(MIN(left, MOST_FIVES)));
    for (int left = twos; left > 0; left -= 63)
        big_multiply(&big, UINT64_C(1) << MIN(left, 63));
    for (int left = -fives; left > 0; left -= MOST_FIVES)
        inexact |= big_divide(&big, power_of_five(MIN(left, MOST_FIVES)));
    for (int left = -twos; left > 0; left -= 63)
        inexact |= big_divide(&big, UINT64_C(1) << MIN(left, 63));
    return big.limbs[0] | inexact;
}

/* integer * 2^twos * 5^fives, rounded down and then made odd if it was not exact. That compares
 * with even numbers as the true product does. Doubles from 1e-11 to 1e16 take the short way. */
static inline uint64_t scale(uint64_t integer, int twos, int fives) {
    if (fives < 0 || fives > MOST_FIVES || twos > 0)
        return scale_far(integer, twos, fives);
    Uint128 product = (Uint128)integer * power_of_five(fives), whole = product >> -twos;
    return (uint64_t)whole | (whole << -twos != product);
}

typedef struct BinaryFloat {
    uint64_t significand;
    int exponent;
    bool lopsided; /* The value below is half as far as the one above. */
} BinaryFloat;

static BinaryFloat real_split(double real, TypeKind kind) {
    int fraction_bits = kind == TYPE_DOUBLE ? 52 : kind == TYPE_FLOAT ? 23 : 10;
    int least_exponent = kind == TYPE_DOUBLE ? -1074 : kind == TYPE_FLOAT ? -149 : -24;
    uint64_t bits = load_u64(&real), fraction = bits & ((UINT64_C(1) << 52) - 1);
    int biased = (int)(bits >> 52), unit = MAX(biased, 1) - 1075;
    int exponent = MAX(unit + 52 - fraction_bits, least_exponent);
    return (BinaryFloat){(fraction | (uint64_t)(biased > 0) << 52) >> (exponent - unit), exponent,
                         fraction == 0 && exponent > least_exponent};
}

/* Giulietti's Schubfach method, with exact products in place of its table. The power of ten is
 * chosen so that the numbers which read back as `real` span at least one unit and less than ten.
 * They then hold at most one multiple of ten, which if it exists is the shortest. */
DecimalDigits real_shortest_digits(double real, TypeKind kind) {
    BinaryFloat binary = real_split(real, kind);
    /* The constants are log10(2) and -log10(3/4), times 2^22. */
    int tens = (binary.exponent * 1262611 - (binary.lopsided ? 524031 : 0)) >> 22;
    int twos = binary.exponent - tens;
    /* These count quarters of a unit. An even significand wins ties, so its ends are included. */
    uint64_t quarters = 4 * binary.significand, odd = binary.significand % 2;
    uint64_t low = scale(quarters - 2 + binary.lopsided, twos, -tens) + odd;
    uint64_t high = scale(quarters + 2, twos, -tens) - odd;
    uint64_t middle = scale(quarters, twos, -tens);

    uint64_t below = middle / 4, round = high / 40 * 10;
    bool nearer_above = middle % 4 + below % 2 > 2;
    DecimalDigits out = {below + (4 * below < low || (nearer_above && 4 * below + 4 <= high)),
                         tens};
    if (4 * round >= low && below >= 10)
        out.digits = round;
    for (; out.digits % 10000 == 0; out.digits /= 10000)
        out.exponent += 4;
    for (; out.digits % 10 == 0; out.digits /= 10)
        out.exponent++;
    return out;
}
