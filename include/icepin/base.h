/* Statuses, errors and values: what every other header uses. */
#ifndef ICEPIN_BASE_H
#define ICEPIN_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ICEPIN_VERSION "0.2.0"

#if defined(__GNUC__)
#define ICEPIN_API __attribute__((visibility("default")))
#define ICEPIN_MUST_CHECK __attribute__((warn_unused_result))
#else
#define ICEPIN_API
#define ICEPIN_MUST_CHECK
#endif

/* Initializes a struct with zeros, and sets its `struct_size`. */
#ifdef __cplusplus
#define ICEPIN_INIT(type)                                                                          \
    [] {                                                                                           \
        type made{};                                                                               \
        made.struct_size = sizeof made;                                                            \
        return made;                                                                               \
    }()
#else
#define ICEPIN_INIT(type)                                                                          \
    { .struct_size = sizeof(type) }
#endif

/* Later versions may add statuses: treat one that you do not know as a failure. */
typedef enum icepin_status {
    ICEPIN_OK = 0,
    ICEPIN_INVALID_ARGUMENT = 1, /* An unknown column, a value that does not fit, a bad filter. */
    ICEPIN_NOT_FOUND = 2,        /* A file, a folder or a snapshot. */
    ICEPIN_NO_SUCH_TABLE = 3,
    ICEPIN_NO_SUCH_INDEX = 4,
    ICEPIN_ALREADY_EXISTS = 5,
    ICEPIN_CONFLICT = 6,        /* Another writer committed first. */
    ICEPIN_OUTCOME_UNKNOWN = 7, /* A commit may or may not have happened. */
    ICEPIN_UNSUPPORTED = 8,     /* Valid input with a feature that the message names. */
    ICEPIN_CORRUPT = 9,         /* A file breaks its format, or is cut short. */
    ICEPIN_IO_ERROR = 10,
    ICEPIN_OUT_OF_MEMORY = 11,
    ICEPIN_CANCELLED = 12,
    ICEPIN_SCAN_LIMIT = 13, /* The query would exceed its max_scan_bytes or max_rows. */
    ICEPIN_NO_SUCH_NAMESPACE = 14,
    ICEPIN_NOT_EMPTY = 15,
    ICEPIN_ACCESS_DENIED = 16 /* A server refused access, or the path is not allowed. */
} icepin_status;

typedef struct icepin_error {
    icepin_status status;
    char message[2044]; /* For people: what failed, why, and what to do next. */
} icepin_error;

typedef struct icepin_property {
    const char *key;
    const char *value;
} icepin_property;

/* The setting of a catalog that tells where its tables' indexes are kept. */
#define ICEPIN_INDEX_ROOT_PROPERTY "icepin.index-root"

typedef enum icepin_value_kind {
    ICEPIN_VALUE_NULL = 0,
    ICEPIN_VALUE_BOOLEAN = 1,
    /* A number. For a date, time or timestamp column it is in the column's unit, as in Arrow. */
    ICEPIN_VALUE_INTEGER = 2,
    ICEPIN_VALUE_REAL = 3,
    /* Parsed as the column's type: "42", "14.20", "2026-01-31 12:00:00", a UUID, hex for binary. */
    ICEPIN_VALUE_TEXT = 4,
    /* The bytes of a string, binary, fixed or UUID value, as they are. */
    ICEPIN_VALUE_BYTES = 5
} icepin_value_kind;

/* A key or a literal. It takes the type of the column that it is compared with. It owns no
 * memory. */
typedef struct icepin_value {
    icepin_value_kind kind;
    union {
        bool boolean;
        int64_t integer;
        double real;
        struct {
            const char *data;
            size_t size;
        } bytes; /* Of TEXT and BYTES. */
    } as;
} icepin_value;

ICEPIN_API icepin_value icepin_integer(int64_t integer);

/* The value points into `text`. */
ICEPIN_API icepin_value icepin_text(const char *text);

/* The version of the library that is running, which may be newer than ICEPIN_VERSION. */
ICEPIN_API const char *icepin_version(void);

#ifdef __cplusplus
}
#endif

#endif
