/* What recorded bounds prove, given the mistakes that writers are known to make:
 *
 *   a time is cut        05:06:07.080758 is recorded as 05:06:07.080, so the upper bound is too low
 *   a string is cut      "pineapple" is recorded as "pine", and not rounded up to "pinf"
 *   the unit is another  a column of microseconds has its bounds in seconds
 *
 * No writer says that it did so. Any foreign bound that could be the result of such a mistake is
 * therefore read in a way that is right with it and without it. */
#ifndef ICEPIN_COLUMN_RECORDED_BOUNDS_H
#define ICEPIN_COLUMN_RECORDED_BOUNDS_H

#include "column/stats.h"

typedef struct Bounds {
    Value lower; /* Either is null if it is not known. */
    Value upper;
    bool upper_is_prefix; /* All strings that start with `upper` lie within too. */
    bool is_single_value; /* There is only one value within. */
} Bounds;

/* The values that are neither null nor NaN all lie within one of these. */
typedef struct BoundReadings {
    Bounds items[2];
    size_t count;
} BoundReadings;

/* Bounds that are NaN or out of order count as unknown. */
BoundReadings stats_read_bounds(Type type, const ColumnStats *stats);

/* Of values that are not null or NaN. The zeros are equal. */
static inline int bound_compare(Type type, Value a, Value b) {
    return type_class(type) == CLASS_REAL ? COMPARE(a.real, b.real) : value_compare(type, a, b);
}

/* Orders an upper bound that is known against a value. */
static inline int bounds_compare_upper(Type type, const Bounds *bounds, Value value) {
    return bounds->upper_is_prefix && slice_starts_with(value.bytes, bounds->upper.bytes)
               ? 1
               : bound_compare(type, bounds->upper, value);
}

/* Whether `recorded` allows for some of its values, of which `found` are the exact statistics. */
bool stats_allow(Type type, const ColumnStats *recorded, const ColumnStats *found);

#endif
