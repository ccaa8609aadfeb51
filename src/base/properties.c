#include "base/properties.h"

#include <stdlib.h>
#include <strings.h>

#include "base/hash.h"
#include "base/text.h"

const char *properties_find(Properties properties, const char *key) {
    for (size_t i = properties.count; i-- > 0;)
        if (strcmp(properties.items[i].key, key) == 0)
            return properties.items[i].value;
    return NULL;
}

icepin_status properties_flag(Properties properties, const char *key, bool otherwise, bool *out,
                              icepin_error *error) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    const char *value = properties_find(properties, key);
    *out = otherwise;
    if (!value || !*value)
        return ICEPIN_OK;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *out = i % 2;
        if (strcasecmp(value, words[i]) == 0)
            return ICEPIN_OK;
    }
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s must be true or false", key);
}

static icepin_status copy_one(const icepin_property *property, Arena *arena, icepin_property *out,
                              icepin_error *error) {
    TRY(arena_text(arena, property->key, &out->key, error));
    return arena_text(arena, property->value, &out->value, error);
}

bool property_names_secret(const char *key) {
    static const char *const endings[] = {"token", "secret", "password",     "credential",
                                          "key",   "cookie", "authorization"};
    size_t size = strlen(key);
    if (text_starts_with(key, "adls.sas-token.") || strcmp(key, "adls.connection-string") == 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t ending_size = strlen(endings[i]);
        if (size >= ending_size && strcasecmp(key + size - ending_size, endings[i]) == 0)
            return true;
    }
    return false;
}

icepin_status properties_copy(const icepin_property *items, size_t count, Arena *arena,
                              Properties *out, icepin_error *error) {
    TRY(ARENA_NEW(arena, out->items, count, error));
    for (out->count = 0; out->count < count; out->count++)
        TRY(copy_one(&items[out->count], arena, &out->items[out->count], error));
    return ICEPIN_OK;
}

icepin_status property_check(const icepin_property *property, bool may_remove,
                             icepin_error *error) {
    const char *key = property ? property->key : NULL;
    if (!key || !*key || !text_is_utf8(slice_of(key)))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a property needs a key, in UTF-8");
    if (property->value ? !text_is_utf8(slice_of(property->value)) : !may_remove)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the property '%s' needs a value, in UTF-8",
                    key);
    return ICEPIN_OK;
}

icepin_status properties_check(const icepin_property *items, size_t count, bool may_remove,
                               const Allocator *allocator, icepin_error *error) {
    SCOPED(interner_free) Interner keys = interner_make(allocator);
    for (size_t i = 0, number; i < count; i++) {
        TRY(property_check(items ? &items[i] : NULL, may_remove, error));
        TRY(interner_add(&keys, slice_of(items[i].key), &number, error));
        if (number < i)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the property '%s' is given twice",
                        items[i].key);
    }
    return ICEPIN_OK;
}

icepin_status property_list_add(void *list, const icepin_property *property, icepin_error *error) {
    PropertyList *gathered = list;
    icepin_property copy;
    TRY(copy_one(property, gathered->arena, &copy, error));
    return buffer_append(&gathered->items, &copy, sizeof copy, error);
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const icepin_property *)a)->key, ((const icepin_property *)b)->key);
}

icepin_status property_list_finish(PropertyList *list, icepin_status listed, Properties *out,
                                   icepin_error *error) {
    size_t count = BUFFER_COUNT(&list->items, icepin_property);
    *out = (Properties){0};
    if (listed == ICEPIN_OK)
        listed = ARENA_COPY(list->arena, out->items, list->items.data, count, error);
    buffer_free(&list->items);
    TRY(listed);
    out->count = sort_unique(out->items, count, sizeof *out->items, compare_keys);
    return ICEPIN_OK;
}
