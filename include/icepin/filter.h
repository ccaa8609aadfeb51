/* A filter as a typed tree, for callers that would rather not write its text. The tree is plain
 * data that the caller owns. The library does not use it after the call returns.
 *
 * Nulls follow SQL's three-valued logic. NaN is neither less nor greater than any number, and 0.0
 * equals -0.0. */
#ifndef ICEPIN_FILTER_H
#define ICEPIN_FILTER_H

#include "icepin/base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum icepin_filter_op {
    /* Over `operands`. An AND of none is true, and an OR of none is false. */
    ICEPIN_FILTER_AND = 0,
    ICEPIN_FILTER_OR = 1,
    ICEPIN_FILTER_NOT = 2,
    /* Between `column` and one value. */
    ICEPIN_FILTER_EQUAL = 3,
    ICEPIN_FILTER_NOT_EQUAL = 4,
    ICEPIN_FILTER_LESS = 5,
    ICEPIN_FILTER_LESS_OR_EQUAL = 6,
    ICEPIN_FILTER_GREATER = 7,
    ICEPIN_FILTER_GREATER_OR_EQUAL = 8,
    /* The first value is a pattern. An optional second value is SQL's ESCAPE: one character, or
     * empty for none. The second value is required if the pattern has a backslash before %, _ or
     * another backslash. */
    ICEPIN_FILTER_LIKE = 9,
    /* Between `column` and any number of values. */
    ICEPIN_FILTER_IN = 10,
    /* Of `column` alone. */
    ICEPIN_FILTER_IS_NULL = 11,
    ICEPIN_FILTER_IS_NAN = 12,
    /* As LIKE, between lower() of the column and lower() of the pattern. */
    ICEPIN_FILTER_ILIKE = 13,
    /* Matches any number of keys, as a lookup does. It differs from IN in two ways. A list passes
     * if any of its elements is among the keys, as with array_contains(). Keys for "lower(...)" may
     * come in any letter case. */
    ICEPIN_FILTER_HAS_KEY = 14,
    /* As match(). The first value is a query of words. An optional second value is the language to
     * stem them in. */
    ICEPIN_FILTER_MATCH = 15
} icepin_filter_op;

typedef struct icepin_filter {
    icepin_filter_op op;
    /* "a.b" is a field of a struct, "attributes['user']" is a map's value, and "lower(email)" is
     * text in lower case. If a column has exactly such a name, that column is meant. */
    const char *column;
    const icepin_value *values;
    size_t value_count;
    const struct icepin_filter *operands;
    size_t operand_count;
} icepin_filter;

#ifdef __cplusplus
}
#endif

#endif
