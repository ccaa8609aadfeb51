/* A context holds what all work shares: the allocator, the storage, the workers and the cache. */
#ifndef ICEPIN_CONTEXT_H
#define ICEPIN_CONTEXT_H

#include "icepin/base.h"
#include "icepin/storage.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_context icepin_context;

/* The functions behave as malloc, realloc and free do, and are called from any thread. They never
 * get a size of 0 or a NULL block. Libraries that icepin uses keep their own allocators. */
typedef struct icepin_allocator {
    size_t struct_size;
    void *state;
    void *(*allocate)(void *state, size_t size);
    void *(*reallocate)(void *state, void *block, size_t size);
    void (*release)(void *state, void *block);
} icepin_allocator;

typedef struct icepin_context_options {
    size_t struct_size;
    /* The `state` of each must outlive the context and all that was made from it. */
    const icepin_allocator *allocator;
    const icepin_storage *storage;
    /* Threads that work on one call, the caller's included: with 1 the library starts none. The
     * default is the number of cores that the process may use. Unless it is 1, up to 32 more
     * threads wait on requests to remote storage. */
    size_t threads;
    /* The cache's limit. The default is a quarter of the memory limit, up to 4 GiB. */
    size_t cache_bytes;

    /* The callbacks may be called from any thread, and from several at once. */
    void *callback_state;
    void (*warn)(void *state, const char *message);
    void (*progress)(void *state, const char *activity, uint64_t done, uint64_t total);
    /* Polled during long work. Once it returns true, the work cleans up and fails with
     * ICEPIN_CANCELLED. */
    bool (*is_cancelled)(void *state);

    /* Storage settings under PyIceberg's names, such as "s3.endpoint". They are copied. If a key
     * comes twice the later value wins, and a catalog's own settings win over these.
     *
     * Two kinds of setting can be given only here. One is the limits on input, such as
     * "icepin.max-page-bytes". The other is "icepin.front-end", which says how messages spell the
     * names of options: for "c" (the default), "command", "python" or "server". */
    const icepin_property *properties;
    size_t property_count;
    /* A local folder that caches the metadata and index pages of remote files between processes, or
     * NULL. Its size limit is 1 GiB by default. */
    const char *disk_cache_folder;
    uint64_t disk_cache_bytes;

    /* If any folders are given, reading, listing, writing or deleting a file outside them fails
     * with ICEPIN_ACCESS_DENIED, wherever the path came from. So does a path with "..", or with a
     * symbolic link that leads outside. A catalog's database and the disk cache may lie
     * anywhere. */
    const char *const *allowed_folders;
    size_t allowed_folder_count;
    /* May be NULL. A further check of each path, as icepin_canonical_path spells it. It gets
     * `callback_state`, and `changes` is true for a write or a delete. Returning false gives
     * ICEPIN_ACCESS_DENIED. While this is set, so does any path with "..". For a change, a symbolic
     * link at the end of the path is not followed. */
    bool (*may_touch)(void *state, const char *canonical_path, bool changes);
} icepin_context_options;

#define ICEPIN_CONTEXT_OPTIONS_INIT ICEPIN_INIT(icepin_context_options)

ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_context_open(
    const icepin_context_options *options, icepin_context **out, icepin_error *error);

ICEPIN_API void icepin_context_close(icepin_context *context);

#ifdef __cplusplus
}
#endif

#endif
