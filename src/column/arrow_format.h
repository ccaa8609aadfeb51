/* How Arrow's C data interface spells types: format strings, and the keys of a field's metadata. */
#ifndef ICEPIN_COLUMN_ARROW_FORMAT_H
#define ICEPIN_COLUMN_ARROW_FORMAT_H

#include "base/error.h"
#include "column/type.h"

#define ARROW_KEY_FIELD_ID "PARQUET:field_id"
#define ARROW_KEY_EXTENSION "ARROW:extension:name"
#define ARROW_KEY_EXTENSION_METADATA "ARROW:extension:metadata"
#define ARROW_EXTENSION_UUID "arrow.uuid"
#define ARROW_KEY_GEOPARQUET "geo"
/* Our own. Unlike an extension type, they do not change what other libraries make of a column. */
#define ARROW_KEY_TYPE "ICEPIN:type"
#define ARROW_KEY_MEANING "ICEPIN:meaning"

/* How an array holds its values, and what the `size` of its ArrowForm then means. */
typedef enum ArrowStorage {
    ARROW_SAME, /* Values of fixed width, as a vector holds them. */
    ARROW_NULLS,
    ARROW_BITS,
    ARROW_NUMBERS,    /* Signed integers of `size` bytes, in another width or unit than ours. */
    ARROW_BYTES,      /* Offsets of `size` bytes. */
    ARROW_BYTE_VIEWS, /* 16 bytes that hold a short value, or say where a long one lies. */
    ARROW_STRUCT,
    ARROW_LIST,       /* Offsets of `size` bytes. */
    ARROW_LIST_VIEWS, /* Offsets and lengths of `size` bytes. */
    ARROW_FIXED_LIST, /* `size` elements in each. */
    ARROW_DICTIONARY  /* Indexes, which are of the form's type. */
} ArrowStorage;

typedef struct ArrowForm {
    Type type;
    ArrowStorage storage;
    size_t size;
    int32_t multiplier; /* These two turn ARROW_NUMBERS into our unit. */
    int32_t divisor;
} ArrowForm;

typedef struct ArrowFormat {
    char text[24];
} ArrowFormat;

/* The format whose layout is that of a vector, booleans aside. */
ArrowFormat arrow_format_of(Type type);

/* Of a string or a binary. */
static inline ArrowFormat arrow_view_format_of(Type type) {
    return type.kind == TYPE_STRING ? (ArrowFormat){"vu"} : (ArrowFormat){"vz"};
}

/* A format that no type of ours can hold is ICEPIN_UNSUPPORTED. */
MUST_CHECK icepin_status arrow_format_parse(const char *format, ArrowForm *out,
                                            icepin_error *error);

#endif
