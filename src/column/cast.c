#include "column/cast.h"

#include "column/calendar.h"

static bool holds_range_of(Type to, Type from) {
    Int128 from_least, from_greatest, to_least, to_greatest;
    type_range(from, &from_least, &from_greatest);
    type_range(to, &to_least, &to_greatest);
    return to_least <= from_least && to_greatest >= from_greatest;
}

static bool is_clock(Type type) {
    return type.kind == TYPE_TIME || type.kind == TYPE_TIMESTAMP;
}

Cast cast_between(Type from, Type to) {
    if (type_equal(from, to))
        return CAST_NONE;
    if (from.kind == TYPE_UNKNOWN)
        return CAST_FROM_UNKNOWN;
    if (type_is_integer(from) && type_is_integer(to) && holds_range_of(to, from))
        return CAST_WIDEN_INTEGER;
    if (type_is_integer(from) && type_width(from) <= 4 && to.kind == TYPE_DOUBLE)
        return CAST_INTEGER_TO_DOUBLE;
    if (type_class(from) == CLASS_REAL && type_class(to) == CLASS_REAL && from.kind < to.kind)
        return CAST_WIDEN_REAL;
    if (from.kind == TYPE_DECIMAL && to.kind == TYPE_DECIMAL && from.scale <= to.scale &&
        from.precision - from.scale <= to.precision - to.scale)
        return from.scale == to.scale ? CAST_NONE : CAST_RESCALE_DECIMAL;
    if (is_clock(from) && from.kind == to.kind && from.utc == to.utc && from.unit < to.unit)
        return CAST_REFINE_TIME;
    return CAST_IMPOSSIBLE;
}

Cast cast_for_table(Type from, Type to) {
    from.utc = to.utc; /* INT96 and older annotations do not say. */
    Cast cast = cast_between(from, to);
    if (cast != CAST_IMPOSSIBLE)
        return cast;
    if (from.kind == TYPE_DATE && to.kind == TYPE_TIMESTAMP)
        return CAST_DATE_TO_TIMESTAMP;
    if (is_clock(from) && from.kind == to.kind)
        return CAST_COARSEN_TIME;
    if (type_class(from) == CLASS_BYTES && type_class(to) == CLASS_BYTES) {
        if (type_width(from) == type_width(to))
            return CAST_NONE;
        return type_is_variable(to) ? CAST_FIXED_TO_BINARY : CAST_IMPOSSIBLE;
    }
    if (type_is_integer(from) && type_is_integer(to))
        return CAST_NARROW_INTEGER;
    bool bare = from.kind == TYPE_INT32 || from.kind == TYPE_INT64 || to.kind == TYPE_INT32 ||
                to.kind == TYPE_INT64;
    bool both_counts = type_class(from) == CLASS_INTEGER && type_class(to) == CLASS_INTEGER;
    return bare && both_counts && type_width(from) == type_width(to) ? CAST_NONE : CAST_IMPOSSIBLE;
}

static bool cast_integer(Type from, Type to, Value *value) {
    Int128 number = type_class(from) == CLASS_WIDE ? value->wide : value->integer, least, greatest;
    type_range(to, &least, &greatest);
    *value = type_class(to) == CLASS_WIDE ? (Value){.wide = number}
                                          : (Value){.integer = (int64_t)number};
    return number >= least && number <= greatest;
}

/* How many of a finer unit make one of a coarser. */
static int64_t units_in(TimeUnit coarse, TimeUnit fine) {
    return coarse == UNIT_MILLIS && fine == UNIT_NANOS ? 1000000 : 1000;
}

static int64_t units_per_day(Type type) {
    return type.kind == TYPE_DATE ? 1 : SECONDS_PER_DAY * unit_per_second(type.unit);
}

int64_t cast_first_shared(Cast cast, Type type) {
    return (cast == CAST_FROM_HYBRID ? FIRST_GREGORIAN_DAY : FIRST_DAY_OF_1900) *
           units_per_day(type);
}

static bool cast_from_hybrid(Cast cast, Type from, Type to, Value *value) {
    int64_t per_day = units_per_day(from), count = value->integer;
    if (count < cast_first_shared(cast, from)) {
        int64_t day = count / per_day - (count % per_day < 0),
                shift = (calendar_from_hybrid(day) - day) * per_day;
        if (cast == CAST_FROM_HYBRID_LOCAL || __builtin_add_overflow(count, shift, &value->integer))
            return false;
    }
    return from.unit == to.unit || cast_value(CAST_REFINE_TIME, from, to, value);
}

bool cast_value(Cast cast, Type from, Type to, Value *value) {
    if (value->is_null)
        return true;
    int64_t count = value->integer, factor;
    switch (cast) {
    case CAST_WIDEN_INTEGER:
    case CAST_NARROW_INTEGER:
        return cast_integer(from, to, value);
    case CAST_INTEGER_TO_DOUBLE:
        value->real = (double)count;
        return true;
    case CAST_RESCALE_DECIMAL:
        return !__builtin_mul_overflow(value->wide, power_of_ten((unsigned)(to.scale - from.scale)),
                                       &value->wide);
    case CAST_REFINE_TIME:
        return !__builtin_mul_overflow(count, units_in(from.unit, to.unit), &value->integer);
    case CAST_DATE_TO_TIMESTAMP:
        return !__builtin_mul_overflow(count, SECONDS_PER_DAY * unit_per_second(to.unit),
                                       &value->integer);
    case CAST_COARSEN_TIME:
        factor = units_in(to.unit, from.unit);
        value->integer = count / factor - (count % factor < 0);
        return true;
    case CAST_FROM_HYBRID:
    case CAST_FROM_HYBRID_LOCAL:
        return cast_from_hybrid(cast, from, to, value);
    default:
        return cast != CAST_IMPOSSIBLE;
    }
}

ColumnStats cast_stats(Cast cast, Type from, Type to, ColumnStats stats) {
    /* Two Julian days may become one, which mixes their hours. */
    bool is_mixed = cast == CAST_FROM_HYBRID && from.kind == TYPE_TIMESTAMP &&
                    (stats.lower.is_null || stats.lower.integer < cast_first_shared(cast, from));
    if (is_mixed || !cast_value(cast, from, to, &stats.lower) ||
        !cast_value(cast, from, to, &stats.upper))
        stats.lower = stats.upper = NULL_VALUE;
    return stats;
}

const char *cast_name(Cast cast) {
    static const char *const names[] = {
        [CAST_IMPOSSIBLE] = "impossible",
        [CAST_NONE] = "none",
        [CAST_FROM_UNKNOWN] = "from-unknown",
        [CAST_WIDEN_INTEGER] = "widen-integer",
        [CAST_INTEGER_TO_DOUBLE] = "integer-to-double",
        [CAST_WIDEN_REAL] = "widen-float",
        [CAST_RESCALE_DECIMAL] = "rescale-decimal",
        [CAST_REFINE_TIME] = "refine-time-unit",
        [CAST_DATE_TO_TIMESTAMP] = "date-to-timestamp",
        [CAST_COARSEN_TIME] = "coarsen-time-unit",
        [CAST_FIXED_TO_BINARY] = "fixed-to-binary",
        [CAST_NARROW_INTEGER] = "narrow-integer",
        [CAST_FROM_HYBRID] = "from-hybrid-calendar",
        [CAST_FROM_HYBRID_LOCAL] = "from-local-hybrid-calendar",
    };
    return names[cast];
}

/* Iceberg's two common promotions, in loops that the compiler turns into vector code. */
static icepin_status widen_to_8_bytes(const Vector *source, Vector *target, icepin_error *error) {
    size_t count = source->length;
    TRY(buffer_resize(&target->values, count * 8, error));
    if (source->field->type.kind == TYPE_FLOAT)
        for (size_t i = 0; i < count; i++)
            BUFFER_ITEMS(&target->values, double)[i] = BUFFER_ITEMS(&source->values, float)[i];
    else
        for (size_t i = 0; i < count; i++)
            BUFFER_ITEMS(&target->values, int64_t)[i] = BUFFER_ITEMS(&source->values, int32_t)[i];
    target->length = count;
    target->null_count = source->null_count;
    return source->null_count
               ? buffer_append(&target->validity, source->validity.data, bitmap_bytes(count), error)
               : ICEPIN_OK;
}

static bool is_all_shared(Cast cast, const Vector *source) {
    int64_t first = cast_first_shared(cast, source->field->type), least = 0;
    bool is_date = source->field->type.kind == TYPE_DATE;
    for (size_t i = 0; i < source->length; i++)
        least = MIN(least, is_date ? BUFFER_ITEMS(&source->values, int32_t)[i]
                                   : BUFFER_ITEMS(&source->values, int64_t)[i]);
    return least >= first;
}

static icepin_status refuse_cast(Cast cast, const Vector *source, size_t row, const Field *target,
                                 icepin_error *error) {
    Type from = source->field->type;
    if (cast == CAST_FROM_HYBRID_LOCAL &&
        vector_get(source, row).integer < cast_first_shared(cast, from))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "column '%s' has a timestamp before 1900 in the legacy calendar of Spark or "
                    "Hive, which depends on the writer's time zone; write the file again with "
                    "Spark's rebase modes set to CORRECTED",
                    target->name);
    return FAIL(error, ICEPIN_CORRUPT, "column '%s' has a value of type %s that does not fit in %s",
                target->name, type_name(from).text, type_name(target->type).text);
}

icepin_status cast_vector(Cast cast, const Vector *source, Vector *target, icepin_error *error) {
    Type from = source->field->type, to = target->field->type;
    if (cast == CAST_NONE ||
        (cast >= CAST_FROM_HYBRID && from.unit == to.unit && is_all_shared(cast, source)))
        return vector_append_range(target, source, 0, source->length, error);
    if (target->length == 0 && ((from.kind == TYPE_INT32 && to.kind == TYPE_INT64) ||
                                (from.kind == TYPE_FLOAT && to.kind == TYPE_DOUBLE)))
        return widen_to_8_bytes(source, target, error);
    for (size_t row = 0; row < source->length; row++) {
        Value value = vector_get(source, row);
        if (!cast_value(cast, from, to, &value))
            return refuse_cast(cast, source, row, target->field, error);
        TRY(vector_append_value(target, value, 1, error));
    }
    return ICEPIN_OK;
}
