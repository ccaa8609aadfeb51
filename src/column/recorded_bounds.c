#include "column/recorded_bounds.h"

#include <math.h>

enum { UNIT_STEP = 1000, SECONDS_PER_YEAR = 365 * 24 * 60 * 60, MOST_YEARS = 292 };

/* The coarsest unit, up to a second, that a time may have been cut to. */
static int64_t cut_of(Type type, int64_t time) {
    int64_t cut = unit_per_second(type.unit);
    while (time % cut != 0)
        cut /= UNIT_STEP;
    return cut;
}

/* Cutting goes towards zero in some languages, which raises a lower bound before 1970. Neither sum
 * is known to fit. */
static Bounds allow_for_cut_times(Type type, Value lower, Value upper) {
    if (!lower.is_null && lower.integer <= 0 && type.kind == TYPE_TIMESTAMP)
        lower.is_null =
            __builtin_sub_overflow(lower.integer, cut_of(type, lower.integer) - 1, &lower.integer);
    if (!upper.is_null)
        upper.is_null =
            __builtin_add_overflow(upper.integer, cut_of(type, upper.integer) - 1, &upper.integer);
    return (Bounds){lower, upper,
                    .is_single_value =
                        !lower.is_null && !upper.is_null && lower.integer == upper.integer};
}

static Int128 magnitude(Int128 number) {
    return number < 0 ? -number : number;
}

/* Nearly all real timestamps lie from one year to 292 years away from 1970. That range spans less
 * than a factor of 1000, so a number is such a time in at most one unit. */
static bool is_likely_time(Type type, Int128 time) {
    Int128 year = (Int128)SECONDS_PER_YEAR * unit_per_second(type.unit);
    return magnitude(time) >= year && magnitude(time) < MOST_YEARS * year;
}

static bool find_other_unit(Type type, int64_t lower, int64_t upper, Bounds *out) {
    Int128 far = MAX(magnitude(lower), magnitude(upper)), near = MAX(lower, 0);
    int64_t per_second = unit_per_second(type.unit);
    for (int64_t factor = UNIT_STEP; factor <= per_second; factor *= UNIT_STEP) {
        if (is_likely_time(type, far * factor)) {
            *out = allow_for_cut_times(type, (Value){.integer = lower * factor},
                                       (Value){.integer = upper * factor});
            return true;
        }
    }
    for (int64_t factor = UNIT_STEP; factor <= unit_per_second(UNIT_NANOS) / per_second;
         factor *= UNIT_STEP) {
        if (is_likely_time(type, near / factor)) {
            *out = (Bounds){{.integer = lower / factor}, {.integer = upper / factor + 1}};
            return true;
        }
    }
    return false;
}

BoundReadings stats_read_bounds(Type type, const ColumnStats *stats) {
    Value lower = stats->lower, upper = stats->upper;
    bool has_both = !lower.is_null && !upper.is_null;
    int order = has_both ? bound_compare(type, lower, upper) : -1;
    /* A writer that let a NaN into one bound may have spoiled the other as well. */
    if (order > 0 || value_is_nan(type, lower) || value_is_nan(type, upper))
        return (BoundReadings){{{NULL_VALUE, NULL_VALUE}}, 1};
    BoundReadings readings = {{{lower, upper, .is_single_value = order == 0}}, 1};
    if (!stats->is_foreign)
        return readings;
    if (type_class(type) == CLASS_BYTES && !upper.is_null &&
        (type_is_variable(type) || upper.bytes.size < type_width(type)))
        readings.items[0] = (Bounds){lower, upper, .upper_is_prefix = true};
    if (type.kind == TYPE_TIME || type.kind == TYPE_TIMESTAMP)
        readings.items[0] = allow_for_cut_times(type, lower, upper);
    if (type.kind == TYPE_TIMESTAMP && has_both)
        readings.count += find_other_unit(type, lower.integer, upper.integer, &readings.items[1]);
    return readings;
}

static bool bounds_hold(Type type, const Bounds *bounds, const ColumnStats *found) {
    return (bounds->lower.is_null || bound_compare(type, bounds->lower, found->lower) <= 0) &&
           (bounds->upper.is_null || bounds_compare_upper(type, bounds, found->upper) >= 0);
}

bool stats_allow(Type type, const ColumnStats *recorded, const ColumnStats *found) {
    int64_t nulls = recorded->null_count,
            nans = type_class(type) == CLASS_REAL ? recorded->nan_count : 0;
    bool is_counted = recorded->value_count != COUNT_UNKNOWN;
    if ((found->null_count > 0 && (nulls == 0 || (is_counted && nans == recorded->value_count))) ||
        (found->nan_count > 0 && (nans == 0 || (is_counted && nulls == recorded->value_count))))
        return false;
    if (found->lower.is_null)
        return true;
    if (is_counted && recorded->value_count - MAX(nulls, 0) == MAX(nans, 0))
        return false;
    BoundReadings readings = stats_read_bounds(type, recorded);
    return bounds_hold(type, &readings.items[0], found) ||
           (readings.count > 1 && bounds_hold(type, &readings.items[1], found));
}
