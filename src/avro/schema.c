#include "avro/schema.h"

#include "base/json.h"

/* References are written out, so a short text could stand for a vast tree. Enum symbols and the
 * nodes that are no columns, such as records, have this much room for each column of the limit. */
enum { NODES_PER_COLUMN = 4 };

typedef struct AvroSchemaParser {
    const Limits *limits;
    Arena *arena;
    json_t *named; /* For each full name: its definition, and the namespace around that. */
    uint32_t node_count;
    size_t first_bytes; /* Those that the arena had at the start. */
} AvroSchemaParser;

/* Where in the schema a type stands. */
typedef struct AvroScope {
    const char *space;
    size_t depth;
} AvroScope;

static const struct {
    const char *name;
    AvroKind kind;
    TypeKind type;
    size_t size;
} primitives[] = {
    {"null", AVRO_NULL, TYPE_UNKNOWN, 0},  {"int", AVRO_INT, TYPE_INT32, 0},
    {"long", AVRO_LONG, TYPE_INT64, 0},    {"string", AVRO_STRING, TYPE_STRING, 0},
    {"bytes", AVRO_BYTES, TYPE_BINARY, 0}, {"boolean", AVRO_BOOLEAN, TYPE_BOOLEAN, 1},
    {"float", AVRO_FLOAT, TYPE_FLOAT, 4},  {"double", AVRO_DOUBLE, TYPE_DOUBLE, 8},
};

static const struct {
    const char *name;
    AvroKind kind;
    Type type;
} logical_types[] = {
    {"date", AVRO_INT, {.kind = TYPE_DATE}},
    {"time-millis", AVRO_INT, {.kind = TYPE_TIME, .unit = UNIT_MICROS}},
    {"time-micros", AVRO_LONG, {.kind = TYPE_TIME, .unit = UNIT_MICROS}},
    {"timestamp-millis", AVRO_LONG, {.kind = TYPE_TIMESTAMP, .unit = UNIT_MILLIS}},
    {"timestamp-micros", AVRO_LONG, {.kind = TYPE_TIMESTAMP, .unit = UNIT_MICROS}},
    {"timestamp-nanos", AVRO_LONG, {.kind = TYPE_TIMESTAMP, .unit = UNIT_NANOS}},
    {"local-timestamp-millis", AVRO_LONG, {.kind = TYPE_TIMESTAMP, .unit = UNIT_MILLIS}},
    {"local-timestamp-micros", AVRO_LONG, {.kind = TYPE_TIMESTAMP, .unit = UNIT_MICROS}},
    {"local-timestamp-nanos", AVRO_LONG, {.kind = TYPE_TIMESTAMP, .unit = UNIT_NANOS}},
    {"uuid", AVRO_STRING, {.kind = TYPE_UUID}},
};

static icepin_status parse_type(AvroSchemaParser *parser, json_t *json, AvroScope place,
                                AvroNode *node, icepin_error *error);

/* The text of a string, and else "". */
static const char *text_of(const json_t *json) {
    const char *text = json_string_value(json);
    return text ? text : "";
}

static icepin_status read_id(const json_t *json, const char *key, int32_t *id,
                             icepin_error *error) {
    return json_optional_int32(json, key, FIELD_ID_NONE, id, error);
}

static void summarise(AvroNode *node) {
    bool is_record = node->kind == AVRO_RECORD, all_varints = true;
    node->is_empty =
        is_record || node->kind == AVRO_NULL || (node->kind == AVRO_FIXED && !node->size);
    node->varints = node->kind == AVRO_INT || node->kind == AVRO_LONG;
    for (size_t i = 0; is_record && i < node->child_count; i++) {
        node->is_empty = node->is_empty && node->children[i].is_empty;
        node->varints += node->children[i].varints;
        all_varints = all_varints && node->children[i].varints > 0;
    }
    if (!all_varints || node->branch_count > 0)
        node->varints = 0;
    node->is_empty = node->is_empty && node->branch_count == 0;
}

static icepin_status check_room(const AvroSchemaParser *parser, size_t count, icepin_error *error) {
    return limit_check(parser->limits, LIMIT_COLUMNS, "it is as large as at least",
                       (parser->node_count + count) / NODES_PER_COLUMN, error);
}

static icepin_status add_children(AvroSchemaParser *parser, AvroNode *node, size_t count,
                                  icepin_error *error) {
    TRY(check_room(parser, count, error));
    TRY(ARENA_NEW(parser->arena, node->children, count, error));
    node->child_count = count;
    for (size_t i = 0; i < count; i++)
        node->children[i] = (AvroNode){.id = FIELD_ID_NONE, .number = parser->node_count++};
    return ICEPIN_OK;
}

static icepin_status parse_child(AvroSchemaParser *parser, json_t *json, AvroScope place,
                                 AvroNode *child, icepin_error *error) {
    icepin_status status = field_check_depth(++place.depth, error);
    if (status != ICEPIN_OK) {
        error_add_prefix(error, "field '%s' is of a recursive type, or too deep", child->name);
        return status;
    }
    TRY(parse_type(parser, json, place, child, error));
    summarise(child);
    return ICEPIN_OK;
}

static icepin_status qualify(AvroSchemaParser *parser, const char *space, const char *name,
                             const char **out, icepin_error *error) {
    *out = name;
    if (!*space || strchr(name, '.'))
        return ICEPIN_OK;
    return arena_format(parser->arena, out, error, "%s.%s", space, name);
}

/* Notes a named type, and moves `place` into its namespace. */
static icepin_status define(AvroSchemaParser *parser, json_t *json, AvroScope *place,
                            icepin_error *error) {
    const char *space = json_string_value(json_member(json, "namespace")), *name;
    TRY(qualify(parser, space ? space : place->space, text_of(json_member(json, "name")), &name,
                error));
    if (!json_object_get(parser->named, name) &&
        json_object_set_new(parser->named, name, json_pack("[Os]", json, place->space)) != 0)
        return OUT_OF_MEMORY(error);
    const char *dot = strrchr(name, '.');
    return ARENA_COPY(parser->arena, place->space, name, dot ? (size_t)(dot - name) : 0, error);
}

static icepin_status parse_name(AvroSchemaParser *parser, const char *name, AvroScope place,
                                AvroNode *node, icepin_error *error) {
    for (size_t i = 0; i < COUNT_OF(primitives); i++) {
        if (strcmp(name, primitives[i].name) == 0) {
            node->kind = primitives[i].kind;
            node->type.kind = primitives[i].type;
            node->size = primitives[i].size;
            return ICEPIN_OK;
        }
    }
    const char *full_name;
    TRY(qualify(parser, place.space, name, &full_name, error));
    const json_t *entry = json_object_get(parser->named, full_name);
    if (!entry && !(entry = json_object_get(parser->named, name)))
        return FAIL(error, ICEPIN_CORRUPT, "field '%s' is of the undefined type '%s'", node->name,
                    name);
    place.space = text_of(json_array_get(entry, 1));
    return parse_type(parser, json_array_get(entry, 0), place, node, error);
}

static icepin_status parse_record(AvroSchemaParser *parser, json_t *json, AvroScope place,
                                  AvroNode *node, icepin_error *error) {
    json_t *fields;
    node->kind = AVRO_RECORD;
    node->type.kind = TYPE_STRUCT;
    TRY(define(parser, json, &place, error));
    TRY(json_need_array(json, "fields", &fields, error));
    TRY(add_children(parser, node, json_array_size(fields), error));
    for (size_t i = 0; i < node->child_count; i++) {
        const json_t *field = json_array_get(fields, i);
        AvroNode *child = &node->children[i];
        TRY(json_need_text(field, "name", parser->arena, &child->name, error));
        TRY(read_id(field, "field-id", &child->id, error));
        TRY(parse_child(parser, json_member(field, "type"), place, child, error));
    }
    return ICEPIN_OK;
}

static icepin_status parse_array(AvroSchemaParser *parser, json_t *json, AvroScope place,
                                 AvroNode *node, icepin_error *error) {
    node->kind = AVRO_ARRAY;
    node->type.kind = TYPE_LIST;
    TRY(add_children(parser, node, 1, error));
    node->children->name = "element";
    TRY(read_id(json, "element-id", &node->children->id, error));
    return parse_child(parser, json_member(json, "items"), place, node->children, error);
}

static void make_map(AvroNode *array) {
    AvroNode *entries = array->children;
    array->type.kind = TYPE_MAP;
    entries->name = "entries";
    entries->id = FIELD_ID_NONE;
    entries->children[0].name = "key";
    entries->children[1].name = "value";
}

static icepin_status parse_map(AvroSchemaParser *parser, json_t *json, AvroScope place,
                               AvroNode *node, icepin_error *error) {
    node->kind = AVRO_ARRAY;
    TRY(add_children(parser, node, 1, error));
    AvroNode *entries = node->children;
    entries->kind = AVRO_RECORD;
    entries->type.kind = TYPE_STRUCT;
    TRY(add_children(parser, entries, 2, error));
    make_map(node);
    TRY(read_id(json, "key-id", &entries->children[0].id, error));
    TRY(read_id(json, "value-id", &entries->children[1].id, error));
    place.depth++;
    TRY(parse_name(parser, "string", place, &entries->children[0], error));
    return parse_child(parser, json_member(json, "values"), place, &entries->children[1], error);
}

static icepin_status parse_enum(AvroSchemaParser *parser, json_t *json, AvroScope place,
                                AvroNode *node, icepin_error *error) {
    json_t *symbols;
    node->kind = AVRO_ENUM;
    node->type.kind = TYPE_STRING;
    TRY(define(parser, json, &place, error));
    TRY(json_need_array(json, "symbols", &symbols, error));
    node->size = json_array_size(symbols);
    TRY(check_room(parser, node->size, error));
    parser->node_count += (uint32_t)node->size;
    TRY(ARENA_NEW(parser->arena, node->symbols, node->size, error));
    for (size_t i = 0; i < node->size; i++) {
        const char *symbol;
        TRY(arena_text(parser->arena, text_of(json_array_get(symbols, i)), &symbol, error));
        node->symbols[i] = slice_of(symbol);
    }
    return ICEPIN_OK;
}

static icepin_status parse_fixed(AvroSchemaParser *parser, json_t *json, AvroScope place,
                                 AvroNode *node, icepin_error *error) {
    int32_t size;
    TRY(define(parser, json, &place, error));
    TRY(json_need_int32(json, "size", &size, error));
    if (size < 0)
        return FAIL(error, ICEPIN_CORRUPT, "field '%s' has a negative size", node->name);
    node->kind = AVRO_FIXED;
    node->type = (Type){.kind = size > 0 ? TYPE_FIXED : TYPE_BINARY, .length = size};
    node->size = (size_t)size;
    return ICEPIN_OK;
}

static void annotate_decimal(const json_t *json, AvroNode *node) {
    json_int_t precision = json_integer_value(json_member(json, "precision"));
    json_int_t scale = json_integer_value(json_member(json, "scale"));
    if ((node->kind == AVRO_BYTES || node->kind == AVRO_FIXED) && precision >= 1 &&
        precision <= DECIMAL_MOST_DIGITS && scale >= 0 && scale <= precision)
        node->type =
            (Type){.kind = TYPE_DECIMAL, .precision = (uint8_t)precision, .scale = (uint8_t)scale};
}

static bool is_pair(const AvroNode *node) {
    return node->kind == AVRO_RECORD && node->child_count == 2;
}

/* As Avro demands, a logical type that is unknown or does not fit is passed over. */
static void annotate(const json_t *json, const char *logical, AvroNode *node) {
    if (strcmp(logical, "decimal") == 0)
        annotate_decimal(json, node);
    else if (strcmp(logical, "uuid") == 0 && node->kind == AVRO_FIXED && node->size == 16)
        node->type = (Type){.kind = TYPE_UUID};
    else if (strcmp(logical, "map") == 0 && node->kind == AVRO_ARRAY && is_pair(node->children))
        make_map(node);
    else if (strcmp(logical, "variant") == 0 && is_pair(node))
        node->type.alias = ALIAS_VARIANT;
    for (size_t i = 0; i < COUNT_OF(logical_types); i++)
        if (node->kind == logical_types[i].kind && strcmp(logical, logical_types[i].name) == 0)
            node->type = logical_types[i].type;
    const json_t *adjusts = json_member(json, "adjust-to-utc");
    if (node->type.kind == TYPE_TIMESTAMP)
        node->type.utc = json_is_true(adjusts) || strcmp(text_of(adjusts), "true") == 0;
}

static icepin_status parse_object(AvroSchemaParser *parser, json_t *json, AvroScope place,
                                  AvroNode *node, icepin_error *error) {
    const char *type = text_of(json_member(json, "type"));
    if (strcmp(type, "record") == 0)
        TRY(parse_record(parser, json, place, node, error));
    else if (strcmp(type, "array") == 0)
        TRY(parse_array(parser, json, place, node, error));
    else if (strcmp(type, "map") == 0)
        TRY(parse_map(parser, json, place, node, error));
    else if (strcmp(type, "enum") == 0)
        TRY(parse_enum(parser, json, place, node, error));
    else if (strcmp(type, "fixed") == 0)
        TRY(parse_fixed(parser, json, place, node, error));
    else
        TRY(parse_name(parser, type, place, node, error));
    const char *logical = json_string_value(json_member(json, "logicalType"));
    if (logical)
        annotate(json, logical, node);
    return ICEPIN_OK;
}

static bool is_null_type(const json_t *json) {
    return strcmp(text_of(json_is_object(json) ? json_member(json, "type") : json), "null") == 0;
}

static icepin_status parse_union(AvroSchemaParser *parser, json_t *json, AvroScope place,
                                 AvroNode *node, icepin_error *error) {
    size_t count = json_array_size(json);
    bool null_is_first = count == 2 && is_null_type(json_array_get(json, 0));
    bool is_option = null_is_first || (count == 2 && is_null_type(json_array_get(json, 1)));
    if (node->branch_count > 0 || (count != 1 && !is_option))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "field '%s' is a union of several types, which Iceberg does not allow",
                    node->name);
    node->branch_count = (uint8_t)count;
    node->branch = null_is_first;
    return parse_type(parser, json_array_get(json, node->branch), place, node, error);
}

static icepin_status parse_type(AvroSchemaParser *parser, json_t *json, AvroScope place,
                                AvroNode *node, icepin_error *error) {
    TRY(limit_check(parser->limits, LIMIT_METADATA_BYTES, "it expands to at least",
                    parser->arena->bytes - parser->first_bytes, error));
    if (json_is_array(json))
        return parse_union(parser, json, place, node, error);
    if (json_is_object(json))
        return parse_object(parser, json, place, node, error);
    return parse_name(parser, text_of(json), place, node, error);
}

icepin_status avro_schema_parse(Slice text, const Limits *limits, Arena *arena, AvroNode *out,
                                icepin_error *error) {
    AvroSchemaParser parser = {limits, arena, json_object(), 1, arena->bytes};
    json_t *json = NULL;
    icepin_status status;
    *out = (AvroNode){.name = "", .id = FIELD_ID_NONE};
    if (!parser.named)
        return OUT_OF_MEMORY(error);
    TRY_OR_DONE(json_parse(text, &json, error));
    TRY_OR_DONE(parse_type(&parser, json, (AvroScope){"", 0}, out, error));
    summarise(out);
    if (out->kind != AVRO_RECORD || out->branch_count > 0)
        status = FAIL(error, ICEPIN_UNSUPPORTED, "it is not a record");
done:
    json_decref(parser.named);
    json_decref(json);
    return error_in(status, "the Avro schema", error);
}

icepin_status avro_schema_to_field(const AvroNode *node, Arena *arena, Field *out,
                                   icepin_error *error) {
    *out = (Field){.name = node->name,
                   .id = node->id,
                   .required = node->branch_count < 2 && node->kind != AVRO_NULL,
                   .type = node->type,
                   .child_count = node->child_count,
                   .source = node->number};
    TRY(ARENA_NEW(arena, out->children, node->child_count, error));
    for (size_t i = 0; i < node->child_count; i++)
        TRY(avro_schema_to_field(&node->children[i], arena, &out->children[i], error));
    if (node->type.kind == TYPE_MAP)
        out->children->required = true;
    return ICEPIN_OK;
}

const AvroNode *avro_schema_child(const AvroNode *record, int32_t id) {
    for (size_t i = 0; record->kind == AVRO_RECORD && i < record->child_count; i++)
        if (record->children[i].id == id)
            return &record->children[i];
    return NULL;
}
