/* The kernels under every comparison of numbers. An equality and each ordering is a closed range,
 * so one kernel serves each layout. */
#ifndef ICEPIN_EXPR_RANGE_H
#define ICEPIN_EXPR_RANGE_H

#include "base/cpu.h"
#include "column/value.h"

/* `low` is not above `high`, and the type holds both, except that a float16's may be any doubles.
 */
typedef struct ValueRange {
    Value low;
    Value high;
} ValueRange;

/* Sets the bit in `hits` of each of `count` values that lies in the range, and leaves the others.
 * `values` is laid out as in a vector of `type`, which is not of CLASS_BYTES. */
void range_find_portable(Type type, const uint8_t *values, size_t count, const ValueRange *range,
                         uint64_t *hits);

#if CPU_X86
void range_find_avx2(Type type, const uint8_t *values, size_t count, const ValueRange *range,
                     uint64_t *hits);
#endif

#endif
