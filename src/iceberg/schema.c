#include "iceberg/schema.h"

#include <math.h>

#include "column/format.h"
#include "column/meaning.h"
#include "column/parse.h"

static icepin_status parse_primitive(Type type, const json_t *json, Arena *arena, Value *out,
                                     icepin_error *error) {
    icepin_value given = icepin_integer(json_integer_value(json));
    if (json_is_number(json) && type_class(type) == CLASS_REAL) {
        double real = json_number_value(json);
        *out = (Value){.real = type.kind == TYPE_FLOAT ? (float)real : real};
        return ICEPIN_OK;
    }
    if (json_is_boolean(json))
        given = (icepin_value){.kind = ICEPIN_VALUE_BOOLEAN, .as.boolean = json_is_true(json)};
    else if (json_is_string(json))
        given = (icepin_value){.kind = ICEPIN_VALUE_TEXT,
                               .as.bytes = {json_string_value(json), json_string_length(json)}};
    else if (!json_is_integer(json) || type_class(type) == CLASS_NONE)
        return FAIL(error, ICEPIN_CORRUPT, "the value is not of type %s", type_name(type).text);
    return value_from_caller(type, &given, arena, out, error);
}

icepin_status value_from_json(Type type, const json_t *json, Arena *arena, Value *out,
                              icepin_error *error) {
    *out = NULL_VALUE;
    if (json_is_null(json))
        return ICEPIN_OK;
    icepin_error problem;
    icepin_status status = parse_primitive(type, json, arena, out, &problem);
    if (status != ICEPIN_OK)
        return FAIL(error, status == ICEPIN_INVALID_ARGUMENT ? ICEPIN_CORRUPT : status, "%s",
                    problem.message);
    return value_keep(type, out, arena, error);
}

static json_t *make_string(Type type, Value value, const Allocator *allocator) {
    Buffer text = {.allocator = allocator};
    value_format(type, value, &text);
    json_t *json = text.failed ? NULL : json_stringn_nocheck(buffer_text(&text), text.size);
    buffer_free(&text);
    return json;
}

/* Like jansson's own, the functions that make JSON return NULL when memory runs out. */
static json_t *make_value(Type type, Value value, const Allocator *allocator) {
    if (value.is_null)
        return json_null();
    if (type.kind == TYPE_BOOLEAN)
        return json_boolean(value.integer);
    if (type_is_integer(type) && type_class(type) == CLASS_INTEGER)
        return json_integer(value.integer);
    if (type_class(type) == CLASS_REAL && isfinite(value.real))
        return json_real(value.real);
    return make_string(type, value, allocator);
}

icepin_status value_to_json(Type type, Value value, const Allocator *allocator, json_t **out,
                            icepin_error *error) {
    *out = make_value(type, value, allocator);
    return *out ? ICEPIN_OK : OUT_OF_MEMORY(error);
}

/* The members that describe one field. A map's key has no member for being required. */
typedef struct FieldKeys {
    const char *id;
    const char *required;
    const char *type;
} FieldKeys;

static const FieldKeys struct_keys = {"id", "required", "type"},
                       element_keys = {"element-id", "element-required", "element"},
                       key_keys = {"key-id", NULL, "key"},
                       value_keys = {"value-id", "value-required", "value"};

static icepin_status parse_type(const json_t *json, size_t depth, Arena *arena, Field *field,
                                icepin_error *error);

static icepin_status parse_field(const json_t *json, FieldKeys keys, const char *name, size_t depth,
                                 Arena *arena, Field *field, icepin_error *error) {
    TRY(field_check_depth(depth, error));
    field->name = name;
    field->required = !keys.required || json_is_true(json_member(json, keys.required));
    TRY(json_need_int32(json, keys.id, &field->id, error));
    return parse_type(json_member(json, keys.type), depth, arena, field, error);
}

static icepin_status parse_default(const json_t *json, Arena *arena, Field *field,
                                   icepin_error *error) {
    Value *value;
    TRY(ARENA_NEW(arena, value, 1, error));
    field->initial_default = value;
    bool is_plain = field->type.alias == ALIAS_NONE;
    if (is_plain && !type_is_nested(field->type))
        return value_from_json(field->type, json, arena, value, error);
    if (is_plain && field->type.kind == TYPE_STRUCT && json_is_object(json) &&
        json_object_size(json) == 0)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_UNSUPPORTED, "a %s with values in its default is not supported",
                type_name(field->type).text);
}

static icepin_status add_children(Field *field, size_t count, Arena *arena, icepin_error *error) {
    field->child_count = count;
    return ARENA_NEW(arena, field->children, count, error);
}

static icepin_status parse_struct(const json_t *json, size_t depth, Arena *arena, Field *field,
                                  icepin_error *error) {
    json_t *members;
    TRY(json_need_array(json, "fields", &members, error));
    TRY(add_children(field, json_array_size(members), arena, error));
    for (size_t i = 0; i < field->child_count; i++) {
        const json_t *member = json_array_get(members, i);
        const json_t *initial = json_member(member, "initial-default");
        const char *name;
        TRY(json_need_text(member, "name", arena, &name, error));
        TRY(parse_field(member, struct_keys, name, depth + 1, arena, &field->children[i], error));
        const char *doc = json_text(member, "doc");
        if (doc)
            TRY(meaning_read_doc(&field->children[i], slice_of(doc), arena, error));
        icepin_status status =
            initial ? parse_default(initial, arena, &field->children[i], error) : ICEPIN_OK;
        if (status != ICEPIN_OK) {
            error_add_prefix(error, "the initial-default of field '%s'", name);
            return status;
        }
    }
    return ICEPIN_OK;
}

static icepin_status parse_map(const json_t *json, size_t depth, Arena *arena, Field *field,
                               icepin_error *error) {
    TRY(add_children(field, 1, arena, error));
    Field *entries = field->children;
    *entries = field_struct(NULL, 0);
    entries->name = "entries";
    TRY(add_children(entries, 2, arena, error));
    TRY(parse_field(json, key_keys, "key", depth + 2, arena, &entries->children[0], error));
    return parse_field(json, value_keys, "value", depth + 2, arena, &entries->children[1], error);
}

static icepin_status add_variant_parts(Field *field, Arena *arena, icepin_error *error) {
    TRY(add_children(field, 2, arena, error));
    for (size_t i = 0; i < 2; i++)
        field->children[i] = (Field){.name = i == 0 ? "metadata" : "value",
                                     .id = FIELD_ID_NONE,
                                     .required = true,
                                     .type.kind = TYPE_BINARY};
    return ICEPIN_OK;
}

static icepin_status parse_type(const json_t *json, size_t depth, Arena *arena, Field *field,
                                icepin_error *error) {
    const char *name = json_string_value(json_is_object(json) ? json_member(json, "type") : json);
    if (!name)
        return FAIL(error, ICEPIN_CORRUPT, "field '%s' has no type", field->name);
    if (!type_parse(name, &field->type))
        return FAIL(error, ICEPIN_UNSUPPORTED, "field '%s' is of the unsupported type '%s'",
                    field->name, name);
    switch (field->type.kind) {
    case TYPE_STRUCT:
        if (field->type.alias == ALIAS_VARIANT)
            return add_variant_parts(field, arena, error);
        return parse_struct(json, depth, arena, field, error);
    case TYPE_LIST:
        TRY(add_children(field, 1, arena, error));
        return parse_field(json, element_keys, "element", depth + 1, arena, field->children, error);
    case TYPE_MAP:
        return parse_map(json, depth, arena, field, error);
    default:
        return meaning_read_type(field, name, arena, error);
    }
}

icepin_status schema_from_json(const json_t *json, Arena *arena, Field *out, icepin_error *error) {
    *out = field_struct(NULL, 0);
    return parse_struct(json, 0, arena, out, error);
}

static json_t *make_type(const Field *field, const Allocator *allocator);

/* As json_with, it takes over `object` and returns it. */
static json_t *with_field(json_t *object, FieldKeys keys, const Field *field,
                          const Allocator *allocator) {
    object = json_with(object, keys.id, json_integer(field->id));
    if (keys.required)
        object = json_with(object, keys.required, json_boolean(field->required));
    return json_with(object, keys.type, make_type(field, allocator));
}

static json_t *make_member(const Field *field, const Allocator *allocator) {
    json_t *member = json_with(json_object(), "name", json_string_nocheck(field->name));
    member = with_field(member, struct_keys, field, allocator);
    if (meaning_doc(field))
        member = json_with(member, "doc", json_string_nocheck(meaning_doc(field)));
    if (!field->initial_default)
        return member;
    return json_with(member, "initial-default",
                     field->type.kind == TYPE_STRUCT
                         ? json_object()
                         : make_value(field->type, *field->initial_default, allocator));
}

static json_t *make_members(const Field *parent, const Allocator *allocator) {
    json_t *members = json_array();
    for (size_t i = 0; i < parent->child_count; i++) {
        if (json_array_append_new(members, make_member(&parent->children[i], allocator)) != 0) {
            json_decref(members);
            return NULL;
        }
    }
    return members;
}

static json_t *make_type_name(const Field *field, const Allocator *allocator) {
    if (!type_is_spatial(field->type))
        return json_string(type_name(field->type).text);
    Buffer text = {.allocator = allocator};
    meaning_put_type(field, &text);
    json_t *name = text.failed ? NULL : json_stringn_nocheck((const char *)text.data, text.size);
    buffer_free(&text);
    return name;
}

static json_t *make_type(const Field *field, const Allocator *allocator) {
    json_t *name = make_type_name(field, allocator);
    if (!type_is_nested(field->type) || field->type.alias == ALIAS_VARIANT)
        return name;
    json_t *type = json_with(json_object(), "type", name);
    if (field->type.kind == TYPE_STRUCT)
        return json_with(type, "fields", make_members(field, allocator));
    if (field->type.kind == TYPE_LIST)
        return with_field(type, element_keys, field->children, allocator);
    type = with_field(type, key_keys, &field->children->children[0], allocator);
    return with_field(type, value_keys, &field->children->children[1], allocator);
}

icepin_status schema_to_json(const Field *schema, const Allocator *allocator, json_t **out,
                             icepin_error *error) {
    *out = make_type(schema, allocator);
    return *out ? ICEPIN_OK : OUT_OF_MEMORY(error);
}
