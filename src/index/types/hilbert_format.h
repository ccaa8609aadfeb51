/* How a part's properties spell the quantiles: for each key column, 2^bits - 1 values between
 * commas. */
#ifndef ICEPIN_INDEX_TYPES_HILBERT_FORMAT_H
#define ICEPIN_INDEX_TYPES_HILBERT_FORMAT_H

#include "column/type.h"

#define QUANTILES_PROPERTY "icepin.hilbert-quantiles.%d"
#define NULL_QUANTILE "null"

enum { MOST_CURVE_BITS = 12 };

/* Bytes may be cut short anywhere, so they are in hex. A float is spelled as its double, which a
 * promotion then leaves the same. */
static inline Type quantile_type(Type type) {
    if (type_class(type) == CLASS_BYTES)
        return (Type){TYPE_BINARY};
    return type_class(type) == CLASS_REAL ? (Type){TYPE_DOUBLE} : type;
}

#endif
