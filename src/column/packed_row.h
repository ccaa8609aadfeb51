/* One row of any vectors as bytes, exactly, for keeping it beside a key while that is sorted. */
#ifndef ICEPIN_COLUMN_PACKED_ROW_H
#define ICEPIN_COLUMN_PACKED_ROW_H

#include "column/vector.h"

void packed_row_put(Buffer *bytes, const Vector *columns, size_t column_count, size_t row);

/* Appends the row at `*at` to vectors of the same types, and moves past it. */
MUST_CHECK icepin_status packed_row_take(const uint8_t **at, Vector *columns, size_t column_count,
                                         icepin_error *error);

#endif
