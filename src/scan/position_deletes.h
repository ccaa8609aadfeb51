/* The rows of a data file that position deletes or a deletion vector remove. A delete file that
 * serves several data files is read once, through the cache. */
#ifndef ICEPIN_SCAN_POSITION_DELETES_H
#define ICEPIN_SCAN_POSITION_DELETES_H

#include "scan/task.h"

extern const Field position_delete_schema;

typedef struct Positions {
    const uint64_t *items; /* Ascending. */
    size_t count;
} Positions;

/* The number of positions below `position`. */
size_t positions_before(Positions positions, uint64_t position);

/* Sorts them, drops the repeated ones, and returns how many are left. */
size_t positions_sort(uint64_t *positions, size_t count);

static inline bool positions_hold(Positions positions, uint64_t position) {
    size_t at = positions_before(positions, position);
    return at < positions.count && positions.items[at] == position;
}

bool positions_hold_all(Positions positions, RowRanges rows);

static inline bool task_has_position_deletes(const Task *task) {
    const DeleteList *lists = task->deletes.lists;
    return lists[DELETES_VECTOR].count + lists[DELETES_FILE_POSITIONS].count +
               lists[DELETES_PARTITION_POSITIONS].count >
           0;
}

/* `*out` lasts until the caller unpins `*pin`, which may be NULL. */
MUST_CHECK icepin_status position_deletes_pin(Io io, const Task *task, CacheEntry **pin,
                                              Positions *out, icepin_error *error);

#endif
