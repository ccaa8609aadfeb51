/* What is known about a set of values without reading them: a file, a row group or a page. */
#ifndef ICEPIN_COLUMN_STATS_H
#define ICEPIN_COLUMN_STATS_H

#include "column/value.h"

enum { COUNT_UNKNOWN = -1 };

typedef struct ColumnStats {
    /* Bounds on the values that are neither null nor NaN, or null where there is none. They need
     * not be values that occur, and may have either zero for the other. */
    Value lower;
    Value upper;
    int64_t value_count; /* With the nulls and the NaNs. */
    int64_t null_count;
    int64_t nan_count;
    bool is_foreign; /* Another writer may have recorded them: see recorded_bounds.h. */
} ColumnStats;

#define UNKNOWN_STATS                                                                              \
    ((ColumnStats){NULL_VALUE, NULL_VALUE, COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN})

#define STATS_OF_NOTHING ((ColumnStats){NULL_VALUE, NULL_VALUE, 0, 0, 0})

/* Makes `all` describe the values of `more` too. */
void stats_unite(Type type, ColumnStats *all, ColumnStats more);

/* The statistics of one value, for `count` rows that all hold it. */
ColumnStats stats_repeated(ColumnStats one, int64_t count);

#endif
