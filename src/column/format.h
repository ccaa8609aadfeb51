/* Writing values as text. */
#ifndef ICEPIN_COLUMN_FORMAT_H
#define ICEPIN_COLUMN_FORMAT_H

#include "base/buffer.h"
#include "column/value.h"

/* Puts a primitive value that is not null as Iceberg's single-value JSON spells it, without quotes
 * or escapes. value_parse reads it back exactly. */
void value_format(Type type, Value value, Buffer *out);

#endif
