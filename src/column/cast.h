/* Lossless conversions between primitive types. */
#ifndef ICEPIN_COLUMN_CAST_H
#define ICEPIN_COLUMN_CAST_H

#include "column/stats.h"
#include "column/vector.h"

typedef enum Cast {
    CAST_IMPOSSIBLE,
    CAST_NONE,         /* The bytes stay as they are. */
    CAST_FROM_UNKNOWN, /* Nulls become nulls of any type. */
    CAST_WIDEN_INTEGER,
    CAST_INTEGER_TO_DOUBLE, /* From up to 32 bits. */
    CAST_WIDEN_REAL,
    CAST_RESCALE_DECIMAL,
    CAST_REFINE_TIME, /* To a finer unit. It fails on a value that overflows. */
    CAST_DATE_TO_TIMESTAMP,
    /* These are chosen only for the files of an Iceberg table. */
    CAST_COARSEN_TIME, /* Rounds down, as Iceberg's readers do. */
    CAST_FIXED_TO_BINARY,
    CAST_NARROW_INTEGER, /* It fails on a value that does not fit. */
    /* These are chosen only for plain files. Each also refines a timestamp's unit. */
    CAST_FROM_HYBRID,
    CAST_FROM_HYBRID_LOCAL /* It fails on a value before 1900. */
} Cast;

/* The conversion that loses nothing. */
Cast cast_between(Type from, Type to);

/* How to read a file's column of type `from` as a table's of type `to`. That covers Iceberg's
 * promotions, and writers that annotated the right bytes in another way or not at all. */
Cast cast_for_table(Type from, Type to);

static inline Cast cast_from_calendar(Calendar hybrid) {
    return hybrid == CALENDAR_HYBRID ? CAST_FROM_HYBRID : CAST_FROM_HYBRID_LOCAL;
}

/* For those two casts: from here on, a value of the hybrid calendar is also one of ours. */
int64_t cast_first_shared(Cast cast, Type type);

/* False if the value does not fit. Bytes stay where they are. */
bool cast_value(Cast cast, Type from, Type to, Value *value);

/* Every cast keeps the order of values, so it turns bounds into bounds. */
ColumnStats cast_stats(Cast cast, Type from, Type to, ColumnStats stats);

/* What a serialized partition calls it. The names never change. */
const char *cast_name(Cast cast);

/* Appends all of `source` to `target`. */
MUST_CHECK icepin_status cast_vector(Cast cast, const Vector *source, Vector *target,
                                     icepin_error *error);

#endif
