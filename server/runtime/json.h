/* What the server needs of JSON beyond base/json.h. */
#ifndef ICEPIN_SERVER_RUNTIME_JSON_H
#define ICEPIN_SERVER_RUNTIME_JSON_H

#include "base/json.h"

/* Like json_set, for a name that need not be UTF-8, such as a path. */
static inline MUST_CHECK icepin_status json_set_unchecked(json_t *object, const char *name,
                                                          json_t *value, icepin_error *error) {
    return json_object_set_new_nocheck(object, name, value) == 0 ? ICEPIN_OK : OUT_OF_MEMORY(error);
}

/* For an object that serves as a set of texts. */
static inline MUST_CHECK icepin_status json_add_key(json_t *set, const char *text,
                                                    icepin_error *error) {
    return json_set_unchecked(set, text, json_true(), error);
}

/* An icepin_property_callback that sets a member of an object. */
static inline icepin_status json_set_property(void *object, const icepin_property *property,
                                              icepin_error *error) {
    return json_set(object, property->key, json_string(property->value), error);
}

/* Takes over `json`, which is NULL if building it ran out of memory. */
static inline void buffer_put_json(Buffer *buffer, json_t *json) {
    if (json_write(json, JSON_COMPACT, buffer, NULL) != ICEPIN_OK)
        buffer->failed = true;
    json_decref(json);
}

#endif
