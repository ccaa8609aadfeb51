/* Marks rows as deleted: by a deletion vector in version 3, and otherwise by a file of position
 * deletes. Either is for one data file and takes the place of its earlier ones, so that readers
 * need not meet more with each change. */
#ifndef ICEPIN_CHANGE_MARKS_H
#define ICEPIN_CHANGE_MARKS_H

#include "catalog/commit.h"
#include "iceberg/new_file.h"
#include "scan/task.h"

enum { MARK_COLUMN_COUNT = 2 };

typedef struct Mark {
    /* The owner's to set. */
    Task task; /* With the deletes that the mark is to hold too. */
    RowRanges rows;
    bool is_stale; /* Those two have changed since it was last written. */

    NewFile file; /* It has no path until it is written. */
    ColumnMetrics metrics[MARK_COLUMN_COUNT];
    size_t written; /* The place of that path. */
} Mark;

/* Whether the data file has no row left, and is to be removed rather than marked. */
static inline bool mark_empties(const Mark *mark) {
    return mark->file.path && mark->file.record_count == 0;
}

typedef struct MarkFile {
    const char *path;
    bool is_used;
} MarkFile;

/* A zeroed one may be closed. */
typedef struct Marks {
    const LoadedTable *table;
    const ScanSpec *spec; /* Of the search that chose the rows. */
    Arena *arena;
    Mark *items;
    size_t count;
    Buffer written; /* MarkFile, also those that have been replaced. */
} Marks;

MUST_CHECK icepin_status marks_init(Marks *marks, const LoadedTable *table, const ScanSpec *spec,
                                    size_t count, Arena *arena, icepin_error *error);

/* Writes those that are stale. */
MUST_CHECK icepin_status marks_write(Marks *marks, icepin_error *error);

/* Deletes the files that the commit's `outcome` leaves unused. */
void marks_close(Marks *marks, icepin_status outcome);

#endif
