/* value_format for the types whose text is short, in memory that the caller has at hand. */
#ifndef ICEPIN_COLUMN_SCALAR_H
#define ICEPIN_COLUMN_SCALAR_H

#include "column/value.h"

enum { SCALAR_TEXT_SIZE = 48 };

/* Takes any primitive type but those of CLASS_BYTES. The result starts at `text`. */
Slice scalar_format(Type type, Value value, char text[SCALAR_TEXT_SIZE]);

#endif
