/* The commit of a change to an index that exists, and the expiry that goes with each commit.
 *
 * An index is a pointer to a metadata file, which lists parts, which name files. Files never
 * change, and the pointer moves only by compare-and-swap. A commit takes these steps, in order:
 *
 *   1. Choose the parts to unlist: those that the caller replaces, and index snapshots past the
 *      number to keep.
 *   2. List the index's folder, and decide what becomes of each file (garbage.h).
 *   3. Write the next metadata file, and swap the pointer. If a rival came first, stop here.
 *   4. Delete the files that step 2 found due.
 *
 * No file that is needed is deleted, for two reasons. A reader may still use the files of an
 * unlisted part, so those are first only recorded as retired, and are deleted by a later commit,
 * once the grace period has passed. And a writer that needs a file which step 4 deletes must have
 * started from older metadata, so it loses its own swap. It then sees from the metadata whether its
 * files may have been taken, and if so builds them again.
 *
 * A crash before step 3 changes nothing. One after it leaves files that no part names, which a
 * later commit deletes. */
#ifndef ICEPIN_INDEXING_COMMIT_H
#define ICEPIN_INDEXING_COMMIT_H

#include "icepin/index.h"
#include "table/index_view.h"

/* Finds and reads an index, and refuses one that this table handle may not alter. */
MUST_CHECK icepin_status index_open_for_change(const TableState *table, const char *name,
                                               Arena *arena, IndexView *view, icepin_error *error);

/* Whether the grace period of some retired file has passed. */
bool index_has_due_files(const IndexView *view);

/* One that adds and removes nothing is an expiry. That commits only if something is due, and fails
 * where it cannot tell which files are live. Any other then deletes nothing, and warns. */
typedef struct IndexChange {
    const IndexPart *added; /* May be NULL. Its time is raised above that of all listed parts. */
    const int64_t *removed; /* IDs to unlist. One that is gone already is no error. */
    size_t removed_count;
    const IndexPart *kept; /* May be NULL: an index snapshot that retention must keep, by its ID. */
    bool is_edited;     /* The view's text and metadata are the caller's changed ones: no expiry. */
    bool fences;        /* No refresh that has begun may commit its part afterwards: no expiry. */
    const char *proofs; /* If not NULL, they replace the index's: no expiry. */
} IndexChange;

/* Commits the change with the expiry that is due, then deletes. ICEPIN_CONFLICT if `view` is stale.
 * `options` may be NULL. Once the swap is done, only their callback can make this fail. */
MUST_CHECK icepin_status index_commit(const IndexView *view, const IndexChange *change,
                                      const icepin_expire_options *options, Arena *arena,
                                      icepin_expire_report *report, icepin_error *error);

#endif
