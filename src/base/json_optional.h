/* Members of JSON objects that may be left out. What is absent or null is not an error, but what
 * is of another type is ICEPIN_CORRUPT. */
#ifndef ICEPIN_BASE_JSON_OPTIONAL_H
#define ICEPIN_BASE_JSON_OPTIONAL_H

#include "base/json.h"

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

#endif
