/* Reading values from text, and from what a caller of the API passes. */
#ifndef ICEPIN_COLUMN_PARSE_H
#define ICEPIN_COLUMN_PARSE_H

#include "column/value.h"

/* Parses `text` as a value of a primitive type. Text that is no such value, or that the type cannot
 * hold exactly, is ICEPIN_INVALID_ARGUMENT. Bytes point into `text` or `arena`. */
MUST_CHECK icepin_status value_parse(Type type, Slice text, Arena *arena, Value *out,
                                     icepin_error *error);

/* Gives a caller's value the type of its column, by the same rules. */
MUST_CHECK icepin_status value_from_caller(Type type, const icepin_value *given, Arena *arena,
                                           Value *out, icepin_error *error);

#endif
