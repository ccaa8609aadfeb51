/* Page bounds that are too long to repeat for each page, as those of URLs are.
 *
 * A column index of a sealed file may have two more fields, for lower and for upper bounds. Each
 * bound in them is written as what it adds to the one before, so a prefix that all share is stored
 * once. Parquet's own lists then hold a few bytes of such a bound. docs/format.md has the form. */
#ifndef ICEPIN_PARQUET_LONG_BOUNDS_H
#define ICEPIN_PARQUET_LONG_BOUNDS_H

#include "parquet/thrift.h"
#include "parquet/thrift_writer.h"

enum { LONG_LOWER_BOUNDS_ID = 32765, LONG_UPPER_BOUNDS_ID = 32766 };

typedef struct LongBoundsWriter {
    Buffer list;
    Buffer last;
} LongBoundsWriter;

/* Pages must ascend. A list that is full leaves the bound out. */
MUST_CHECK icepin_status long_bounds_add(LongBoundsWriter *writer, size_t page, Slice bound,
                                         bool *is_added, icepin_error *error);

/* Puts the field, unless it would be empty. */
void long_bounds_put(const LongBoundsWriter *writer, ThriftWriter *index, int id);

/* A zeroed one has no bounds. */
typedef struct LongBoundsReader {
    Thrift list;
    uint8_t *last;
    size_t last_size;
} LongBoundsReader;

/* Takes the field's value from `index`. The reader uses as many bytes of `room` as that has. */
LongBoundsReader long_bounds_open(Thrift *index, ThriftType type, uint8_t *room);

/* To be called for each page in turn. Gives the page's bound, which lasts until the next call, or
 * else `usual`. */
Slice long_bounds_next(LongBoundsReader *reader, size_t page, Slice usual);

#endif
