#include "storage/path.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

/* The length of the scheme in "scheme:/...", or 0. */
static size_t scheme_length(const char *path) {
    size_t length = strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+");
    return path[length] == ':' && path[length + 1] == '/' ? length : 0;
}

const char *path_local(const char *path) {
    if (text_starts_with(path, "file://localhost/"))
        return path + strlen("file://localhost");
    if (text_starts_with(path, "file://"))
        return path + strlen("file://");
    if (text_starts_with(path, "file:"))
        return path + strlen("file:");
    return scheme_length(path) ? NULL : path;
}

/* One spelling for each group of spellings. The S3 schemes all become "://bucket/key". */
static const char *canonical(const char *path) {
    const char *local = path_local(path);
    if (local) {
        while (text_starts_with(local, "./"))
            local += 2;
        return local;
    }
    if (text_starts_with(path, "s3:") || text_starts_with(path, "s3a:") ||
        text_starts_with(path, "s3n:"))
        return strchr(path, ':');
    return path;
}

static size_t length_without_end_slashes(const char *path) {
    size_t length = strlen(path);
    while (length > 0 && path[length - 1] == '/')
        length--;
    return length;
}

const char *path_within(const char *path, const char *folder) {
    path = canonical(path);
    folder = canonical(folder);
    size_t length = length_without_end_slashes(folder);
    bool within =
        strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
    return within && *folder ? path + length : NULL;
}

bool path_is_same(const char *a, const char *b) {
    struct stat left, right;
    if (path_within(a, b) && path_within(b, a))
        return true;
    return path_local(a) && path_local(b) && stat(path_local(a), &left) == 0 &&
           stat(path_local(b), &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_name_in(const char *path, const char *folder) {
    const char *rest = path_within(path, folder);
    return rest && *rest && rest + 1 == path_name(path) ? rest + 1 : NULL;
}

icepin_status path_join(Arena *arena, const char *folder, const char *name, const char **out,
                        icepin_error *error) {
    return arena_format(arena, out, error, "%.*s/%s", (int)length_without_end_slashes(folder),
                        folder, name);
}

icepin_status path_parent(Arena *arena, const char *path, const char **out, icepin_error *error) {
    size_t length = length_without_end_slashes(path);
    while (length > 0 && path[length - 1] != '/')
        length--;
    if (length == 0)
        return arena_text(arena, *path == '/' ? "/" : ".", out, error);
    return ARENA_COPY(arena, *out, path, MAX(length - 1, 1), error);
}

/* Appends the parts of `path` to an absolute path that has no slash at its end. */
static void put_parts(Buffer *absolute, const char *path) {
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        Slice part = {(const uint8_t *)path, length};
        if (slice_equal(part, slice_of(".."))) {
            /* The parent of a link is that of its target, which only the file system knows. */
            char target[PATH_MAX];
            if (realpath(buffer_text(absolute), target)) {
                absolute->size = 0;
                buffer_put_text(absolute, target);
            }
            while (absolute->size > 0 && absolute->data[--absolute->size] != '/')
                continue;
        } else if (length > 0 && !slice_equal(part, slice_of("."))) {
            buffer_put_byte(absolute, '/');
            buffer_put(absolute, path, length);
        }
    }
}

icepin_status path_absolute(Arena *arena, const char *path, const char **out, icepin_error *error) {
    const char *local = path_local(path);
    if (!local)
        return ARENA_COPY(arena, *out, path, length_without_end_slashes(path), error);
    char here[PATH_MAX] = "";
    if (*local != '/' && !getcwd(here, sizeof here))
        return FAIL(error, ICEPIN_IO_ERROR, "cannot tell the working folder: %s", strerror(errno));
    SCOPED(buffer_free) Buffer absolute = {.allocator = arena->allocator};
    put_parts(&absolute, here);
    put_parts(&absolute, local);
    TRY(buffer_status(&absolute, error));
    return arena_format(arena, out, error, "%s%s", local == path ? "" : "file://",
                        absolute.size ? buffer_text(&absolute) : "/");
}

icepin_status path_resolve(Arena *arena, const char *path, const char **out, icepin_error *error) {
    const char *local = path_local(path);
    char target[PATH_MAX];
    if (local && realpath(local, target))
        return arena_text(arena, target, out, error);
    if (local && errno != ENOENT && errno != ENOTDIR)
        return FAIL(error, ICEPIN_IO_ERROR, "cannot resolve %s: %s", path, strerror(errno));
    return path_absolute(arena, local ? local : path, out, error);
}

icepin_status path_map_apply(PathMap map, const char *path, Arena *arena, const char **out,
                             icepin_error *error) {
    const char *to = NULL, *shortest_rest = NULL;
    for (size_t i = 0; i < map.count; i++) {
        const char *rest = path_within(path, map.mappings[i].from);
        if (rest && (!shortest_rest || rest > shortest_rest)) {
            to = map.mappings[i].to;
            shortest_rest = rest;
        }
    }
    *out = path;
    if (!to)
        return ICEPIN_OK;
    return arena_format(arena, out, error, "%.*s%s", (int)length_without_end_slashes(to), to,
                        shortest_rest);
}

bool path_is_unique(const char *path) {
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    for (const char *at = path_name(path); strlen(at) >= strlen(shape); at++) {
        size_t i = 0;
        while (shape[i] && strchr(shape[i] == 'x' ? "0123456789abcdef" : "-", at[i]))
            i++;
        if (!shape[i])
            return true;
    }
    return false;
}
