/* Finds the rows of a lookup's keys as a scan would. That serves the files which no index covers,
 * and those whose hits an equality delete may have removed. */
#ifndef ICEPIN_LOOKUP_KEY_SEARCH_H
#define ICEPIN_LOOKUP_KEY_SEARCH_H

#include "plan/planner.h"

typedef struct SearchLimits {
    uint64_t scan_bytes;
    uint64_t rows;
} SearchLimits;

typedef struct KeySearch {
    const ScanSpec *spec;
    const FilePlan *plan; /* A table's files have statistics for the key columns. */
    const bool *wanted;   /* The tasks to search. */
    const PreparedPlan *index;
    Columns key_columns;
    const Value *keys; /* Key after key, with a value for each column. */
    size_t key_count;
    SearchLimits limits;
} KeySearch;

/* Appends each live row to `rows` once for each key that it has, and that key's number, as a
 * uint32_t, to `key_numbers`. */
MUST_CHECK icepin_status key_search_run(const KeySearch *search, Vector *rows, Buffer *key_numbers,
                                        icepin_error *error);

#endif
