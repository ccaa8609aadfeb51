/* Finds the keys of a lookup by reading the key columns of data files. That serves the files which
 * no index covers, and the hits that an index cannot vouch for by itself. */
#ifndef ICEPIN_QUERY_KEY_SEARCH_H
#define ICEPIN_QUERY_KEY_SEARCH_H

#include "query/hits.h"
#include "scan/plan.h"

typedef struct KeySearch {
    const ScanSpec *spec;
    const FilePlan *plan; /* A table's files have statistics for the key columns. */
    Columns key_columns;
    const Value *keys; /* Key after key, with a value for each column. */
    size_t key_count;
    const int32_t *coverage_rows; /* Tasks that are NOT_COVERED are searched whole, as all are if
                                     this is NULL. */
    Hits doubtful;                /* Sorted. Only these rows of the other tasks are. */
} KeySearch;

/* Appends a hit for each live row and each key that it has. */
MUST_CHECK icepin_status key_search_run(const KeySearch *search, Buffer *hits, icepin_error *error);

#endif
