/* A set of files and folders, and of the UUIDs of tables. Paths are compared by their true names.
 */
#ifndef ICEPIN_SERVER_SHARED_CONFINEMENT_PATH_SET_H
#define ICEPIN_SERVER_SHARED_CONFINEMENT_PATH_SET_H

#include "server/shared/confinement/references.h"

/* Each is true. A folder above one is false. */
typedef json_t Places;

MUST_CHECK icepin_status places_add(Places *places, const icepin_context *context, PlaceKind kind,
                                    const char *place, icepin_error *error);

MUST_CHECK icepin_status places_add_all(Places *places, Places *others, icepin_error *error);

bool places_have_uuid(const Places *places, const char *uuid);

/* Whether a true name is one of them or lies in one. A folder that is named by one of the UUIDs
 * counts too, since that is where the table has its indexes, whatever their root. */
bool places_cover(const Places *places, const char *name);

/* Whether the way to one of them leads through a true name. */
static inline bool places_lie_below(const Places *places, const char *name) {
    return json_is_false(json_object_get(places, name));
}

#endif
