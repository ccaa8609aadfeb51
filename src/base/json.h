/* Reading and writing JSON with jansson, with errors that name the member at fault.
 *
 * Do not give json_pack "s*": it also leaves the member out when memory runs out. */
#ifndef ICEPIN_BASE_JSON_H
#define ICEPIN_BASE_JSON_H

#include <jansson.h>

#include "base/buffer.h"

/* The caller owns `*out`, and ends it with json_decref. Bad JSON is ICEPIN_CORRUPT. `flags` are
 * Jansson's JSON_ALLOW_NUL, JSON_REJECT_DUPLICATES and JSON_DECODE_INT_AS_REAL. Never use its own
 * json_load functions: json_parse.c says why. */
MUST_CHECK icepin_status json_parse_with(Slice text, size_t flags, json_t **out,
                                         icepin_error *error);

static inline MUST_CHECK icepin_status json_parse(Slice text, json_t **out, icepin_error *error) {
    return json_parse_with(text, JSON_ALLOW_NUL, out, error);
}

/* The member, or NULL if it is absent or null. */
json_t *json_member(const json_t *object, const char *name);

/* A member that is absent, null or of another type is ICEPIN_CORRUPT. */
MUST_CHECK icepin_status json_need_integer(const json_t *object, const char *name, int64_t *out,
                                           icepin_error *error);
MUST_CHECK icepin_status json_need_int32(const json_t *object, const char *name, int32_t *out,
                                         icepin_error *error);
MUST_CHECK icepin_status json_need_array(const json_t *object, const char *name, json_t **out,
                                         icepin_error *error);
/* The text is copied to `arena`. */
MUST_CHECK icepin_status json_need_text(const json_t *object, const char *name, Arena *arena,
                                        const char **out, icepin_error *error);

/* These take a member that is absent or null, but one of another type is ICEPIN_CORRUPT. */
MUST_CHECK icepin_status json_optional_integer(const json_t *object, const char *name,
                                               int64_t absent, int64_t *out, icepin_error *error);
MUST_CHECK icepin_status json_optional_int32(const json_t *object, const char *name, int32_t absent,
                                             int32_t *out, icepin_error *error);

/* These give NULL for what is absent, which jansson takes as an empty array. */
MUST_CHECK icepin_status json_optional_text(const json_t *object, const char *name, Arena *arena,
                                            const char **out, icepin_error *error);
MUST_CHECK icepin_status json_optional_array(const json_t *object, const char *name, json_t **out,
                                             icepin_error *error);

/* Copies an array of strings. */
MUST_CHECK icepin_status json_optional_texts(const json_t *object, const char *name, Arena *arena,
                                             const char ***out, size_t *count, icepin_error *error);

/* The member if it is a string, on loan, or else NULL. */
const char *json_text(const json_t *object, const char *name);

/* The place of the first object in an array whose member `name` equals `value`, or its size. */
size_t json_find(const json_t *array, const char *name, const json_t *value);

/* Whether any object in an array has `text` as its member `name`. */
bool json_any_has_text(const json_t *array, const char *name, const char *text);

/* These take over `value`, which is NULL if building it ran out of memory. */
MUST_CHECK icepin_status json_set(json_t *object, const char *name, json_t *value,
                                  icepin_error *error);
MUST_CHECK icepin_status json_set_if_absent(json_t *object, const char *name, json_t *value,
                                            icepin_error *error);
MUST_CHECK icepin_status json_append(json_t *array, json_t *value, icepin_error *error);

/* Takes over both, and returns the object with that member, or NULL after a failure. */
json_t *json_with(json_t *object, const char *name, json_t *value);

/* As json_with, for each of the properties. */
json_t *json_with_properties(json_t *object, const icepin_property *properties, size_t count);

/* Copies the members of an object, which may be NULL, whose values are strings. */
MUST_CHECK icepin_status json_to_properties(json_t *object, Arena *arena,
                                            const icepin_property **out, size_t *count,
                                            icepin_error *error);

/* The caller owns the object. NULL if memory runs out, or if some text is not UTF-8. */
static inline json_t *json_of_properties(const icepin_property *properties, size_t count) {
    return json_with_properties(json_object(), properties, count);
}

/* The same for an array of strings. */
json_t *json_of_strings(const char *const *texts, size_t count);

/* Appends the text of `json`, which is NULL if building it ran out of memory. */
MUST_CHECK icepin_status json_write(const json_t *json, size_t flags, Buffer *out,
                                    icepin_error *error);

/* json_write into a string in the arena. */
MUST_CHECK icepin_status json_to_text(const json_t *json, size_t flags, Arena *arena,
                                      const char **out, icepin_error *error);

#endif
