#include "iceberg/name_mapping.h"

#include <stdlib.h>

#include "base/json.h"

static int compare_names(const void *first, const void *second) {
    const MappedName *a = first, *b = second;
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->entry, b->entry);
}

static icepin_status sort_names(NameMapping *parent, Arena *arena, icepin_error *error) {
    for (size_t i = 0; i < parent->child_count; i++)
        parent->child_name_count += parent->children[i].name_count;
    TRY(ARENA_NEW(arena, parent->child_names, parent->child_name_count, error));
    MappedName *next = parent->child_names;
    for (size_t i = 0; i < parent->child_count; i++)
        for (size_t j = 0; j < parent->children[i].name_count; j++)
            *next++ = (MappedName){parent->children[i].names[j], &parent->children[i]};
    qsort(parent->child_names, parent->child_name_count, sizeof *next, compare_names);
    return ICEPIN_OK;
}

static icepin_status parse_children(const json_t *array, size_t depth, Arena *arena,
                                    NameMapping *parent, icepin_error *error) {
    parent->child_count = json_array_size(array);
    if (parent->child_count == 0)
        return ICEPIN_OK;
    TRY(field_check_depth(depth + 1, error));
    TRY(ARENA_NEW(arena, parent->children, parent->child_count, error));
    for (size_t i = 0; i < parent->child_count; i++) {
        const json_t *json = json_array_get(array, i);
        NameMapping *child = &parent->children[i];
        json_t *fields;
        TRY(json_optional_int32(json, "field-id", FIELD_ID_NONE, &child->id, error));
        TRY(json_optional_texts(json, "names", arena, &child->names, &child->name_count, error));
        TRY(json_optional_array(json, "fields", &fields, error));
        TRY(parse_children(fields, depth + 1, arena, child, error));
    }
    return sort_names(parent, arena, error);
}

icepin_status name_mapping_parse(Slice text, Arena *arena, const NameMapping **out,
                                 icepin_error *error) {
    NameMapping *root;
    json_auto_t *json = NULL;
    TRY(ARENA_NEW(arena, root, 1, error));
    root->id = FIELD_ID_NONE;
    *out = root;
    icepin_status status = json_parse(text, &json, error);
    if (status == ICEPIN_OK)
        status = json_is_array(json) ? parse_children(json, 0, arena, root, error)
                                     : FAIL(error, ICEPIN_CORRUPT, "it is not a JSON array");
    return error_in(status, "the name mapping", error);
}

bool schema_has_ids(const Field *schema) {
    for (size_t i = 0; i < schema->child_count; i++)
        if (schema->children[i].id != FIELD_ID_NONE || schema_has_ids(&schema->children[i]))
            return true;
    return false;
}

static const NameMapping *find_name(const NameMapping *parent, const char *name) {
    size_t count = parent ? parent->child_name_count : 0, low = 0;
    BISECT(low, count, middle, strcmp(parent->child_names[middle].name, name) < 0);
    bool is_found = low < count && strcmp(parent->child_names[low].name, name) == 0;
    return is_found ? parent->child_names[low].entry : NULL;
}

/* The parts of lists and maps go by fixed names, whatever the file calls them. */
static const char *mapped_name(const Field *parent, bool is_entries, size_t child) {
    if (is_entries)
        return child == 0 ? "key" : "value";
    return parent->type.kind == TYPE_LIST ? "element" : parent->children[child].name;
}

/* Gives `field` children of its own, with their IDs. `mapping` may be NULL. */
static icepin_status map_children(const NameMapping *mapping, Field *field, bool is_entries,
                                  Arena *arena, icepin_error *error) {
    TRY(ARENA_COPY(arena, field->children, field->children, field->child_count, error));
    bool is_map = field->type.kind == TYPE_MAP;
    for (size_t i = 0; i < field->child_count; i++) {
        const NameMapping *entry =
            is_map ? mapping : find_name(mapping, mapped_name(field, is_entries, i));
        field->children[i].id = entry && !is_map ? entry->id : FIELD_ID_NONE;
        TRY(map_children(entry, &field->children[i], is_map, arena, error));
    }
    return ICEPIN_OK;
}

icepin_status name_mapping_apply(const NameMapping *mapping, const Field *schema, Arena *arena,
                                 Field *out, icepin_error *error) {
    *out = *schema;
    TRY(map_children(mapping, out, false, arena, error));
    for (size_t i = 0; !mapping && i < out->child_count; i++)
        if (out->children[i].type.kind != TYPE_STRUCT)
            out->children[i].id = (int32_t)i + 1;
    return ICEPIN_OK;
}

/* The entries of one level, with objects in which to find them. */
typedef struct MappingLevel {
    json_t *entries;
    json_t *by_name;
    json_t *by_id; /* By the digits. */
} MappingLevel;

typedef struct IdText {
    char text[sizeof "-9223372036854775808"];
} IdText;

static IdText digits_of(json_int_t id) {
    IdText digits;
    (void)snprintf(digits.text, sizeof digits.text, "%" JSON_INTEGER_FORMAT, id);
    return digits;
}

static icepin_status note_entry(const MappingLevel *level, json_t *entry, icepin_error *error) {
    const json_t *id = json_member(entry, "field-id"), *names = json_member(entry, "names");
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_is_string(json_array_get(names, i)))
            TRY(json_set(level->by_name, json_string_value(json_array_get(names, i)), json_true(),
                         error));
    if (!id)
        return ICEPIN_OK;
    return json_set_if_absent(level->by_id, digits_of(json_integer_value(id)).text,
                              json_incref(entry), error);
}

static icepin_status extend_entries(json_t *entries, const Field *parent, icepin_error *error);

static icepin_status cover_field(const MappingLevel *level, const Field *field,
                                 icepin_error *error) {
    json_t *entry = json_member(level->by_id, digits_of(field->id).text);
    if (!json_member(level->by_name, field->name)) {
        if (!entry)
            TRY(json_append(level->entries, entry = json_pack("{si}", "field-id", field->id),
                            error));
        TRY(json_set_if_absent(entry, "names", json_array(), error));
        TRY(json_append(json_member(entry, "names"), json_string(field->name), error));
        TRY(note_entry(level, entry, error));
    }
    if (!entry || field->child_count == 0 || field->type.alias != ALIAS_NONE)
        return ICEPIN_OK;
    TRY(json_set_if_absent(entry, "fields", json_array(), error));
    return extend_entries(json_member(entry, "fields"), field, error);
}

static icepin_status extend_entries(json_t *entries, const Field *parent, icepin_error *error) {
    json_auto_t *by_name = json_object();
    json_auto_t *by_id = json_object();
    MappingLevel level = {entries, by_name, by_id};
    if (parent->type.kind == TYPE_MAP)
        parent = parent->children;
    for (size_t i = 0; i < json_array_size(entries); i++)
        TRY(note_entry(&level, json_array_get(entries, i), error));
    for (size_t i = 0; i < parent->child_count; i++)
        TRY(cover_field(&level, &parent->children[i], error));
    return ICEPIN_OK;
}

icepin_status name_mapping_extend(const char *text, const Field *schema, Arena *arena,
                                  const char **out, icepin_error *error) {
    json_auto_t *json = NULL;
    TRY(json_parse(slice_of(text ? text : "[]"), &json, error));
    TRY(extend_entries(json, schema, error));
    return json_to_text(json, JSON_COMPACT, arena, out, error);
}
