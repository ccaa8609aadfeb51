#include "base/json.h"

json_t *json_member(const json_t *object, const char *name) {
    json_t *member = json_object_get(object, name);
    return json_is_null(member) ? NULL : member;
}

static icepin_status need(const json_t *object, const char *name, json_type type,
                          const char *type_name, json_t **out, icepin_error *error) {
    *out = json_member(object, name);
    if (!*out)
        return FAIL(error, ICEPIN_CORRUPT, "\"%s\" is missing", name);
    if (json_typeof(*out) != type)
        return FAIL(error, ICEPIN_CORRUPT, "\"%s\" is not %s", name, type_name);
    return ICEPIN_OK;
}

icepin_status json_need_integer(const json_t *object, const char *name, int64_t *out,
                                icepin_error *error) {
    json_t *member;
    TRY(need(object, name, JSON_INTEGER, "an integer", &member, error));
    *out = json_integer_value(member);
    return ICEPIN_OK;
}

icepin_status json_need_int32(const json_t *object, const char *name, int32_t *out,
                              icepin_error *error) {
    int64_t wide;
    TRY(json_need_integer(object, name, &wide, error));
    if (wide < INT32_MIN || wide > INT32_MAX)
        return FAIL(error, ICEPIN_CORRUPT, "\"%s\" does not fit in 32 bits", name);
    *out = (int32_t)wide;
    return ICEPIN_OK;
}

icepin_status json_need_array(const json_t *object, const char *name, json_t **out,
                              icepin_error *error) {
    return need(object, name, JSON_ARRAY, "an array", out, error);
}

icepin_status json_need_text(const json_t *object, const char *name, Arena *arena, const char **out,
                             icepin_error *error) {
    json_t *member;
    TRY(need(object, name, JSON_STRING, "a string", &member, error));
    if (strlen(json_string_value(member)) != json_string_length(member))
        return FAIL(error, ICEPIN_CORRUPT, "\"%s\" holds a NUL character", name);
    return arena_text(arena, json_string_value(member), out, error);
}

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

static int put_piece(const char *text, size_t size, void *out) {
    return buffer_append(out, text, size, NULL) == ICEPIN_OK ? 0 : -1;
}

json_t *json_of_strings(const char *const *texts, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        if (json_array_append_new(array, json_string(texts[i])) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

icepin_status json_write(const json_t *json, size_t flags, Buffer *out, icepin_error *error) {
    if (!json || json_dump_callback(json, put_piece, out, flags | JSON_ENCODE_ANY) != 0)
        return OUT_OF_MEMORY(error);
    return ICEPIN_OK;
}

icepin_status json_to_text(const json_t *json, size_t flags, Arena *arena, const char **out,
                           icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = arena->allocator};
    TRY(json_write(json, flags, &text, error));
    return ARENA_COPY(arena, *out, text.data, text.size, error);
}

const char *json_text(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name));
}

size_t json_find(const json_t *array, const char *name, const json_t *value) {
    size_t place = 0;
    while (place < json_array_size(array) &&
           !json_equal(json_object_get(json_array_get(array, place), name), value))
        place++;
    return place;
}

bool json_any_has_text(const json_t *array, const char *name, const char *text) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (texts_equal(json_text(json_array_get(array, i), name), text))
            return true;
    return false;
}

icepin_status json_set(json_t *object, const char *name, json_t *value, icepin_error *error) {
    if (json_object_set_new(object, name, value) == 0)
        return ICEPIN_OK;
    return !object || json_is_object(object)
               ? OUT_OF_MEMORY(error)
               : FAIL(error, ICEPIN_CORRUPT, "what should hold \"%s\" is not an object", name);
}

icepin_status json_set_if_absent(json_t *object, const char *name, json_t *value,
                                 icepin_error *error) {
    if (!json_member(object, name))
        return json_set(object, name, value, error);
    json_decref(value);
    return ICEPIN_OK;
}

icepin_status json_append(json_t *array, json_t *value, icepin_error *error) {
    if (json_array_append_new(array, value) == 0)
        return ICEPIN_OK;
    return !array || json_is_array(array) ? OUT_OF_MEMORY(error)
                                          : FAIL(error, ICEPIN_CORRUPT, "a list is not an array");
}

json_t *json_with(json_t *object, const char *name, json_t *value) {
    if (json_object_set_new(object, name, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

icepin_status json_to_properties(json_t *object, Arena *arena, const icepin_property **out,
                                 size_t *count, icepin_error *error) {
    icepin_property *properties;
    const char *key;
    json_t *value;
    TRY(ARENA_NEW(arena, properties, json_object_size(object), error));
    *out = properties;
    *count = 0;
    json_object_foreach(object, key, value) {
        if (!json_is_string(value))
            continue;
        TRY(arena_text(arena, key, &properties[*count].key, error));
        TRY(arena_text(arena, json_string_value(value), &properties[(*count)++].value, error));
    }
    return ICEPIN_OK;
}

json_t *json_with_properties(json_t *object, const icepin_property *properties, size_t count) {
    for (size_t i = 0; i < count; i++)
        object = json_with(object, properties[i].key, json_string(properties[i].value));
    return object;
}
