/* src/column describes and holds values: types, schemas, vectors, and their text and Arrow forms.
 *
 * The types are Iceberg's, and those that only plain Parquet files have. */
#ifndef ICEPIN_COLUMN_TYPE_H
#define ICEPIN_COLUMN_TYPE_H

#include "base/bytes.h"

typedef enum TypeKind {
    TYPE_UNKNOWN, /* Always null. */
    TYPE_BOOLEAN,
    TYPE_INT8,
    TYPE_INT16,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_UINT8,
    TYPE_UINT16,
    TYPE_UINT32,
    TYPE_UINT64,
    TYPE_FLOAT16,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_DECIMAL,   /* 128 bits, whatever the precision. */
    TYPE_DATE,      /* 32 bits: days from 1970. */
    TYPE_TIME,      /* 64 bits: microseconds or nanoseconds from midnight. */
    TYPE_TIMESTAMP, /* 64 bits: units from 1970. */
    TYPE_STRING,
    TYPE_BINARY,
    TYPE_FIXED,
    TYPE_UUID,
    TYPE_STRUCT,
    TYPE_LIST, /* Its one child is the element. */
    TYPE_MAP   /* Its one child is a required struct of the key and the value, as in Arrow. */
} TypeKind;

typedef enum TimeUnit { UNIT_MILLIS, UNIT_MICROS, UNIT_NANOS } TimeUnit;

/* Types that come out as their stored bytes, but keep their name. */
typedef enum TypeAlias {
    ALIAS_NONE,
    ALIAS_GEOMETRY,  /* A binary. */
    ALIAS_GEOGRAPHY, /* A binary. */
    ALIAS_VARIANT    /* A struct of the binaries "metadata" and "value", which have no IDs. */
} TypeAlias;

/* How a file counts the days of its old dates and timestamps. Ours is the Gregorian way. */
typedef enum Calendar {
    CALENDAR_GREGORIAN,
    CALENDAR_HYBRID,      /* Julian before 15 October 1582. */
    CALENDAR_HYBRID_LOCAL /* The same in some time zone, whose offsets before 1900 we lack. */
} Calendar;

/* What does not apply to the kind is zero. */
typedef struct Type {
    TypeKind kind;
    TypeAlias alias;
    TimeUnit unit;
    bool utc;
    uint8_t precision;
    uint8_t scale;
    int32_t length; /* Of TYPE_FIXED. */
} Type;

enum { DECIMAL_MOST_DIGITS = 38, TYPE_NAME_SIZE = 32 };

/* Which member of a Value holds a type. */
typedef enum ValueClass {
    CLASS_NONE,    /* TYPE_UNKNOWN, and the nested types. */
    CLASS_INTEGER, /* Booleans, dates and times too. */
    CLASS_WIDE,    /* Unscaled decimals, and uint64. */
    CLASS_REAL,
    CLASS_BYTES
} ValueClass;

static inline ValueClass type_class(Type type) {
    switch (type.kind) {
    case TYPE_UNKNOWN:
    case TYPE_STRUCT:
    case TYPE_LIST:
    case TYPE_MAP:
        return CLASS_NONE;
    case TYPE_UINT64:
    case TYPE_DECIMAL:
        return CLASS_WIDE;
    case TYPE_FLOAT16:
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return CLASS_REAL;
    case TYPE_STRING:
    case TYPE_BINARY:
    case TYPE_FIXED:
    case TYPE_UUID:
        return CLASS_BYTES;
    default:
        return CLASS_INTEGER;
    }
}

/* The bytes of one value in a vector, or 0 if that is not fixed. */
static inline size_t type_width(Type type) {
    static const uint8_t widths[TYPE_MAP + 1] = {
        [TYPE_BOOLEAN] = 1,  [TYPE_INT8] = 1,    [TYPE_INT16] = 2,  [TYPE_INT32] = 4,
        [TYPE_INT64] = 8,    [TYPE_UINT8] = 1,   [TYPE_UINT16] = 2, [TYPE_UINT32] = 4,
        [TYPE_UINT64] = 8,   [TYPE_FLOAT16] = 2, [TYPE_FLOAT] = 4,  [TYPE_DOUBLE] = 8,
        [TYPE_DECIMAL] = 16, [TYPE_DATE] = 4,    [TYPE_TIME] = 8,   [TYPE_TIMESTAMP] = 8,
        [TYPE_UUID] = 16};
    return type.kind == TYPE_FIXED ? (size_t)type.length : widths[type.kind];
}

static inline bool type_is_integer(Type type) {
    return type.kind >= TYPE_INT8 && type.kind <= TYPE_UINT64;
}

/* A string or a binary. */
static inline bool type_is_variable(Type type) {
    return type.kind == TYPE_STRING || type.kind == TYPE_BINARY;
}

/* A list or a map. */
static inline bool type_is_repeated(Type type) {
    return type.kind == TYPE_LIST || type.kind == TYPE_MAP;
}

static inline bool type_is_nested(Type type) {
    return type.kind == TYPE_STRUCT || type_is_repeated(type);
}

static inline int64_t unit_per_second(TimeUnit unit) {
    return unit == UNIT_MILLIS ? 1000 : unit == UNIT_MICROS ? 1000000 : 1000000000;
}

static inline bool is_time_of_day(Type type, int64_t time) {
    return time >= 0 && time / unit_per_second(type.unit) < 24 * 60 * 60;
}

/* Children are not compared. */
bool type_equal(Type a, Type b);

/* The least and the greatest value of a type of CLASS_INTEGER or CLASS_WIDE. */
void type_range(Type type, Int128 *least, Int128 *greatest);

Int128 power_of_ten(unsigned exponent);

typedef struct TypeName {
    char text[TYPE_NAME_SIZE];
} TypeName;

/* Iceberg's spelling where it has one: "long", "decimal(9,2)", "timestamptz_ns", "list". */
TypeName type_name(Type type);

/* The reverse of type_name. The parameters of a geometry or a geography are passed over. */
bool type_parse(const char *name, Type *out);

static inline bool type_is_number(Type type) {
    return type_is_integer(type) || type.kind == TYPE_DECIMAL || type_class(type) == CLASS_REAL;
}

#endif
