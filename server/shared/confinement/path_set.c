#include "server/shared/confinement/path_set.h"

#include <ctype.h>

enum { UUID_LENGTH = 36 };

static icepin_status mark(Places *places, const char *name, size_t length, bool is_place,
                          icepin_error *error) {
    if (!is_place && json_object_getn(places, name, length))
        return ICEPIN_OK;
    return json_object_setn_new_nocheck(places, name, length, json_boolean(is_place)) == 0
               ? ICEPIN_OK
               : OUT_OF_MEMORY(error);
}

static icepin_status mark_way(Places *places, const char *name, bool is_place,
                              icepin_error *error) {
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        TRY(mark(places, name, slash > name ? (size_t)(slash - name) : 1, false, error));
    return mark(places, name, strlen(name), is_place, error);
}

/* A folder that holds a symbolic link on the way is not above the true name, yet it is needed. */
static icepin_status mark_written_way(Places *places, const icepin_context *context,
                                      const char *path, icepin_error *error) {
    char start[ICEPIN_TRUE_NAME_SIZE], name[ICEPIN_TRUE_NAME_SIZE];
    for (size_t length = 1; path[length] && length < sizeof start; length++) {
        if (path[length] != '/' || path[length - 1] == '/' || path[length - 1] == ':')
            continue;
        *(char *)mempcpy(start, path, length) = '\0';
        if (icepin_true_name(context, start, name))
            TRY(mark_way(places, name, false, error));
    }
    return ICEPIN_OK;
}

static const char *fold(const char *uuid, char out[UUID_LENGTH]) {
    for (size_t i = 0; i < UUID_LENGTH; i++)
        out[i] = (char)tolower((unsigned char)uuid[i]);
    return out;
}

icepin_status places_add(Places *places, const icepin_context *context, PlaceKind kind,
                         const char *place, icepin_error *error) {
    char name[ICEPIN_TRUE_NAME_SIZE];
    if (kind == PLACE_UUID)
        return strlen(place) == UUID_LENGTH && !strchr(place, '/')
                   ? mark(places, fold(place, name), UUID_LENGTH, true, error)
                   : ICEPIN_OK;
    if (!icepin_true_name(context, place, name) ||
        (kind == PLACE_FILE && places_cover(places, name)))
        return ICEPIN_OK;
    TRY(mark_way(places, name, true, error));
    return kind == PLACE_FOLDER ? mark_written_way(places, context, place, error) : ICEPIN_OK;
}

icepin_status places_add_all(Places *places, Places *others, icepin_error *error) {
    const char *name;
    json_t *value;
    json_object_foreach(others, name, value) {
        TRY(mark(places, name, strlen(name), json_is_true(value), error));
    }
    return ICEPIN_OK;
}

static bool has_uuid(const Places *places, const char *text, size_t length) {
    char folded[UUID_LENGTH];
    return length == UUID_LENGTH &&
           json_is_true(json_object_getn(places, fold(text, folded), UUID_LENGTH));
}

bool places_have_uuid(const Places *places, const char *uuid) {
    return has_uuid(places, uuid, strlen(uuid));
}

bool places_cover(const Places *places, const char *name) {
    for (const char *part = name, *end;; part = end + 1) {
        end = strchrnul(part, '/');
        if (json_is_true(json_object_getn(places, name, (size_t)(end - name))) ||
            has_uuid(places, part, (size_t)(end - part)))
            return true;
        if (!*end)
            return false;
    }
}
