#include "write/schema.h"

#include "base/hash.h"
#include "base/text.h"
#include "column/meaning.h"
#include "iceberg/schema.h"
#include "write/conform.h"

/* Iceberg has no time finer than microseconds, so each such value must then prove to fit. */
static Type widen(Type type) {
    switch (type.kind) {
    case TYPE_INT8:
    case TYPE_INT16:
    case TYPE_UINT8:
    case TYPE_UINT16:
        return (Type){TYPE_INT32};
    case TYPE_UINT32:
        return (Type){TYPE_INT64};
    case TYPE_UINT64:
        return (Type){.kind = TYPE_DECIMAL, .precision = 20};
    case TYPE_FLOAT16:
        return (Type){TYPE_FLOAT};
    case TYPE_TIME:
        return (Type){.kind = TYPE_TIME, .unit = UNIT_MICROS};
    case TYPE_TIMESTAMP:
        type.unit = MAX(type.unit, UNIT_MICROS);
        return type;
    default:
        return type;
    }
}

static bool needs_version_3(Type type) {
    return type.alias != ALIAS_NONE || type.kind == TYPE_UNKNOWN || type.unit == UNIT_NANOS;
}

/* The small letter for a capital of the Latin, Greek or Cyrillic alphabet. */
static uint32_t small_letter(uint32_t point) {
    static const struct {
        uint32_t first, last, step, distance;
    } capitals[] = {{'A', 'Z', 1, 32},     {0xC0, 0xD6, 1, 32},  {0xD8, 0xDE, 1, 32},
                    {0x100, 0x12E, 2, 1},  {0x132, 0x136, 2, 1}, {0x139, 0x147, 2, 1},
                    {0x14A, 0x176, 2, 1},  {0x179, 0x17D, 2, 1}, {0x391, 0x3AB, 1, 32},
                    {0x400, 0x40F, 1, 80}, {0x410, 0x42F, 1, 32}};
    for (size_t i = 0; i < COUNT_OF(capitals); i++)
        if (point >= capitals[i].first && point <= capitals[i].last &&
            (point - capitals[i].first) % capitals[i].step == 0)
            return point + capitals[i].distance;
    return point;
}

/* Gives a name a number, which it shares with those that differ from it only in letter case. */
static icepin_status number_in_any_case(Interner *names, const char *name, Buffer *small,
                                        size_t *number, icepin_error *error) {
    buffer_clear(small);
    for (const uint8_t *at = (const uint8_t *)name; *at; at++) {
        bool has_two_bytes = (at[0] & 0xE0) == 0xC0 && is_continuation(at[1]);
        if (has_two_bytes)
            buffer_put_utf8(small, small_letter((at[0] & 0x1Fu) << 6 | (at[1] & 0x3Fu)));
        else
            buffer_put_byte(small, *at < 0x80 ? (uint8_t)small_letter(*at) : *at);
        at += has_two_bytes;
    }
    TRY(buffer_status(small, error));
    return interner_add(names, buffer_slice(small), number, error);
}

/* Refuses a name from the place `first` on that an earlier one has in another letter case. */
static icepin_status check_no_twins(const Field *parent, size_t first, const char *name,
                                    const Allocator *allocator, icepin_error *error) {
    SCOPED(interner_free) Interner names = interner_make(allocator);
    SCOPED(buffer_free) Buffer small = {.allocator = allocator};
    for (size_t i = 0; i < parent->child_count; i++) {
        const char *child = parent->children[i].name;
        size_t before = names.count, number;
        TRY(number_in_any_case(&names, child, &small, &number, error));
        if (number < before && i >= first)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "column '%s%s%s' differs from another only in letter case, and Spark "
                        "cannot read such a table; rename one",
                        name, *name ? "." : "", child);
    }
    return ICEPIN_OK;
}

static icepin_status check_names(const Field *parent, const char *name, Arena *arena,
                                 icepin_error *error) {
    FieldFinder finder = {parent, arena};
    if (parent->child_count == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s%s has no columns",
                    *name ? "struct " : "the schema", name);
    for (size_t i = 0; i < parent->child_count; i++) {
        const char *child = parent->children[i].name;
        if (!*child || !text_is_utf8(slice_of(child)))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "column %zu of %s needs a name, in UTF-8",
                        i + 1, *name ? name : "the schema");
        if (field_finder_name(&finder, child) != &parent->children[i])
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "two columns are named '%s%s%s'; rename one", name, *name ? "." : "",
                        child);
    }
    return check_no_twins(parent, 0, name, arena->allocator, error);
}

/* Iceberg names a CRS in its type, and keeps the definition of one in a property of the table. */
static icepin_status check_crs(const SchemaMaker *maker, const Field *given, const char *name,
                               icepin_error *error) {
    Slice crs = meaning_frame(given).crs;
    bool is_name = !slice_starts_with(crs, slice_of("projjson:")) &&
                   !memchr(crs.data, ',', crs.size) && !memchr(crs.data, ')', crs.size);
    if (is_name || maker->is_callers_json)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_UNSUPPORTED,
                "column '%s' is a %s, whose CRS has no code that a table's type could name; "
                "convert it to one that has, or create the table from a schema in JSON and append "
                "the column as plain WKB",
                name, meaning_name(given).text);
}

static icepin_status adopt(SchemaMaker *maker, const Field *given, const char *name,
                           bool is_entries, Field *out, icepin_error *error) {
    *out = *given;
    out->type = widen(given->type);
    out->id = ++maker->last_id;
    out->required = given->required && !maker->all_optional && out->type.kind != TYPE_UNKNOWN;
    if (maker->format_version < 3 && needs_version_3(out->type))
        return FAIL(
            error, ICEPIN_INVALID_ARGUMENT,
            "column '%s' is of type %s, which needs format version 3; ask for that version, "
            "or cast the column",
            name, type_name(out->type).text);
    if (type_is_spatial(given->type))
        return check_crs(maker, given, name, error);
    if (given->type.alias == ALIAS_VARIANT && field_child(given, "typed_value"))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "column '%s' is a shredded variant, which is not supported; write it without "
                    "shredding",
                    name);
    if (given->type.alias == ALIAS_VARIANT)
        return ICEPIN_OK;
    if (given->type.kind == TYPE_STRUCT && !is_entries)
        TRY(check_names(given, name, maker->arena, error));
    TRY(ARENA_NEW(maker->arena, out->children, given->child_count, error));
    for (size_t i = 0; i < given->child_count; i++) {
        const char *below = name;
        if (given->type.kind != TYPE_MAP)
            TRY(arena_format(maker->arena, &below, error, "%s%s%s", name, *name ? "." : "",
                             given->children[i].name));
        TRY(adopt(maker, &given->children[i], below, given->type.kind == TYPE_MAP,
                  &out->children[i], error));
    }
    return ICEPIN_OK;
}

icepin_status table_schema_adopt(SchemaMaker *maker, const Field *given, Field *out,
                                 icepin_error *error) {
    return adopt(maker, given, given->name, false, out, error);
}

icepin_status table_schema_drop_nulls(Field *given, const Field *first, Arena *arena,
                                      icepin_error *error) {
    Field all = *given;
    FieldFinder in_first = {first, arena}, in_all = {&all, arena};
    TRY(ARENA_NEW(arena, given->children, all.child_count, error));
    given->child_count = 0;
    for (size_t i = 0; i < all.child_count; i++) {
        Field child = all.children[i];
        const Field *match = first ? field_finder_match(&in_first, &in_all, child.name) : NULL;
        if (child.type.kind == TYPE_STRUCT)
            TRY(table_schema_drop_nulls(&child, match, arena, error));
        if (match || child.type.kind != TYPE_UNKNOWN)
            given->children[given->child_count++] = child;
    }
    return ICEPIN_OK;
}

bool type_promotes(Type from, Type to) {
    if (from.kind == TYPE_DECIMAL && to.kind == TYPE_DECIMAL)
        return from.scale == to.scale && from.precision < to.precision;
    return (from.kind == TYPE_INT32 && to.kind == TYPE_INT64) ||
           (from.kind == TYPE_FLOAT && to.kind == TYPE_DOUBLE);
}

static icepin_status add_column(SchemaMaker *maker, const Field *given, json_t *members,
                                icepin_error *error) {
    Field column, wrapper = field_struct(&column, 1);
    json_auto_t *json = NULL;
    TRY(table_schema_adopt(maker, given, &column, error));
    TRY(schema_to_json(&wrapper, maker->arena->allocator, &json, error));
    int failed = json_array_extend(members, json_member(json, "fields"));
    return failed ? OUT_OF_MEMORY(error) : ICEPIN_OK;
}

/* The type of `field` is the member `key` of `owner`. The keys of maps never change. */
static icepin_status extend_type(SchemaMaker *maker, const Field *field, const Field *given,
                                 json_t *owner, const char *key, icepin_error *error) {
    Type wider = widen(given->type);
    json_t *type = json_member(owner, key);
    if ((maker->promotes && type_promotes(field->type, wider)) ||
        (field->type.kind == TYPE_UNKNOWN && !type_is_nested(wider) && !given->meaning))
        return json_set(owner, key, json_string(type_name(wider).text), error);
    if (!type_equal(field->type, wider) || wider.alias != ALIAS_NONE)
        return ICEPIN_OK;
    if (wider.kind == TYPE_LIST)
        return extend_type(maker, field->children, given->children, type, "element", error);
    if (wider.kind == TYPE_MAP)
        return extend_type(maker, &field->children->children[1], &given->children->children[1],
                           type, "value", error);
    return wider.kind == TYPE_STRUCT ? table_schema_extend(maker, field, given, type, error)
                                     : ICEPIN_OK;
}

icepin_status table_schema_extend(SchemaMaker *maker, const Field *schema, const Field *given,
                                  json_t *json, icepin_error *error) {
    json_t *members = json_member(json, "fields");
    FieldFinder in_schema = {schema, maker->arena}, in_given = {given, maker->arena};
    Field all = *schema;
    TRY(ARENA_NEW(maker->arena, all.children, schema->child_count + given->child_count, error));
    memcpy(all.children, schema->children, schema->child_count * sizeof *all.children);
    for (size_t i = 0; i < given->child_count; i++) {
        const Field *column = &given->children[i],
                    *match = field_finder_match(&in_schema, &in_given, column->name);
        if (!match && column->type.kind == TYPE_UNKNOWN && maker->format_version < 3)
            continue; /* It has no value to lose, and no type until a later file brings one. */
        if (!match)
            all.children[all.child_count++] = *column;
        TRY(match ? extend_type(maker, match, column,
                                json_array_get(members, (size_t)(match - schema->children)), "type",
                                error)
                  : add_column(maker, column, members, error));
    }
    return check_no_twins(&all, schema->child_count, schema->name, maker->arena->allocator, error);
}

json_t *table_schema_json(const LoadedTable *table) {
    json_t *schemas = json_member(table->json, "schemas");
    return json_array_get(
        schemas, json_find(schemas, "schema-id", json_member(table->json, "current-schema-id")));
}
