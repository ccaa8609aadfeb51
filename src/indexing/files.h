/* src/indexing holds the operations on indexes: create, refresh, expire, verify, register and drop.
 * Each writes its files first, then commits in one atomic swap, and deletes only what no commit can
 * refer to (commit.h). One that loses the swap to a rival starts over, after backoff_retry.
 *
 * This header holds what they share: finding an index, and the files that are its own. */
#ifndef ICEPIN_INDEXING_FILES_H
#define ICEPIN_INDEXING_FILES_H

#include "catalog/backoff.h"
#include "table/index_view.h"

enum { INDEX_OLD_VERSIONS_KEPT = 10 };

/* Refuses a table that can get no index. */
MUST_CHECK icepin_status index_check_table(const TableState *table, icepin_error *error);

/* Where a build puts its files. */
MUST_CHECK icepin_status index_files_folder(const TableState *table, const IndexRef *ref,
                                            const IndexMetadata *metadata, Arena *arena,
                                            IndexFolder *out, icepin_error *error);

/* Finds an index, and refuses one whose pointer this table handle may not swap. */
MUST_CHECK icepin_status index_files_find(const TableState *table, const char *name, Arena *arena,
                                          IndexRef *out, icepin_error *error);

/* Gives the state from which a new index of that name is committed, or fails if there is one. */
MUST_CHECK icepin_status index_files_check_free(const TableState *table, const char *name,
                                                Arena *arena, IndexRef *base, icepin_error *error);

/* Refuses a type of index that icepin does not alter. */
MUST_CHECK icepin_status index_files_check_type(const IndexView *view, icepin_error *error);

/* Fails unless <index UUID>/ is for the holder of this pointer to write to and delete from. */
MUST_CHECK icepin_status index_files_check_own(const IndexView *view, icepin_error *error);

/* Once a catalog has replaced the view's metadata file, deletes that and the earlier ones of its
 * index, but for the last `kept`. With 0 it deletes all. What goes wrong gives a warning. */
void index_files_prune_metadata(const IndexView *view, uint64_t kept, Arena *arena);

/* Deletes all metadata files of a catalog's index, the view's own last, and stops at a failure. */
MUST_CHECK icepin_status index_files_delete_metadata(const IndexView *view, Arena *arena,
                                                     icepin_error *error);

/* Deletes, or on storage empties, the metadata files before the view's that hold a model which the
 * edit does not keep. The view's own is among them if it `is_replaced`. What goes wrong gives a
 * warning. */
void index_files_scrub_metadata(const IndexView *view, const IndexEdit *edit, bool is_replaced,
                                Arena *arena);

/* Deletes <folder>/<uuid>/ with its files, and then those folders above it, up to the table's own,
 * that this leaves empty. What cannot be deleted gives a warning. */
void index_files_delete(const TableState *table, const char *folder, const char *uuid);

#endif
