#include "index/types/list.h"

static icepin_status refuse_transform(const char *transform, icepin_error *error) {
    error_set(error, ICEPIN_UNSUPPORTED, "the transform '%s' is not supported; the choice is",
              transform);
    for (const IndexType *const *type = index_types; error && *type; type++)
        error_set(error, ICEPIN_UNSUPPORTED, "%s %s%s%s", error->message, type[1] ? "" : "and ",
                  (*type)->usage, type[1] ? "," : "");
    return ICEPIN_UNSUPPORTED;
}

static icepin_status find_type(const char *name, const char *transform, Arena *arena,
                               IndexShape *shape, icepin_error *error) {
    for (const IndexType *const *type = index_types; *type; type++) {
        if (name && strcasecmp(name, (*type)->name) != 0)
            continue;
        shape->type = *type;
        TRY((*type)->define(shape, transform, arena, error));
        if (shape->transform)
            return ICEPIN_OK;
    }
    return refuse_transform(transform, error);
}

icepin_status index_shape_make(const char *type, const char *transform, Columns keys,
                               Columns included, Arena *arena, IndexShape *out,
                               icepin_error *error) {
    *out = (IndexShape){.keys = keys, .included = included, .order = keys};
    if (type && !index_type_is_supported(type))
        return FAIL(error, ICEPIN_UNSUPPORTED, "indexes of type %s are not supported", type);
    if (keys.count > MOST_KEY_COLUMNS)
        return FAIL(error, ICEPIN_UNSUPPORTED, "a key of more than %d columns is not supported",
                    MOST_KEY_COLUMNS);
    for (size_t i = 0; i < keys.count; i++)
        TRY(column_check_key(&keys.items[i], error));
    TRY(find_type(type, transform ? transform : DEFAULT_TRANSFORM, arena, out, error));
    if (out->value_type.kind == TYPE_UNKNOWN)
        return ICEPIN_OK;
    Column value = {{"transform_value", FIELD_ID_TRANSFORM_VALUE, false, out->value_type}};
    return columns_join((Columns){&value, 1}, keys, arena, &out->order, error);
}
