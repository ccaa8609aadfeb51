/* Updates of schemas, partition specs and sort orders. One that equals a listed one takes its ID.
 */
#include <inttypes.h>

#include "expr/transform.h"
#include "iceberg/schema.h"
#include "iceberg/update_state.h"

typedef struct FamilyKeys {
    const char *words;
    const char *list;     /* In the table. */
    const char *in_force; /* Likewise. */
    const char *id;       /* In one of the list. */
    const char *added;    /* In the update that adds one. */
    const char *chosen;   /* In the one that puts it in force. */
    const char *removed;
    int64_t first_id;
} FamilyKeys;

static const FamilyKeys spellings[FAMILY_COUNT] = {
    [FAMILY_SCHEMA] = {"schema", "schemas", "current-schema-id", "schema-id", "schema", "schema-id",
                       "schema-ids", 0},
    [FAMILY_SPEC] = {"partition spec", "partition-specs", "default-spec-id", "spec-id", "spec",
                     "spec-id", "spec-ids", 0},
    [FAMILY_ORDER] = {"sort order", "sort-orders", "default-sort-order-id", "order-id",
                      "sort-order", "sort-order-id", NULL, 1},
};

static json_t *list_of(const Updater *updater, Family family) {
    return json_object_get(updater->table, spellings[family].list);
}

static json_t *in_force(const Updater *updater, Family family) {
    const FamilyKeys *spelling = &spellings[family];
    json_t *list = list_of(updater, family);
    return json_array_get(
        list, json_find(list, spelling->id, json_member(updater->table, spelling->in_force)));
}

static icepin_status raise_counter(Updater *updater, const char *name, int64_t least,
                                   icepin_error *error) {
    return json_set(updater->table, name, json_integer(MAX(updater_integer(updater, name), least)),
                    error);
}

icepin_status schema_json_visit(json_t *type, FieldIdVisit visit, void *state,
                                icepin_error *error) {
    static const char *const parts[][2] = {
        {"element-id", "element"}, {"key-id", "key"}, {"value-id", "value"}};
    json_t *fields = json_member(type, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++)
        TRY(visit(state, json_array_get(fields, i), "id",
                  json_member(json_array_get(fields, i), "type"), error));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (json_member(type, parts[i][1]))
            TRY(visit(state, type, parts[i][0], json_member(type, parts[i][1]), error));
    for (size_t i = 0; i < json_array_size(fields); i++)
        TRY(schema_json_visit(json_member(json_array_get(fields, i), "type"), visit, state, error));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (json_member(type, parts[i][1]))
            TRY(schema_json_visit(json_member(type, parts[i][1]), visit, state, error));
    return ICEPIN_OK;
}

/* The format version that brought a type, or 0 if Iceberg has no such type. */
static int version_of(Type type) {
    bool is_foreign =
        (type_is_integer(type) && type.kind != TYPE_INT32 && type.kind != TYPE_INT64) ||
        type.kind == TYPE_FLOAT16 || (type.kind == TYPE_TIME && type.unit != UNIT_MICROS) ||
        (type.kind == TYPE_TIMESTAMP && type.unit == UNIT_MILLIS);
    if (is_foreign)
        return 0;
    return type.alias != ALIAS_NONE || type.kind == TYPE_UNKNOWN || type.unit == UNIT_NANOS ? 3 : 1;
}

static icepin_status check_field(void *state, json_t *owner, const char *name, const json_t *type,
                                 icepin_error *error) {
    Updater *updater = state;
    const char *label = json_text(owner, "name"), *spelled = json_string_value(type);
    Type parsed;
    int needed = spelled && type_parse(spelled, &parsed) ? version_of(parsed) : 1;
    if (needed == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "Iceberg has no type %s", spelled);
    if (updater_integer(updater, "format-version") < 3 && needed == 3)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "Invalid type for %s: %s is not supported until v3", label ? label : name,
                    spelled);
    if (updater_integer(updater, "format-version") < 3 && json_member(owner, "initial-default"))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "'%s' has an initial default, which needs format version 3",
                    label ? label : name);
    return raise_counter(updater, "last-column-id", json_integer_value(json_member(owner, name)),
                         error);
}

/* Version 1 may leave out the IDs of partition fields, which then count from 1000. */
static icepin_status number_partition_fields(Updater *updater, json_t *fields,
                                             icepin_error *error) {
    for (size_t i = 0; i < json_array_size(fields); i++) {
        json_t *field = json_array_get(fields, i);
        int64_t id;
        TRY(json_optional_integer(field, "field-id", BEFORE_FIRST_PARTITION_ID + 1 + (int64_t)i,
                                  &id, error));
        if (!json_is_object(field))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a partition field is not an object");
        TRY(json_set(field, "field-id", json_integer(id), error));
        TRY(raise_counter(updater, "last-partition-id", id, error));
    }
    return ICEPIN_OK;
}

static icepin_status check_sources(Updater *updater, Family family, const json_t *definition,
                                   icepin_error *error) {
    const json_t *fields = json_member(definition, "fields");
    Field schema;
    if (!in_force(updater, FAMILY_SCHEMA))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the table has no current schema");
    TRY(schema_from_json(in_force(updater, FAMILY_SCHEMA), &updater->arena, &schema, error));
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        const char *spelled;
        int32_t id;
        TRY(json_need_text(field, "transform", &updater->arena, &spelled, error));
        Transform transform = transform_parse(spelled);
        if (transform.kind == TRANSFORM_VOID || json_member(field, "source-ids"))
            continue;
        TRY(json_need_int32(field, "source-id", &id, error));
        const Field *source = field_find_id(&schema, id, NULL);
        if (!source)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the %s uses the field %d, which the current schema lacks",
                        spellings[family].words, id);
        if (transform.kind != TRANSFORM_UNKNOWN && !transform_applies(transform, source->type))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the %s applies %s to '%s', which is of type %s", spellings[family].words,
                        spelled, source->name, type_name(source->type).text);
    }
    return ICEPIN_OK;
}

static bool have_same_members(const json_t *a, const json_t *b, const char *const *names,
                              size_t count) {
    bool same = true;
    for (size_t i = 0; same && i < count; i++) {
        const json_t *left = json_member(a, names[i]), *right = json_member(b, names[i]);
        bool is_empty = (!left || json_is_array(left)) && (!right || json_is_array(right)) &&
                        json_array_size(left) + json_array_size(right) == 0;
        same = is_empty || json_equal(left, right);
    }
    return same;
}

/* Partition fields that differ only in their IDs are the same. */
static bool is_same(Family family, const json_t *a, const json_t *b) {
    static const char *const whole[] = {"fields", "identifier-field-ids"}, *const of_field[] = {
                                                                               "name", "transform",
                                                                               "source-id",
                                                                               "source-ids"};
    const json_t *left = json_member(a, "fields"), *right = json_member(b, "fields");
    if (family != FAMILY_SPEC)
        return have_same_members(a, b, whole, COUNT_OF(whole));
    bool same = json_array_size(left) == json_array_size(right);
    for (size_t i = 0; same && i < json_array_size(left); i++)
        same = have_same_members(json_array_get(left, i), json_array_get(right, i), of_field,
                                 COUNT_OF(of_field));
    return same;
}

/* Other libraries do not load a table that breaks these rules. */
static icepin_status check_identifier(const Field *schema, const json_t *id, icepin_error *error) {
    FieldPath path;
    const Field *field = field_find_id(schema, (int32_t)json_integer_value(id), &path);
    if (!field)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "an identifier field must be in the schema, and in no list or map");
    if (type_is_nested(field->type) || type_class(field->type) == CLASS_REAL)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "'%s' is a %s, which cannot be an identifier field", field->name,
                    type_name(field->type).text);
    for (size_t depth = 0; depth < path.depth; depth++) {
        schema = &schema->children[path.steps[depth]];
        if (!schema->required)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "'%s' must be required, since it is or holds an identifier field",
                        schema->name);
    }
    return ICEPIN_OK;
}

static icepin_status admit(Updater *updater, Family family, json_t *definition,
                           icepin_error *error) {
    Field schema;
    if (family == FAMILY_SCHEMA) {
        TRY(schema_from_json(definition, &updater->arena, &schema, error));
        const json_t *identifiers = json_member(definition, "identifier-field-ids");
        for (size_t i = 0; i < json_array_size(identifiers); i++)
            TRY(check_identifier(&schema, json_array_get(identifiers, i), error));
        return schema_json_visit(definition, check_field, updater, error);
    }
    if (family == FAMILY_SPEC)
        TRY(number_partition_fields(updater, json_member(definition, "fields"), error));
    return check_sources(updater, family, definition, error);
}

icepin_status update_add_definition(Updater *updater, const json_t *update, int variant,
                                    icepin_error *error) {
    Family family = (Family)variant;
    const FamilyKeys *spelling = &spellings[family];
    const json_t *given = json_member(update, spelling->added);
    json_t *list = list_of(updater, family), *fields;
    TRY(json_need_array(given, "fields", &fields, error));
    int64_t id = spelling->first_id;
    for (size_t i = 0; i < json_array_size(list); i++) {
        int64_t known = json_integer_value(json_member(json_array_get(list, i), spelling->id));
        id = MAX(id, known + 1);
        if (is_same(family, json_array_get(list, i), given)) {
            updater->last_added[family] = known;
            return ICEPIN_OK;
        }
    }
    bool is_unsorted = family == FAMILY_ORDER && json_array_size(fields) == 0;
    updater->last_added[family] = is_unsorted ? 0 : id;
    TRY(json_append(list, json_deep_copy(given), error));
    json_t *added = json_array_get(list, json_array_size(list) - 1);
    TRY(json_set(added, spelling->id, json_integer(updater->last_added[family]), error));
    return admit(updater, family, added, error);
}

icepin_status update_choose_definition(Updater *updater, const json_t *update, int variant,
                                       icepin_error *error) {
    const FamilyKeys *spelling = &spellings[variant];
    int64_t id;
    TRY(json_need_integer(update, spelling->chosen, &id, error));
    id = id == LAST_ADDED ? updater->last_added[variant] : id;
    if (id == LAST_ADDED)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "no %s has been added", spelling->words);
    TRY(json_set(updater->table, spelling->in_force, json_integer(id), error));
    if (!in_force(updater, (Family)variant))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the table has no %s %" PRId64, spelling->words,
                    id);
    return ICEPIN_OK;
}

icepin_status update_remove_definitions(Updater *updater, const json_t *update, int variant,
                                        icepin_error *error) {
    const FamilyKeys *spelling = &spellings[variant];
    json_t *ids, *list = list_of(updater, (Family)variant);
    TRY(json_need_array(update, spelling->removed, &ids, error));
    for (size_t i = 0; i < json_array_size(ids); i++)
        json_array_remove(list, json_find(list, spelling->id, json_array_get(ids, i)));
    if (!in_force(updater, (Family)variant))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the %s that is in force cannot be removed",
                    spelling->words);
    return ICEPIN_OK;
}

/* Makes the list of a family of the one definition that version 1 may have, which it takes over. */
static icepin_status list_only_one(Updater *updater, Family family, json_t *only,
                                   icepin_error *error) {
    const FamilyKeys *spelling = &spellings[family];
    TRY(json_set_if_absent(updater->table, spelling->list, json_pack("[o]", only), error));
    json_t *first = json_array_get(list_of(updater, family), 0);
    if (!first)
        return ICEPIN_OK;
    TRY(json_set_if_absent(first, spelling->id, json_integer(0), error));
    return json_set_if_absent(updater->table, spelling->in_force,
                              json_incref(json_member(first, spelling->id)), error);
}

icepin_status update_modernize_definitions(Updater *updater, icepin_error *error) {
    json_t *table = updater->table, *schema = json_member(table, "schema"),
           *fields = json_member(table, "partition-spec");
    TRY(json_set_if_absent(table, "last-column-id", json_integer(0), error));
    TRY(json_set_if_absent(table, "last-partition-id", json_integer(BEFORE_FIRST_PARTITION_ID),
                           error));
    for (Family family = 0; !updater->base && family < FAMILY_COUNT; family++)
        TRY(json_set(table, spellings[family].list, json_array(), error));
    if (!updater->base)
        return ICEPIN_OK;
    if (schema)
        TRY(list_only_one(updater, FAMILY_SCHEMA, json_deep_copy(schema), error));
    if (fields)
        TRY(list_only_one(updater, FAMILY_SPEC, json_pack("{sO}", "fields", fields), error));
    const json_t *specs = list_of(updater, FAMILY_SPEC);
    for (size_t i = 0; i < json_array_size(specs); i++)
        TRY(number_partition_fields(updater, json_member(json_array_get(specs, i), "fields"),
                                    error));
    return list_only_one(updater, FAMILY_ORDER, json_pack("{s[]}", "fields"), error);
}

icepin_status update_settle_definitions(Updater *updater, icepin_error *error) {
    json_t *table = updater->table;
    for (Family family = FAMILY_SPEC; family < FAMILY_COUNT; family++) {
        if (json_array_size(list_of(updater, family)) == 0)
            json_object_del(table, spellings[family].list);
        TRY(list_only_one(updater, family, json_pack("{s[]}", "fields"), error));
        TRY(check_sources(updater, family, in_force(updater, family), error));
    }
    json_object_del(table, "schema");
    json_object_del(table, "partition-spec");
    if (updater_integer(updater, "format-version") > 1)
        return ICEPIN_OK;
    TRY(json_set(table, "schema", json_deep_copy(in_force(updater, FAMILY_SCHEMA)), error));
    return json_set(table, "partition-spec",
                    json_deep_copy(json_member(in_force(updater, FAMILY_SPEC), "fields")), error);
}
