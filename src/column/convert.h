/* Converts one value to another type, if that holds it exactly. cast.h has the conversions that
 * suit every value of a type. */
#ifndef ICEPIN_COLUMN_CONVERT_H
#define ICEPIN_COLUMN_CONVERT_H

#include "column/value.h"

/* Text is parsed. Bytes that the result needs come from `arena`. */
MUST_CHECK icepin_status value_convert(Type from, Type to, Arena *arena, Value *value,
                                       icepin_error *error);

#endif
