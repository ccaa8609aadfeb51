/* Narrows the tasks of a scan to the rows that an index finds for its filter. The filter and the
 * deletes still apply to those rows as to any others, so an index can only ever rule rows out. */
#ifndef ICEPIN_QUERY_NARROW_H
#define ICEPIN_QUERY_NARROW_H

#include "query/choose.h"

typedef struct Narrowing {
    const char *index; /* NULL if none was used. */
    size_t uncovered_count;
} Narrowing;

/* Drops the covered tasks in which the index finds nothing. The wish's columns are not used. */
MUST_CHECK icepin_status narrow_plan(const TableState *table, const ScanSpec *spec, IndexWish wish,
                                     Arena *arena, FilePlan *plan, Narrowing *out,
                                     icepin_error *error);

#endif
