/* The commit of a change to an index that exists. Each one also does the expiry that is due.
 *
 * It decides what to delete (index_garbage.h), swaps the pointer, and only then deletes. So whoever
 * may need one of those files started from older metadata, and loses its own swap. */
#ifndef ICEPIN_INDEXING_COMMIT_H
#define ICEPIN_INDEXING_COMMIT_H

#include "icepin/index.h"
#include "table/index_view.h"

/* Finds and reads an index, and refuses one that this table handle may not alter. */
MUST_CHECK icepin_status index_open_for_change(const TableState *table, const char *name,
                                               Arena *arena, IndexView *view, icepin_error *error);

/* One that adds and removes nothing is an expiry. That commits only if something is due, and fails
 * where it cannot tell which files are live. Any other then deletes nothing, and warns. */
typedef struct IndexChange {
    const IndexPart *added; /* May be NULL. Its time is raised above that of all listed parts. */
    const int64_t *removed; /* IDs to unlist. One that is gone already is no error. */
    size_t removed_count;
    const IndexPart *kept; /* May be NULL: an index snapshot that retention must keep, by its ID. */
    bool is_edited; /* The view's text and metadata are the caller's changed ones: no expiry. */
} IndexChange;

/* Commits the change with the expiry that is due, then deletes. ICEPIN_CONFLICT if `view` is stale.
 * `options` may be NULL. Once the swap is done, only their callback can make this fail. */
MUST_CHECK icepin_status index_commit(const IndexView *view, const IndexChange *change,
                                      const icepin_expire_options *options, Arena *arena,
                                      icepin_expire_report *report, icepin_error *error);

#endif
