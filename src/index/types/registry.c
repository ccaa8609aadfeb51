#include "base/letter_case.h"
#include "column/computed.h"
#include "index/key_expressions.h"
#include "index/types/list.h"

static bool is_named(const IndexType *type, const char *name) {
    return strcasecmp(name, type->name) == 0;
}

static icepin_status refuse_transform(const char *name, const char *transform,
                                      icepin_error *error) {
    size_t count = 0, listed = 0;
    bool is_scalar = strcasecmp(name, INDEX_TYPE_SCALAR) == 0;
    for (const IndexType *const *type = index_types; *type; type++)
        count += is_named(*type, name);
    error_set(error, ICEPIN_UNSUPPORTED, "the transform '%s' is not supported%s%s; the choice is",
              transform, is_scalar ? "" : " for the type ", is_scalar ? "" : name);
    for (const IndexType *const *type = index_types; error && *type; type++) {
        if (!is_named(*type, name))
            continue;
        bool is_last = ++listed == count;
        error_set(error, ICEPIN_UNSUPPORTED, "%s %s%s%s", error->message, is_last ? "and " : "",
                  (*type)->usage, is_last ? "" : ",");
    }
    return ICEPIN_UNSUPPORTED;
}

static icepin_status find_type(const char *name, const char *transform, Arena *arena,
                               IndexShape *shape, icepin_error *error) {
    if (!name || strcasecmp(name, INDEX_TYPE_EXPRESSION) == 0)
        name = INDEX_TYPE_SCALAR;
    for (const IndexType *const *type = index_types; *type; type++) {
        if (!is_named(*type, name))
            continue;
        transform = transform ? transform : (*type)->usual_transform;
        shape->type = *type;
        TRY((*type)->define(shape, transform, arena, error));
        if (shape->transform)
            return ICEPIN_OK;
    }
    return refuse_transform(name, transform, error);
}

/* A row with an empty list has an entry too, whose element is null. */
static icepin_status define_entry_keys(IndexShape *shape, Arena *arena, icepin_error *error) {
    Column *keys;
    TRY(ARENA_COPY(arena, keys, shape->row_keys.items, shape->row_keys.count, error));
    for (size_t i = 0; i < shape->row_keys.count; i++) {
        Field *field = &keys[i].field;
        if (key_is_expression(&keys[i]))
            *field = (Field){field->name, key_field_id(&keys[i], i), .type = key_type(field)};
    }
    shape->order = shape->keys = (Columns){keys, shape->row_keys.count};
    return ICEPIN_OK;
}

icepin_status index_shape_make(const char *type, const char *transform, Columns keys,
                               Columns included, Arena *arena, IndexShape *out,
                               icepin_error *error) {
    *out = (IndexShape){.row_keys = keys, .included = included};
    size_t list = columns_find_list(keys);
    if (type && !index_type_is_supported(type, NULL))
        return FAIL(error, ICEPIN_UNSUPPORTED, "indexes of type %s are not supported", type);
    if (keys.count > MOST_KEY_COLUMNS)
        return FAIL(error, ICEPIN_UNSUPPORTED, "a key of more than %d columns is not supported",
                    MOST_KEY_COLUMNS);
    TRY(columns_check_key(keys, error));
    TRY(define_entry_keys(out, arena, error));
    out->unicode_version = columns_have_lower(keys) ? unicode_version() : NULL;
    TRY(find_type(type, transform, arena, out, error));
    if (list < keys.count && !out->bundle && (out->type->train || out->type->is_multivalued))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s' is a list, which the transform '%s' cannot have as a key",
                    keys.items[list].field.name, out->transform);
    out->is_multivalued = out->type->is_multivalued || list < keys.count;
    if (out->value_type.kind == TYPE_UNKNOWN)
        return ICEPIN_OK;
    Column value = {{"transform_value", FIELD_ID_TRANSFORM_VALUE, false, out->value_type}};
    return columns_join((Columns){&value, 1}, out->keys, arena, &out->order, error);
}
