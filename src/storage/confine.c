#include "storage/confine.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "icepin/files.h"
#include "storage/spelling.h"

static bool climbs(const char *path) {
    for (const char *at = path; (at = strstr(at, "..")); at += 2)
        if ((at == path || at[-1] == '/' || at[-1] == ':') && (at[2] == '/' || at[2] == '\0'))
            return true;
    return false;
}

static bool is_link(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

/* Resolves the links in as much of a local path as exists. NULL if that cannot be done, as with a
 * link that leads nowhere. */
static const char *resolve(const char *path, char out[PATH_MAX]) {
    char existing[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof existing)
        return NULL;
    memcpy(existing, path, length + 1);
    while (!realpath(length ? existing : *path == '/' ? "/" : ".", out)) {
        if (length == 0 || (errno != ENOENT && errno != ENOTDIR) || is_link(existing))
            return NULL;
        while (length > 0 && existing[--length] != '/')
            continue;
        existing[length] = '\0';
    }
    size_t used = strcmp(out, "/") == 0 ? 0 : strlen(out);
    const char *rest = path + length + (path[length] == '/');
    if (*rest && (size_t)snprintf(out + used, PATH_MAX - used, "/%s", rest) >= PATH_MAX - used)
        return NULL;
    return out;
}

static const char *without_links(const icepin_context *context, const char *path,
                                 char out[PATH_MAX]) {
    ObjectPath object;
    if (spelling_object(context, path, &object))
        return object.bucket.size > 0 && object_path_spell(&object, out, PATH_MAX) ? out : path;
    return path_local(path) && !context->storage.open ? resolve(path_local(path), out) : path;
}

/* Appends the parts of `path` that name something. `root` bytes stay whatever ".." climbs. */
static bool append_parts(const char *path, size_t root, char name[ICEPIN_CANONICAL_PATH_SIZE]) {
    size_t used = strcmp(name, "/") == 0 ? 0 : strlen(name);
    ObjectPath object;
    bool is_object = path_object(name, &object);
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length == 2 && text_starts_with(path, "..")) {
            while (used > root && name[--used] != '/')
                continue;
        } else if (length > 1 || (length == 1 && *path != '.')) {
            if (length + 2 > ICEPIN_CANONICAL_PATH_SIZE - used)
                return false;
            name[used++] = '/';
            memcpy(name + used, path, length);
            used += is_object ? object_name_length(object.kind, path, length) : length;
        }
    }
    if (used == 0)
        name[used++] = '/';
    name[used] = '\0';
    return true;
}

static bool tidy(const char *path, char out[ICEPIN_CANONICAL_PATH_SIZE]) {
    const char *local = path_local(path), *rest = local ? local : strchr(path, ':') + 1;
    ObjectPath object;
    if (path_object(path, &object) && object.bucket.size > 0)
        return object_path_spell_bucket(&object, out) &&
               append_parts(object.rest, strlen(out), out);
    int root = snprintf(out, ICEPIN_CANONICAL_PATH_SIZE, "%.*s%s",
                        local ? 0 : (int)MIN(rest - path - 1, PATH_MAX), path, local ? "" : ":/");
    return root < ICEPIN_CANONICAL_PATH_SIZE && append_parts(rest, (size_t)root, out);
}

/* What follows a ".." after a folder that does not exist may be a link again. */
bool icepin_canonical_path(const icepin_context *context, const char *path,
                           char out[ICEPIN_CANONICAL_PATH_SIZE]) {
    char resolved[PATH_MAX];
    const char *name = without_links(context, path, resolved);
    if (!name || !tidy(name, out))
        return false;
    if (name != resolved || !path_local(name) || !climbs(name))
        return true;
    return resolve(out, resolved) && tidy(resolved, out);
}

static bool is_allowed(const icepin_context *context, const char *path) {
    char other[PATH_MAX];
    for (size_t i = 0; i < context->options.allowed_folder_count; i++) {
        const char *folder = without_links(context, context->options.allowed_folders[i], other);
        if (folder && !path_local(folder) == !path_local(path) && path_within(path, folder))
            return true;
    }
    return context->options.allowed_folder_count == 0;
}

/* `last` is the part of `path` whose link is not followed: its name for a change, or else its end.
 */
static icepin_status check(const icepin_context *context, const char *path, const char *last,
                           bool changes, icepin_error *error) {
    const icepin_context_options *options = &context->options;
    char start[PATH_MAX], resolved[PATH_MAX], name[ICEPIN_CANONICAL_PATH_SIZE];
    const char *followed = NULL;
    if (last - path < PATH_MAX && !climbs(path)) {
        *(char *)mempcpy(start, path, (size_t)(last - path)) = '\0';
        followed = without_links(context, start, resolved);
    }
    if (!followed || !is_allowed(context, followed))
        return FAIL(error, ICEPIN_ACCESS_DENIED,
                    "%.1500s lies outside the folders that are allowed%s", path,
                    advice(context->front_end, ADVICE_FOLDER_NOT_ALLOWED));
    if (!options->may_touch)
        return ICEPIN_OK;
    if (tidy(followed, name) && append_parts(last, 0, name) &&
        options->may_touch(options->callback_state, name, changes))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_ACCESS_DENIED, "%.1500s is not among the files that are allowed%s",
                path, advice(context->front_end, ADVICE_FILE_NOT_ALLOWED));
}

static bool is_confined(const icepin_context *context) {
    return context->options.allowed_folder_count > 0 || context->options.may_touch;
}

icepin_status confine_check(const icepin_context *context, const char *path, icepin_error *error) {
    return is_confined(context) ? check(context, path, strchr(path, '\0'), false, error)
                                : ICEPIN_OK;
}

icepin_status confine_check_change(const icepin_context *context, const char *path,
                                   icepin_error *error) {
    return is_confined(context) ? check(context, path, path_name(path), true, error) : ICEPIN_OK;
}
