#include "server/shared/confinement/path_set.h"

#include <ctype.h>

enum { UUID_LENGTH = 36 };

static icepin_status mark(PathSet *set, const char *name, size_t length, bool is_member,
                          icepin_error *error) {
    if (!is_member && json_object_getn(set, name, length))
        return ICEPIN_OK;
    return json_object_setn_new_nocheck(set, name, length, json_boolean(is_member)) == 0
               ? ICEPIN_OK
               : OUT_OF_MEMORY(error);
}

static icepin_status mark_with_ancestors(PathSet *set, const char *name, bool is_member,
                                         icepin_error *error) {
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        TRY(mark(set, name, slash > name ? (size_t)(slash - name) : 1, false, error));
    return mark(set, name, strlen(name), is_member, error);
}

/* A folder that holds a symbolic link on the way is not above the canonical path, yet it is needed.
 */
static icepin_status mark_written_ancestors(PathSet *set, const icepin_context *context,
                                            const char *path, icepin_error *error) {
    char start[ICEPIN_CANONICAL_PATH_SIZE], name[ICEPIN_CANONICAL_PATH_SIZE];
    for (size_t length = 1; path[length] && length < sizeof start; length++) {
        if (path[length] != '/' || path[length - 1] == '/' || path[length - 1] == ':')
            continue;
        *(char *)mempcpy(start, path, length) = '\0';
        if (icepin_canonical_path(context, start, name))
            TRY(mark_with_ancestors(set, name, false, error));
    }
    return ICEPIN_OK;
}

static const char *lowercase(const char *uuid, char out[UUID_LENGTH]) {
    for (size_t i = 0; i < UUID_LENGTH; i++)
        out[i] = (char)tolower((unsigned char)uuid[i]);
    return out;
}

icepin_status path_set_add(PathSet *set, const icepin_context *context, ReferenceKind kind,
                           const char *target, icepin_error *error) {
    char name[ICEPIN_CANONICAL_PATH_SIZE];
    if (kind == REFERENCE_UUID)
        return strlen(target) == UUID_LENGTH && !strchr(target, '/')
                   ? mark(set, lowercase(target, name), UUID_LENGTH, true, error)
                   : ICEPIN_OK;
    if (!icepin_canonical_path(context, target, name) ||
        (kind == REFERENCE_FILE && path_set_covers(set, name)))
        return ICEPIN_OK;
    TRY(mark_with_ancestors(set, name, true, error));
    return kind == REFERENCE_FOLDER ? mark_written_ancestors(set, context, target, error)
                                    : ICEPIN_OK;
}

icepin_status path_set_add_all(PathSet *set, PathSet *others, icepin_error *error) {
    const char *name;
    json_t *value;
    json_object_foreach(others, name, value) {
        TRY(mark(set, name, strlen(name), json_is_true(value), error));
    }
    return ICEPIN_OK;
}

static bool has_uuid(const PathSet *set, const char *text, size_t length) {
    char lowered[UUID_LENGTH];
    return length == UUID_LENGTH &&
           json_is_true(json_object_getn(set, lowercase(text, lowered), UUID_LENGTH));
}

bool path_set_has_uuid(const PathSet *set, const char *uuid) {
    return has_uuid(set, uuid, strlen(uuid));
}

bool path_set_covers(const PathSet *set, const char *name) {
    for (const char *part = name, *end;; part = end + 1) {
        end = strchrnul(part, '/');
        if (json_is_true(json_object_getn(set, name, (size_t)(end - name))) ||
            has_uuid(set, part, (size_t)(end - part)))
            return true;
        if (!*end)
            return false;
    }
}
