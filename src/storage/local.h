/* What the library itself knows of icepin_local_storage. Its functions ignore their state, so that
 * an embedder can put them in a storage that has its own. */
#ifndef ICEPIN_STORAGE_LOCAL_H
#define ICEPIN_STORAGE_LOCAL_H

#include "base/advice.h"
#include "icepin/storage.h"

/* Refuses a path with a scheme other than file:. */
MUST_CHECK icepin_status local_check_path(const char *path, FrontEnd front_end,
                                          icepin_error *error);

/* Its `stat`, with the time at which the file's inode last changed. */
MUST_CHECK icepin_status local_stat_changed(const char *path, icepin_file_info *info,
                                            int64_t *changed_ms, icepin_error *error);

/* Its `create`, with the context's allocator. */
MUST_CHECK icepin_status local_create_with(const Allocator *allocator, const char *path, void **out,
                                           icepin_error *error);

/* Sets the bytes of a file from `create` on their way to the disk, and does not wait for them. */
void local_send(void *file);

/* As output_mark and input_has_mark, for a file from `create` and for one from `open`. */
void local_mark(void *file, const char *name);
bool local_has_mark(void *file, const char *name);

/* Makes the folders that a local file is to lie in. */
MUST_CHECK icepin_status local_make_parents(const char *path, icepin_error *error);

/* As storage_sync_removal, for a path without a scheme. */
MUST_CHECK icepin_status local_sync_removal(const char *path, icepin_error *error);

#endif
