/* Entries as they are sorted in memory, and as a run once they are.
 *
 * A key of one number is its entry's word. Any other key, and the included values, are in a record
 * that the entry points at. */
#ifndef ICEPIN_INDEX_BUILD_ENTRIES_H
#define ICEPIN_INDEX_BUILD_ENTRIES_H

#include "index/build/run.h"
#include "index/sort.h"
#include "index/type.h"

typedef struct Entries {
    SortItem *items;
    size_t count;
    size_t null_count; /* Without records, so many entries at the front have null keys. */
} Entries;

bool entries_have_records(const IndexShape *shape);

/* The run lasts while the entries stay as they are. */
Run entries_run(Entries *entries);

#endif
