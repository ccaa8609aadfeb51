/* Numbers in decimal notation, and their exact relation to integers and floats. */
#ifndef ICEPIN_COLUMN_NUMBER_H
#define ICEPIN_COLUMN_NUMBER_H

#include "column/value.h"

/* The digits of `whole` and then of `fraction`, as one integer, times ten to the `exponent`. */
typedef struct Number {
    bool negative;
    Slice whole;
    Slice fraction;
    int64_t exponent;
} Number;

/* False unless all of `text` is one number, such as -12, .5 or 1.2E+18. */
bool number_read(Slice text, Number *out);

bool number_is_zero(const Number *number);

/* The number times 10^scale, rounded down, and stopped at 10^38 either side of zero. */
Int128 number_floor(const Number *number, int scale, bool *exact);

/* The nearest value of TYPE_FLOAT16, TYPE_FLOAT or TYPE_DOUBLE, which may be infinite. */
double number_to_real(const Number *number, TypeKind kind);

/* The same for digits / 10^scale, and TYPE_FLOAT or TYPE_DOUBLE. `scale` is at most 27. */
double real_of_digits(uint64_t digits, unsigned scale, TypeKind kind);

double real_round(double real, TypeKind kind);

typedef struct DecimalDigits {
    uint64_t digits; /* They do not end in 0. */
    int exponent;    /* Of ten. */
} DecimalDigits;

/* The fewest digits that read back as `real`, which is a positive, finite value of `kind`. Of
 * several such, the nearest. */
DecimalDigits real_shortest_digits(double real, TypeKind kind);

#endif
