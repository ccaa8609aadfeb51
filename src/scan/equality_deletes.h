/* Applies the equality deletes of one task to batches of its rows.
 *
 * Each delete file is read into a cached set of normalized keys. A stream leaves thousands of files
 * that apply to one task, so neighbours in a series (delete_history.h) are merged into segments of
 * 8, 16, 32 and more files, which are cached too:
 *
 *   the series, oldest first   |-------- 32 --------|---- 16 ----|- 8 -|.|.|.|
 *   one task's files                         |-------------------------------|
 *   its sets                            |---- 16 ---|---- 16 ----|- 8 -|.|.|.|
 *
 * A segment starts at a multiple of its size, so that tasks share it and later commits leave it
 * valid. It numbers its keys from the newest file on. A task that needs only the newer files of its
 * oldest segment therefore ignores the keys from some number on. */
#ifndef ICEPIN_SCAN_EQUALITY_DELETES_H
#define ICEPIN_SCAN_EQUALITY_DELETES_H

#include "base/hash.h"
#include "scan/task.h"

/* It starts zeroed, serves one thread, and keeps its memory from task to task. */
typedef struct EqualityDeletes {
    struct EqualityGroup *groups; /* Of the delete files that name the same columns. */
    size_t group_count;
    Buffer key;
    /* They outlast the stop. The next task mostly needs the same sets, whatever room the cache has.
     */
    Buffer pins;
    /* Many sets cost a probe each for every row, so a long read first merges the first group's. */
    Interner merged;
    uint64_t merged_from; /* A hash of those sets. */
} EqualityDeletes;

static inline bool task_has_equality_deletes(const Task *task) {
    return task->deletes.lists[DELETES_PARTITION_EQUALITY].count +
               task->deletes.lists[DELETES_GLOBAL_EQUALITY].count >
           0;
}

/* Adds the columns that the deletes compare to `columns`, an array of Column, unless they are in
 * it. `row_count` is how many rows will be checked. `arena` lasts until the stop. */
MUST_CHECK icepin_status equality_deletes_start(EqualityDeletes *deletes, const ScanSpec *spec,
                                                const Task *task, uint64_t row_count,
                                                Buffer *columns, Arena *arena, icepin_error *error);

/* Clears the bits of deleted rows. `batch` holds those columns. */
MUST_CHECK icepin_status equality_deletes_apply(EqualityDeletes *deletes, const Vector *batch,
                                                uint8_t *alive, icepin_error *error);

void equality_deletes_stop(EqualityDeletes *deletes);
void equality_deletes_free(EqualityDeletes *deletes);

/* Pins the normalized keys of one delete file, whose columns are read as `columns`. */
MUST_CHECK icepin_status equality_deletes_pin(const ScanSpec *spec, const ContentFile *file,
                                              Columns columns, CacheEntry **pin,
                                              const Interner **out, icepin_error *error);

#endif
