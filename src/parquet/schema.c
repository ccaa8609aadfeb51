#include "parquet/schema.h"

#include "column/meaning.h"
#include "parquet/annotation.h"

/* Walks the elements, which the footer lists depth first. */
typedef struct SchemaBuilder {
    const SchemaElement *next;
    const SchemaElement *end;
    Arena *arena;
    ParquetSchema *schema;
    uint32_t node_count;
} SchemaBuilder;

/* Where a field stands: its levels if it is required, and its depth. */
typedef struct NodePosition {
    ParquetNode levels;
    size_t depth;
} NodePosition;

static icepin_status build_field(SchemaBuilder *builder, NodePosition place, Field *out,
                                 icepin_error *error);
static icepin_status build_value(SchemaBuilder *builder, NodePosition place, Field *out,
                                 icepin_error *error);

static NodePosition below(NodePosition place) {
    place.depth++;
    return place;
}

static NodePosition inside_list(NodePosition place) {
    place.levels.repetition++;
    place.levels.exists = ++place.levels.defined;
    return below(place);
}

static icepin_status damaged(icepin_error *error) {
    return FAIL(error, ICEPIN_CORRUPT, "the schema in the footer is damaged");
}

/* Starts a required field for the next element, without taking the element. */
static icepin_status start_field(SchemaBuilder *builder, NodePosition place, Field *out,
                                 icepin_error *error) {
    const SchemaElement *element = builder->next;
    if (element == builder->end || element->child_count >= (size_t)(builder->end - element))
        return damaged(error);
    TRY(field_check_depth(place.depth, error));
    *out = (Field){.id = element->id, .required = true, .source = builder->node_count++};
    builder->schema->nodes[out->source] = place.levels;
    return ARENA_COPY(builder->arena, out->name, element->name.data, element->name.size, error);
}

static icepin_status build_primitive(SchemaBuilder *builder, Field *field, icepin_error *error) {
    ParquetSchema *schema = builder->schema;
    ParquetNode *node = &schema->nodes[field->source];
    node->column = (uint32_t)schema->column_count++;
    ParquetColumn *column = &schema->columns[node->column];
    *column = (ParquetColumn){.name = field->name, .levels = *node};
    const SchemaElement *element = builder->next++;
    TRY(schema_element_describe(element, column, error));
    field->type = column->type;
    if (!type_is_spatial(field->type))
        return ICEPIN_OK;
    if (element->edges < 0 || element->edges >= EDGES_COUNT) {
        column->unsupported = "a geography with an unknown edge algorithm";
        return ICEPIN_OK;
    }
    Frame frame = {element->crs,
                   field->type.alias == ALIAS_GEOMETRY ? EDGES_PLANAR : element->edges};
    return meaning_set_frame(field, frame, builder->arena, error);
}

static icepin_status build_struct(SchemaBuilder *builder, NodePosition place, Field *field,
                                  icepin_error *error) {
    const SchemaElement *element = builder->next++;
    field->type = (Type){.kind = TYPE_STRUCT,
                         .alias = element->logical == LOGICAL_VARIANT ? ALIAS_VARIANT : ALIAS_NONE};
    field->child_count = element->child_count;
    TRY(ARENA_NEW(builder->arena, field->children, field->child_count, error));
    for (size_t i = 0; i < field->child_count; i++)
        TRY(build_field(builder, below(place), &field->children[i], error));
    return ICEPIN_OK;
}

/* Makes `field` a list or a map, and returns its child. */
static icepin_status make_repeated(SchemaBuilder *builder, TypeKind kind, Field *field,
                                   icepin_error *error) {
    field->type = (Type){.kind = kind};
    field->child_count = 1;
    return ARENA_NEW(builder->arena, field->children, 1, error);
}

/* Parquet's compatibility rules: whether a list has two levels, and not the usual three. */
static bool is_element_itself(const SchemaElement *list, const SchemaElement *repeated,
                              const SchemaElement *end) {
    if (repeated->child_count != 1 || repeated + 1 == end ||
        repeated[1].repetition == REPETITION_REPEATED)
        return true;
    return slice_equal(repeated->name, slice_of("array")) ||
           (slice_starts_with(repeated->name, list->name) &&
            slice_equal(slice_after(repeated->name, list->name.size), slice_of("_tuple")));
}

static icepin_status build_list(SchemaBuilder *builder, NodePosition place, Field *field,
                                icepin_error *error) {
    const SchemaElement *list = builder->next++;
    TRY(make_repeated(builder, TYPE_LIST, field, error));
    if (is_element_itself(list, builder->next, builder->end))
        return build_value(builder, inside_list(place), field->children, error);
    builder->next++;
    return build_field(builder, inside_list(place), field->children, error);
}

static icepin_status build_map(SchemaBuilder *builder, NodePosition place, Field *field,
                               icepin_error *error) {
    builder->next++;
    TRY(make_repeated(builder, TYPE_MAP, field, error));
    Field *entry = field->children;
    TRY(start_field(builder, inside_list(place), entry, error));
    TRY(build_struct(builder, inside_list(place), entry, error));
    entry->id = FIELD_ID_NONE;
    entry->children[0].required = true; /* Some writers call the key optional. */
    return ICEPIN_OK;
}

/* Builds the next element as one value, whatever its repetition says. */
static icepin_status build_value(SchemaBuilder *builder, NodePosition place, Field *out,
                                 icepin_error *error) {
    TRY(start_field(builder, place, out, error));
    const SchemaElement *element = builder->next;
    if (element->physical >= 0)
        return build_primitive(builder, out, error);
    bool wraps_repeated = element->child_count == 1 && element[1].repetition == REPETITION_REPEATED;
    if (wraps_repeated && element->logical == LOGICAL_MAP && element[1].child_count == 2)
        return build_map(builder, place, out, error);
    /* A map without values is a list of its keys. */
    if (wraps_repeated && (element->logical == LOGICAL_LIST || element->logical == LOGICAL_MAP))
        return build_list(builder, place, out, error);
    return build_struct(builder, place, out, error);
}

static icepin_status build_field(SchemaBuilder *builder, NodePosition place, Field *out,
                                 icepin_error *error) {
    if (builder->next == builder->end)
        return damaged(error);
    Repetition repetition = builder->next->repetition;
    if (repetition == REPETITION_REPEATED) {
        TRY(start_field(builder, place, out, error));
        TRY(make_repeated(builder, TYPE_LIST, out, error));
        TRY(build_value(builder, inside_list(place), out->children, error));
        out->children->id = FIELD_ID_NONE;
        return ICEPIN_OK;
    }
    if (repetition == REPETITION_OPTIONAL)
        place.levels.defined++;
    TRY(build_value(builder, place, out, error));
    out->required = repetition == REPETITION_REQUIRED;
    return ICEPIN_OK;
}

static icepin_status build_root(SchemaBuilder *builder, icepin_error *error) {
    ParquetSchema *schema = builder->schema;
    size_t count = (size_t)(builder->end - builder->next);
    /* A bare repeated element makes two fields. */
    TRY(ARENA_NEW(builder->arena, schema->nodes, 2 * count, error));
    TRY(ARENA_NEW(builder->arena, schema->columns, count, error));
    TRY(start_field(builder, (NodePosition){0}, &schema->root, error));
    TRY(build_struct(builder, (NodePosition){0}, &schema->root, error));
    schema->root.id = FIELD_ID_NONE;
    return builder->next == builder->end ? ICEPIN_OK : damaged(error);
}

/* A column is an element without children, and no more than two elements make a level above it. */
static icepin_status parse_elements(Thrift *thrift, ThriftType type, const Limits *limits,
                                    Buffer *out, icepin_error *error) {
    size_t columns = 0, groups_in_a_row = 0;
    for (size_t count = thrift_list(thrift, type, &type); count > 0; count--) {
        SchemaElement element = schema_element_parse(thrift);
        if (thrift->failed)
            return damaged(error);
        columns += element.child_count == 0;
        groups_in_a_row = element.child_count == 0 ? 0 : groups_in_a_row + 1;
        TRY(limit_check(limits, LIMIT_COLUMNS, "the schema has at least", columns, error));
        TRY(field_check_depth(groups_in_a_row / 2, error));
        TRY(buffer_append(out, &element, sizeof element, error));
    }
    return out->size > 0 ? ICEPIN_OK : damaged(error);
}

icepin_status parquet_schema_parse(Thrift *thrift, ThriftType type, const Limits *limits,
                                   Arena *arena, ParquetSchema *out, icepin_error *error) {
    *out = (ParquetSchema){0};
    SCOPED(buffer_free) Buffer elements = {.allocator = arena->allocator};
    TRY(parse_elements(thrift, type, limits, &elements, error));
    const SchemaElement *first = BUFFER_ITEMS(&elements, SchemaElement);
    SchemaBuilder builder = {first, first + BUFFER_COUNT(&elements, SchemaElement), arena, out, 0};
    TRY(build_root(&builder, error));
    return field_check_limits(&out->root, limits, error);
}
