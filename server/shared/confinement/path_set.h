/* A set of files and folders, and of the UUIDs of tables. Paths are compared by their canonical
 * paths.
 */
#ifndef ICEPIN_SERVER_SHARED_CONFINEMENT_PATH_SET_H
#define ICEPIN_SERVER_SHARED_CONFINEMENT_PATH_SET_H

#include "server/shared/confinement/references.h"

/* An object, in which each member of the set is true, and each folder above one is false. */
typedef json_t PathSet;

MUST_CHECK icepin_status path_set_add(PathSet *set, const icepin_context *context,
                                      ReferenceKind kind, const char *target, icepin_error *error);

MUST_CHECK icepin_status path_set_add_all(PathSet *set, PathSet *others, icepin_error *error);

bool path_set_has_uuid(const PathSet *set, const char *uuid);

/* Whether a canonical path is a member or lies in one. A folder that is named by one of the UUIDs
 * counts too, since that is where the table has its indexes, whatever their root. */
bool path_set_covers(const PathSet *set, const char *name);

/* Whether a member lies below a canonical path. */
static inline bool path_set_has_below(const PathSet *set, const char *name) {
    return json_is_false(json_object_get(set, name));
}

#endif
