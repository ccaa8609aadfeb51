/* Turns stored values into those of their column's type. */
#ifndef ICEPIN_PARQUET_CONVERT_H
#define ICEPIN_PARQUET_CONVERT_H

#include "parquet/schema.h"

/* For a column with a conversion. False if the value does not fit the type. */
bool convert_one(const ParquetColumn *column, Slice stored, uint8_t *out);

/* The same for `count` values: side by side, or between `offsets` if they are byte arrays. */
bool convert_many(const ParquetColumn *column, const uint8_t *stored, const int32_t *offsets,
                  size_t count, uint8_t *out);

#endif
