#include "iceberg/bounds.h"

#include <math.h>

#include "column/cast.h"

/* The type that was promoted to `type`, if that leaves bounds of four bytes. */
static Type narrow_type(Type type) {
    switch (type.kind) {
    case TYPE_INT64:
        return (Type){.kind = TYPE_INT32};
    case TYPE_DOUBLE:
        return (Type){.kind = TYPE_FLOAT};
    case TYPE_TIMESTAMP:
        return type.utc ? type : (Type){.kind = TYPE_DATE};
    default:
        return type;
    }
}

static Value decode(Type type, Slice bytes) {
    Value value = {.bytes = bytes};
    if (!bytes.data)
        return NULL_VALUE;
    if (type_is_variable(type))
        return value;
    if (type.kind == TYPE_DECIMAL)
        return bytes.size > 0 && decimal_from_bytes(bytes, &value.wide) ? value : NULL_VALUE;
    if (type.kind == TYPE_BOOLEAN && bytes.size == 1)
        return (Value){.integer = bytes.data[0] != 0};
    if (bytes.size == type_width(type))
        return value_load(type, bytes.data);
    Type written = narrow_type(type);
    if (bytes.size != type_width(written))
        return NULL_VALUE;
    value = value_load(written, bytes.data);
    return cast_value(cast_for_table(written, type), written, type, &value) ? value : NULL_VALUE;
}

static bool is_sound(Type type, Value lower, Value upper) {
    bool has_both = !lower.is_null && !upper.is_null;
    if (type_class(type) != CLASS_REAL)
        return !has_both || value_compare(type, lower, upper) <= 0;
    /* A writer that let NaN into one bound cannot be trusted with the other. */
    if (has_both)
        return lower.real <= upper.real;
    return (lower.is_null || !isnan(lower.real)) && (upper.is_null || !isnan(upper.real));
}

void bounds_decode(Type type, Slice lower, Slice upper, ColumnStats *stats) {
    stats->lower = stats->upper = NULL_VALUE;
    stats->is_foreign = true;
    /* The bounds of a geometry are not values of it. Java orders UUIDs as two signed longs, and
     * merges in that order what Parquet ordered as unsigned, so theirs may hold in neither. */
    if (type.alias != ALIAS_NONE || type.kind == TYPE_UUID)
        return;
    Value low = decode(type, lower), high = decode(type, upper);
    if (is_sound(type, low, high)) {
        stats->lower = low;
        stats->upper = high;
    }
}

Slice bound_encode(Type type, Value value, uint8_t room[BOUND_ROOM]) {
    if (type_class(type) == CLASS_BYTES)
        return value.bytes;
    if (type.kind == TYPE_DECIMAL)
        return decimal_to_bytes(value.wide, room);
    value_store(type, value, room);
    return (Slice){room, type_width(type)};
}
