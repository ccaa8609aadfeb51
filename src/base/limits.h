/* Limits on what is read, so that a few forged bytes cannot ask for vast memory or a deep stack.
 * A context takes them from its properties. docs/limits.md lists them. */
#ifndef ICEPIN_BASE_LIMITS_H
#define ICEPIN_BASE_LIMITS_H

#include "base/advice.h"

typedef enum Limit {
    LIMIT_FOOTER_BYTES,
    LIMIT_PAGE_BYTES,
    LIMIT_AVRO_BLOCK_BYTES,
    LIMIT_METADATA_BYTES,
    LIMIT_DELETE_BYTES,
    LIMIT_ROW_BYTES,
    LIMIT_LINE_BYTES,
    LIMIT_SPOOLED_BYTES,
    LIMIT_COLUMNS,
    LIMIT_NESTING,
    LIMIT_FILTER_DEPTH,
    LIMIT_COUNT
} Limit;

/* No setting goes above these, so arrays may be sized by them and walks may recurse. */
enum { NESTING_CEILING = 100, FILTER_DEPTH_CEILING = 500 };

typedef struct Limits {
    uint64_t most[LIMIT_COUNT];
    FrontEnd front_end; /* For telling how to raise one. */
} Limits;

extern const Limits default_limits, highest_limits;

/* Refuses a value that is out of range, and a key that starts with "icepin.max-" but is unknown. */
MUST_CHECK icepin_status limits_parse(Properties properties, FrontEnd front_end, Limits *out,
                                      icepin_error *error);

/* Fills `error` for a `value` that is over the limit. `lead` is the words before the value, such as
 * "the page has". */
__attribute__((cold)) void limit_explain(const Limits *limits, Limit limit, const char *lead,
                                         uint64_t value, icepin_error *error);

/* A filter is the caller's own; all else is input that may well be valid. */
static inline icepin_status limit_status(Limit limit) {
    return limit == LIMIT_FILTER_DEPTH ? ICEPIN_INVALID_ARGUMENT : ICEPIN_UNSUPPORTED;
}

static inline MUST_CHECK icepin_status limit_check(const Limits *limits, Limit limit,
                                                   const char *lead, uint64_t value,
                                                   icepin_error *error) {
    if (value <= limits->most[limit])
        return ICEPIN_OK;
    limit_explain(limits, limit, lead, value, error);
    return limit_status(limit);
}

/* A deleted row takes a word once it is decoded, however few bits it is stored in. */
MUST_CHECK icepin_status limit_check_deletes(const Limits *limits, uint64_t count,
                                             icepin_error *error);

#endif
