#include "base/json_optional.h"

icepin_status json_optional_integer(const json_t *object, const char *name, int64_t absent,
                                    int64_t *out, icepin_error *error) {
    *out = absent;
    return json_member(object, name) ? json_need_integer(object, name, out, error) : ICEPIN_OK;
}

icepin_status json_optional_int32(const json_t *object, const char *name, int32_t absent,
                                  int32_t *out, icepin_error *error) {
    *out = absent;
    return json_member(object, name) ? json_need_int32(object, name, out, error) : ICEPIN_OK;
}

icepin_status json_optional_text(const json_t *object, const char *name, Arena *arena,
                                 const char **out, icepin_error *error) {
    *out = NULL;
    return json_member(object, name) ? json_need_text(object, name, arena, out, error) : ICEPIN_OK;
}

icepin_status json_optional_array(const json_t *object, const char *name, json_t **out,
                                  icepin_error *error) {
    *out = NULL;
    return json_member(object, name) ? json_need_array(object, name, out, error) : ICEPIN_OK;
}

icepin_status json_optional_texts(const json_t *object, const char *name, Arena *arena,
                                  const char ***out, size_t *count, icepin_error *error) {
    json_t *array;
    TRY(json_optional_array(object, name, &array, error));
    *count = json_array_size(array);
    TRY(ARENA_NEW(arena, *out, *count, error));
    for (size_t i = 0; i < *count; i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (!text)
            return FAIL(error, ICEPIN_CORRUPT, "\"%s\" holds something other than strings", name);
        TRY(arena_text(arena, text, &(*out)[i], error));
    }
    return ICEPIN_OK;
}
