/* A run is entries in the order of the index, wherever they lie: sorted in memory (entries.h),
 * spilled (spill_run.h), or in the leaves of an index snapshot or a layer (leaf_run.h).
 *
 * A cursor shows a run's entries in place, a batch at a time, in column buffers that it reuses.
 * Whatever the run stores, they show in one layout: the columns of the order, the included ones,
 * and the row. Its file is a place among the table's files in the order of their paths, so that
 * rows compare as `file_path` and `position` do. */
#ifndef ICEPIN_INDEX_BUILD_RUN_H
#define ICEPIN_INDEX_BUILD_RUN_H

#include "index/file_numbers.h"

/* A batch is small enough for those of many cursors to stay in the processor's cache. */
enum { RUN_BATCH_ENTRIES = 4096, RUN_BATCH_BYTES = 128 << 10 };

typedef struct EntryLayout {
    icepin_context *context;
    const IndexShape *shape;
    Columns values; /* All but the row, which comes after them. */
    Field schema;
} EntryLayout;

MUST_CHECK icepin_status entry_layout_make(icepin_context *context, const IndexShape *shape,
                                           Arena *arena, EntryLayout *out, icepin_error *error);

static inline const uint64_t *entry_rows(const EntryLayout *layout, const Vector *columns) {
    return BUFFER_ITEMS(&columns[layout->values.count].values, uint64_t);
}

typedef struct RunCursor RunCursor;

typedef struct Run {
    /* Shows entries from the cursor's `next` on, but not beyond its `end`, and moves `next` past
     * them. It shows none only if all of them are dead. */
    icepin_status (*read)(RunCursor *cursor, icepin_error *error);
    void *source;
    uint64_t count;               /* With the dead ones. */
    const struct LeafRun *leaves; /* The source, if it is of that kind. */
} Run;

/* It starts zeroed, serves one thread, keeps its memory from run to run, and must not move. */
struct RunCursor {
    const Vector *columns; /* What is shown is their rows from `at` up to `limit`. */
    size_t at;
    size_t limit;
    size_t entry_bytes; /* About what one of them takes. */

    const EntryLayout *layout;
    const Run *run;
    uint64_t next;
    uint64_t end;
    bool shows_dead;

    /* For the run's own use. */
    size_t piece; /* The block or the leaf that is open, or SIZE_MAX. */
    uint64_t read_to;
    Vector batch;
    Buffer bytes;
    Arena arena;
    Source source;
    Cursor reader;
    FileNumbers files;
    const uint64_t *first_rows; /* Of those files, or NULL if some of their entries are dead. */
};

/* It is then before the run's first entry. The arguments last until it is reopened or freed. */
MUST_CHECK icepin_status run_cursor_open(RunCursor *cursor, const EntryLayout *layout,
                                         const Run *run, icepin_error *error);

/* For a run's `read`: shows all rows of a batch. */
void run_cursor_show(RunCursor *cursor, const Vector *batch);

/* For a run's `read`: how many entries to take next, by the size of the last. */
size_t run_cursor_step(const RunCursor *cursor);

/* These move the cursor anywhere, and count dead entries too. A key is a normalized one of the
 * order's columns, or the start of one. */

/* Replaces the content of `key` with that of one entry. */
MUST_CHECK icepin_status run_key_at(RunCursor *cursor, uint64_t entry, Buffer *key,
                                    icepin_error *error);

/* How many entries have a key below `key`. */
MUST_CHECK icepin_status run_rank(RunCursor *cursor, Slice key, Buffer *scratch, uint64_t *out,
                                  icepin_error *error);

void run_cursor_free(RunCursor *cursor);

#endif
