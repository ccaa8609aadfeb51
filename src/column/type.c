#include "column/type.h"

#include <stdio.h>
#include <stdlib.h>

/* All types but those with parameters. */
static const struct {
    const char *name;
    Type type;
} named_types[] = {
    {"unknown", {.kind = TYPE_UNKNOWN}},
    {"boolean", {.kind = TYPE_BOOLEAN}},
    {"int8", {.kind = TYPE_INT8}},
    {"int16", {.kind = TYPE_INT16}},
    {"int", {.kind = TYPE_INT32}},
    {"long", {.kind = TYPE_INT64}},
    {"uint8", {.kind = TYPE_UINT8}},
    {"uint16", {.kind = TYPE_UINT16}},
    {"uint32", {.kind = TYPE_UINT32}},
    {"uint64", {.kind = TYPE_UINT64}},
    {"float16", {.kind = TYPE_FLOAT16}},
    {"float", {.kind = TYPE_FLOAT}},
    {"double", {.kind = TYPE_DOUBLE}},
    {"date", {.kind = TYPE_DATE}},
    {"time", {.kind = TYPE_TIME, .unit = UNIT_MICROS}},
    {"time_ns", {.kind = TYPE_TIME, .unit = UNIT_NANOS}},
    {"timestamp_ms", {.kind = TYPE_TIMESTAMP, .unit = UNIT_MILLIS}},
    {"timestamp", {.kind = TYPE_TIMESTAMP, .unit = UNIT_MICROS}},
    {"timestamp_ns", {.kind = TYPE_TIMESTAMP, .unit = UNIT_NANOS}},
    {"timestamptz_ms", {.kind = TYPE_TIMESTAMP, .unit = UNIT_MILLIS, .utc = true}},
    {"timestamptz", {.kind = TYPE_TIMESTAMP, .unit = UNIT_MICROS, .utc = true}},
    {"timestamptz_ns", {.kind = TYPE_TIMESTAMP, .unit = UNIT_NANOS, .utc = true}},
    {"string", {.kind = TYPE_STRING}},
    {"binary", {.kind = TYPE_BINARY}},
    {"uuid", {.kind = TYPE_UUID}},
    {"geometry", {.kind = TYPE_BINARY, .alias = ALIAS_GEOMETRY}},
    {"geography", {.kind = TYPE_BINARY, .alias = ALIAS_GEOGRAPHY}},
    {"variant", {.kind = TYPE_STRUCT, .alias = ALIAS_VARIANT}},
    {"struct", {.kind = TYPE_STRUCT}},
    {"list", {.kind = TYPE_LIST}},
    {"map", {.kind = TYPE_MAP}},
};

bool type_equal(Type a, Type b) {
    return a.kind == b.kind && a.alias == b.alias && a.unit == b.unit && a.utc == b.utc &&
           a.precision == b.precision && a.scale == b.scale && a.length == b.length;
}

Int128 power_of_ten(unsigned exponent) {
    Int128 power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

void type_range(Type type, Int128 *least, Int128 *greatest) {
    *least = 0;
    if (type.kind == TYPE_BOOLEAN) {
        *greatest = 1;
    } else if (type.kind == TYPE_DECIMAL) {
        *greatest = power_of_ten(type.precision) - 1;
        *least = -*greatest;
    } else if (type.kind >= TYPE_UINT8 && type.kind <= TYPE_UINT64) {
        *greatest = ((Int128)1 << (8 * type_width(type))) - 1;
    } else {
        *greatest = ((Int128)1 << (8 * type_width(type))) / 2 - 1;
        *least = -*greatest - 1;
    }
}

TypeName type_name(Type type) {
    TypeName name = {"?"};
    if (type.kind == TYPE_DECIMAL)
        (void)snprintf(name.text, sizeof name.text, "decimal(%d,%d)", type.precision, type.scale);
    if (type.kind == TYPE_FIXED)
        (void)snprintf(name.text, sizeof name.text, "fixed[%d]", type.length);
    for (size_t i = 0; i < COUNT_OF(named_types); i++)
        if (type_equal(type, named_types[i].type))
            (void)snprintf(name.text, sizeof name.text, "%s", named_types[i].name);
    return name;
}

/* Reads a number between two marks, with any spaces around them, and stops at the second mark. */
static bool parse_parameter(const char **text, char before, char after, long *out) {
    const char *start = *text + strspn(*text, " ");
    if (*start++ != before)
        return false;
    char *end;
    *out = strtol(start, &end, 10);
    *text = end + strspn(end, " ");
    return end != start && **text == after && *out >= 0 && *out <= INT32_MAX;
}

bool type_parse(const char *name, Type *out) {
    Slice word = {(const uint8_t *)name, strcspn(name, " ([")};
    const char *rest = name + word.size;
    long first, second;
    if (slice_equal(word, slice_of("decimal"))) {
        if (!parse_parameter(&rest, '(', ',', &first) || !parse_parameter(&rest, ',', ')', &second))
            return false;
        *out = (Type){.kind = TYPE_DECIMAL, .precision = (uint8_t)first, .scale = (uint8_t)second};
        return first >= 1 && first <= DECIMAL_MOST_DIGITS && second <= DECIMAL_MOST_DIGITS &&
               !rest[1];
    }
    if (slice_equal(word, slice_of("fixed"))) {
        if (!parse_parameter(&rest, '[', ']', &first))
            return false;
        *out = (Type){.kind = TYPE_FIXED, .length = (int32_t)first};
        return first >= 1 && !rest[1];
    }
    for (size_t i = 0; i < COUNT_OF(named_types); i++) {
        if (slice_equal(word, slice_of(named_types[i].name))) {
            *out = named_types[i].type;
            return !*rest || out->alias == ALIAS_GEOMETRY || out->alias == ALIAS_GEOGRAPHY;
        }
    }
    return false;
}
