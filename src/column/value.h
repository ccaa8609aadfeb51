/* One value of a primitive type. The type is kept elsewhere, and type_class names the member. */
#ifndef ICEPIN_COLUMN_VALUE_H
#define ICEPIN_COLUMN_VALUE_H

#include <math.h>

#include "base/memory.h"
#include "column/type.h"

typedef struct Value {
    union {
        int64_t integer;
        Int128 wide;
        double real; /* Narrower floats are widened, which is exact. */
        Slice bytes; /* On loan from wherever the value came from. */
    };
    bool is_null;
} Value;

#define NULL_VALUE ((Value){.is_null = true})

/* The order of an index: null first, -0.0 before 0.0, NaN last, bytes as unsigned. */
int value_compare(Type type, Value a, Value b);

/* Sorts in that order. */
void values_sort(Type type, Value *values, size_t count);

/* Makes the value last as long as `arena`. */
MUST_CHECK icepin_status value_keep(Type type, Value *value, Arena *arena, icepin_error *error);

/* Reads and writes the fixed-width layout that vectors have. */
Value value_load(Type type, const uint8_t *from);
void value_store(Type type, Value value, uint8_t *to);

/* Big-endian two's complement, of any length. False if it does not fit in 128 bits. */
bool decimal_from_bytes(Slice bytes, Int128 *out);

/* Fills all 16 bytes, and returns the fewest of them that hold the number. */
Slice decimal_to_bytes(Int128 unscaled, uint8_t bytes[16]);

double float16_to_double(uint16_t bits);

/* Rounds to the nearest. */
uint16_t float16_from_double(double real);

static inline bool value_is_nan(Type type, Value value) {
    return type_class(type) == CLASS_REAL && !value.is_null && isnan(value.real);
}

/* Makes -0.0 into 0.0, for where the two are one key. */
static inline Value value_join_zeros(Type type, Value value) {
    if (type_class(type) == CLASS_REAL && value.real == 0)
        value.real = 0;
    return value;
}

#endif
