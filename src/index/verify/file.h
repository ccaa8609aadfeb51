/* Checks a Parquet file against itself. Readers skip by statistics, offset indexes and bloom
 * filters, and so they never notice when a writer got one of those wrong. */
#ifndef ICEPIN_INDEX_VERIFY_FILE_H
#define ICEPIN_INDEX_VERIFY_FILE_H

#include "column/stats.h"
#include "column/vector.h"
#include "storage/storage.h"

/* The rows that are read at a time. */
enum { VERIFY_BATCH_ROWS = 1024 };

/* Reads every page, and holds the values to all that the file says of them. */
MUST_CHECK icepin_status verify_file(Io io, const char *location, icepin_error *error);

/* Recorded statistics, and what the values have shown of them. Starts as {.stats = ...}. */
typedef struct StatsCheck {
    ColumnStats stats;
    int64_t null_count;
    int64_t nan_count;
    bool is_out_of_bounds;
} StatsCheck;

/* Shows the next values of a primitive column to each of the checks. */
void stats_checks_try(StatsCheck *checks, size_t count, const Vector *values);

/* Once it has seen all values. */
bool stats_check_holds(const StatsCheck *check);

#endif
