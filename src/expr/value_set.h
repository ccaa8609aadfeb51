/* A long IN list as a hash table over the bytes that vectors hold. Equal values have equal bytes,
 * since a list has no NaN and has both zeros or neither. */
#ifndef ICEPIN_EXPR_VALUE_SET_H
#define ICEPIN_EXPR_VALUE_SET_H

#include "column/vector.h"

/* With fewer values, comparing a row with each is faster. */
enum { VALUE_SET_FEWEST = 7 };

typedef struct ValueSet ValueSet;

MUST_CHECK icepin_status value_set_make(Type type, const Value *values, size_t count, Arena *arena,
                                        const ValueSet **out, icepin_error *error);

/* Of the rows whose bits are set in `rows`, with bit 0 for row `first`, those that are in the set.
 */
uint64_t value_set_find(const ValueSet *set, const Vector *vector, size_t first, uint64_t rows);

/* The bytes of one row of a primitive vector, as they are stored. */
static inline Slice stored_bytes(const Vector *vector, size_t width, size_t row) {
    return width ? (Slice){vector->values.data + row * width, width} : vector_slice(vector, row);
}

#endif
