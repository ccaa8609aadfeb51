/* Keeps parts of remote files on a local disk between processes, which may share the folder.
 *
 * It only ever saves time: an entry that is absent or damaged is a miss, and one that cannot be
 * written is done without. */
#ifndef ICEPIN_STORAGE_DISK_CACHE_H
#define ICEPIN_STORAGE_DISK_CACHE_H

#include "base/buffer.h"
#include "base/context.h"

/* Whether the context has a disk cache. */
static inline bool disk_cache_is_on(const icepin_context *context) {
    return context->options.disk_cache_folder != NULL;
}

/* Replaces the content of `out`, if it succeeds. */
bool disk_cache_get(icepin_context *context, Slice key, Buffer *out);

void disk_cache_put(icepin_context *context, Slice key, Slice value);

void disk_cache_remove(icepin_context *context, Slice key);

/* Deletes all entries. False if one stays. */
bool disk_cache_clear(icepin_context *context);

#endif
