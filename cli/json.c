#include "json.h"

#include <stdlib.h>

#include "base/escape.h"

json_t *json_of_text(const char *text) {
    json_t *json = text ? json_string(text) : json_null();
    if (json || !text)
        return json;
    Buffer escaped = {&system_allocator};
    escape_put_message(slice_of(text), true, &escaped);
    json = allocated(escaped.failed ? NULL : json_string(buffer_text(&escaped)));
    buffer_free(&escaped);
    return json;
}

json_t *json_of_texts(const char *const *texts, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_add(array, json_of_text(texts[i]));
    return array;
}

void json_put(json_t *object, const char *name, json_t *value) {
    allocated(json_object_set_new(object, name, value) == 0 ? object : NULL);
}

void json_add(json_t *array, json_t *value) {
    allocated(json_array_append_new(array, value) == 0 ? array : NULL);
}

icepin_status json_add_or_print(void *array, const char *text, icepin_error *error) {
    (void)error;
    if (array)
        json_add(array, json_of_text(text));
    else
        console_line("%s", text);
    return ICEPIN_OK;
}

void json_put_count(json_t *object, const char *name, uint64_t count) {
    json_put(object, name, json_integer((json_int_t)count));
}

void json_put_property(json_t *object, const icepin_property *property) {
    json_t *key = allocated(json_of_text(property->key));
    json_put(object, json_string_value(key), json_of_text(property->value));
    json_decref(key);
}

/* The console escapes the control characters that jansson leaves, in a way that JSON takes. */
static void print(json_t *json, size_t flags) {
    char *text = allocated(json_dumps(json, flags));
    console_text(text);
    free(text);
    json_decref(json);
}

void json_print_result(json_t *json) {
    print(json, JSON_INDENT(2));
}

void json_print_line(json_t *json) {
    print(json, 0);
}

void json_print_note(json_t *json) {
    char *text = allocated(json_dumps(json, JSON_REAL_PRECISION(12)));
    console_note("%s", text);
    free(text);
    json_decref(json);
}
