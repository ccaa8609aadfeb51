/* Paths and URIs. They are taken as written: nothing is ever percent-decoded. */
#ifndef ICEPIN_STORAGE_PATH_H
#define ICEPIN_STORAGE_PATH_H

#include "base/memory.h"
#include "icepin/table.h"

/* What /x, file:/x, file:///x and file://localhost/x all name, or NULL for a path that is not
 * local. It points into `path`. */
const char *path_local(const char *path);

/* What follows `folder` in `path`: "" or "/more". NULL if the path is not in that folder. The
 * spellings of a local path are alike here, as are s3://, s3a:// and s3n://. */
const char *path_within(const char *path, const char *folder);

/* Whether both are spellings of one path, or lead to one local file or folder. */
bool path_is_same(const char *a, const char *b);

/* The last part. It points into `path`. */
const char *path_name(const char *path);

/* The same for a path that lies in `folder` itself, and otherwise NULL. */
const char *path_name_in(const char *path, const char *folder);

/* Whether the last part holds a UUID, so that no other file will ever have this path. */
bool path_is_unique(const char *path);

MUST_CHECK icepin_status path_join(Arena *arena, const char *folder, const char *name,
                                   const char **out, icepin_error *error);
MUST_CHECK icepin_status path_parent(Arena *arena, const char *path, const char **out,
                                     icepin_error *error);

/* Drops slashes at the end, and makes a local path absolute, without "." and "..". A URI keeps
 * its scheme. */
MUST_CHECK icepin_status path_absolute(Arena *arena, const char *path, const char **out,
                                       icepin_error *error);

/* As path_absolute, but a local path loses its scheme, and its symbolic links if it exists. */
MUST_CHECK icepin_status path_resolve(Arena *arena, const char *path, const char **out,
                                      icepin_error *error);

typedef struct PathMap {
    const icepin_path_mapping *mappings;
    size_t count;
} PathMap;

/* Rewrites `path` by the longest prefix that it lies within; among equals the first one wins. With
 * none, `*out` is `path` itself. */
MUST_CHECK icepin_status path_map_apply(PathMap map, const char *path, Arena *arena,
                                        const char **out, icepin_error *error);

#endif
