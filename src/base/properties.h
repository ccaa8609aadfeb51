/* Lists of keys and values. */
#ifndef ICEPIN_BASE_PROPERTIES_H
#define ICEPIN_BASE_PROPERTIES_H

#include "base/buffer.h"

typedef struct Properties {
    icepin_property *items;
    size_t count;
} Properties;

/* The value of the last one with that key, or NULL. */
const char *properties_find(Properties properties, const char *key);

/* "true" or "false", or as in PyIceberg "yes", "on" or "1" and their opposites, in any letter case,
 * or `otherwise` if it is absent or empty. */
MUST_CHECK icepin_status properties_flag(Properties properties, const char *key, bool otherwise,
                                         bool *out, icepin_error *error);

MUST_CHECK icepin_status properties_copy(const icepin_property *items, size_t count, Arena *arena,
                                         Properties *out, icepin_error *error);

/* Whether a key suggests that its value is a secret. */
bool property_names_secret(const char *key);

/* Refuses an empty key, and text that is not UTF-8. */
MUST_CHECK icepin_status property_check(const icepin_property *property, bool may_remove,
                                        icepin_error *error);

/* Also refuses a key that comes twice. */
MUST_CHECK icepin_status properties_check(const icepin_property *items, size_t count,
                                          bool may_remove, const Allocator *allocator,
                                          icepin_error *error);

/* Gathers what a back end lists. It starts as property_list_make gives it. */
typedef struct PropertyList {
    Arena *arena;
    Buffer items;
} PropertyList;

static inline PropertyList property_list_make(Arena *arena) {
    return (PropertyList){arena, {.allocator = arena->allocator}};
}

icepin_status property_list_add(void *list, const icepin_property *property, icepin_error *error);

/* Ends the list, whose listing had the status `listed`, and gives it in the order of its keys,
 * with each key once. */
MUST_CHECK icepin_status property_list_finish(PropertyList *list, icepin_status listed,
                                              Properties *out, icepin_error *error);

#endif
