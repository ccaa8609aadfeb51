#include "parquet/writer_schema.h"

#include "column/meaning.h"

PhysicalType stored_type(Type type) {
    switch (type.kind) {
    case TYPE_BOOLEAN:
        return PHYSICAL_BOOLEAN;
    case TYPE_FLOAT:
        return PHYSICAL_FLOAT;
    case TYPE_DOUBLE:
        return PHYSICAL_DOUBLE;
    case TYPE_STRING:
    case TYPE_BINARY:
        return PHYSICAL_BYTE_ARRAY;
    case TYPE_FLOAT16:
    case TYPE_FIXED:
    case TYPE_UUID:
        return PHYSICAL_FIXED;
    case TYPE_DECIMAL:
        return type.precision <= 9    ? PHYSICAL_INT32
               : type.precision <= 18 ? PHYSICAL_INT64
                                      : PHYSICAL_FIXED;
    default:
        return type_width(type) == 8 ? PHYSICAL_INT64 : PHYSICAL_INT32;
    }
}

static size_t stored_width(Type type) {
    PhysicalType physical = stored_type(type);
    if (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64)
        return physical == PHYSICAL_INT32 ? 4 : 8;
    if (type.kind != TYPE_DECIMAL)
        return type_width(type);
    return decimal_to_bytes(power_of_ten(type.precision) - 1, (uint8_t[16]){0}).size;
}

bool is_stored_as_held(Type type) {
    return type.kind != TYPE_DECIMAL && stored_width(type) == type_width(type);
}

/* It writes whole words, and so uses the slack of `to`. */
static void narrow_decimals(DenseValues values, size_t width, uint8_t *to) {
    for (size_t i = 0; i < values.count; i++, to += width) {
        Uint128 unscaled;
        memcpy(&unscaled, values.data + 16 * i, 16);
        if (width <= 8) {
            store_u64(to, (uint64_t)unscaled);
        } else {
            unscaled <<= 8 * (16 - width);
            store_u64_big_endian(to, (uint64_t)(unscaled >> 64));
            store_u64_big_endian(to + 8, (uint64_t)unscaled);
        }
    }
}

static void widen_integers(DenseValues values, bool is_signed, uint8_t *to) {
    uint32_t sign = !is_signed ? 0 : values.width == 1 ? 0x80 : 0x8000;
    for (size_t i = 0; i < values.count; i++) {
        uint32_t bits = values.width == 1 ? values.data[i] : load_u16(values.data + 2 * i);
        store_u32(to + 4 * i, (bits ^ sign) - sign);
    }
}

static void put_converted(Type type, DenseValues values, Buffer *out) {
    size_t width = stored_width(type);
    if (!buffer_has_room(out, values.count * width))
        return;
    if (type.kind == TYPE_DECIMAL)
        narrow_decimals(values, width, buffer_end(out));
    else
        widen_integers(values, type.kind < TYPE_UINT8, buffer_end(out));
    out->size += values.count * width;
}

icepin_status stored_values(Type type, DenseValues *values, Buffer *scratch, icepin_error *error) {
    if (is_stored_as_held(type))
        return ICEPIN_OK;
    buffer_clear(scratch);
    put_converted(type, *values, scratch);
    *values = (DenseValues){scratch->data, NULL, stored_width(type), values->count};
    return buffer_status(scratch, error);
}

void stored_value_put(Type type, Value value, Buffer *out) {
    if (type_class(type) == CLASS_BYTES) {
        buffer_put(out, value.bytes.data, value.bytes.size);
        return;
    }
    uint8_t held[16];
    value_store(type, value, held);
    if (is_stored_as_held(type))
        buffer_put(out, held, type_width(type));
    else
        put_converted(type, (DenseValues){held, NULL, type_width(type), 1}, out);
}

/* The step to child `index`. `in_map` says that `parent` is the entry of a map. Parquet fixes the
 * names inside lists and maps, and that keys are required. */
static LeafStep step_to_child(const Field *parent, bool in_map, size_t index) {
    const Field *field = &parent->children[index];
    LeafStep step = {field, field->name, index,
                     !field->required || field->type.kind == TYPE_UNKNOWN};
    if (parent->type.kind == TYPE_LIST)
        step.name = "element";
    else if (parent->type.kind == TYPE_MAP)
        step = (LeafStep){field, "key_value", index, false};
    else if (in_map)
        step = (LeafStep){field, index ? "value" : "key", index, index && step.optional};
    return step;
}

typedef struct LeafLister {
    Arena *arena;
    Buffer *leaves;
    LeafStep steps[FIELD_MOST_DEPTH + 1];
} LeafLister;

/* `leaf` describes the way down to `field` so far. */
static icepin_status list_leaves(LeafLister *lister, const Field *field, bool in_map,
                                 WriterLeaf leaf, icepin_error *error) {
    if (!type_is_nested(field->type)) {
        leaf.type = field->type;
        TRY(ARENA_COPY(lister->arena, leaf.steps, lister->steps, leaf.depth, error));
        return buffer_append(lister->leaves, &leaf, sizeof leaf, error);
    }
    if (field->child_count == 0 && leaf.depth == 0)
        return FAIL(error, ICEPIN_UNSUPPORTED, "a Parquet file needs at least one column");
    if (field->child_count == 0 || leaf.depth == COUNT_OF(lister->steps))
        return FAIL(error, ICEPIN_UNSUPPORTED, "cannot write column '%s' to Parquet: it %s",
                    leaf.name, field->child_count ? "nests too deeply" : "is an empty struct");
    for (size_t i = 0; i < field->child_count; i++) {
        LeafStep step = lister->steps[leaf.depth] = step_to_child(field, in_map, i);
        WriterLeaf below = leaf;
        below.depth++;
        below.most_definition += (uint32_t)(step.optional + type_is_repeated(field->type));
        below.most_repetition += type_is_repeated(field->type);
        TRY(arena_format(lister->arena, &below.name, error, "%s%s%s", leaf.name,
                         leaf.depth ? "." : "", step.name));
        TRY(list_leaves(lister, step.field, field->type.kind == TYPE_MAP, below, error));
    }
    return ICEPIN_OK;
}

icepin_status writer_schema_list_leaves(const Field *schema, Arena *arena, Buffer *leaves,
                                        icepin_error *error) {
    LeafLister lister = {.arena = arena, .leaves = leaves};
    return list_leaves(&lister, schema, false, (WriterLeaf){.name = ""}, error);
}

void writer_schema_put_path(const WriterLeaf *leaf, ThriftWriter *parent, int id) {
    size_t count = leaf->depth;
    for (size_t i = 0; i < leaf->depth; i++)
        count += leaf->steps[i].field->type.kind == TYPE_LIST;
    thrift_put_list(parent, id, THRIFT_BINARY, count);
    for (size_t i = 0; i < leaf->depth; i++) {
        thrift_put_bare_binary(parent->out, slice_of(leaf->steps[i].name));
        if (leaf->steps[i].field->type.kind == TYPE_LIST)
            thrift_put_bare_binary(parent->out, slice_of("list"));
    }
}

static LogicalType logical_type_of(Type type) {
    static const LogicalType by_alias[] = {[ALIAS_GEOMETRY] = LOGICAL_GEOMETRY,
                                           [ALIAS_GEOGRAPHY] = LOGICAL_GEOGRAPHY,
                                           [ALIAS_VARIANT] = LOGICAL_VARIANT};
    static const LogicalType by_kind[] = {
        [TYPE_UNKNOWN] = LOGICAL_UNKNOWN, [TYPE_FLOAT16] = LOGICAL_FLOAT16,
        [TYPE_DECIMAL] = LOGICAL_DECIMAL, [TYPE_DATE] = LOGICAL_DATE,
        [TYPE_TIME] = LOGICAL_TIME,       [TYPE_TIMESTAMP] = LOGICAL_TIMESTAMP,
        [TYPE_STRING] = LOGICAL_STRING,   [TYPE_UUID] = LOGICAL_UUID,
        [TYPE_LIST] = LOGICAL_LIST,       [TYPE_MAP] = LOGICAL_MAP};
    if (type_is_integer(type) && type.kind != TYPE_INT32 && type.kind != TYPE_INT64)
        return LOGICAL_INTEGER;
    return type.alias != ALIAS_NONE ? by_alias[type.alias] : by_kind[type.kind];
}

static ConvertedType converted_type_of(Type type) {
    switch (logical_type_of(type)) {
    case LOGICAL_STRING:
        return CONVERTED_UTF8;
    case LOGICAL_MAP:
        return CONVERTED_MAP;
    case LOGICAL_LIST:
        return CONVERTED_LIST;
    case LOGICAL_DECIMAL:
        return CONVERTED_DECIMAL;
    case LOGICAL_DATE:
        return CONVERTED_DATE;
    case LOGICAL_TIME:
        return type.unit == UNIT_MICROS ? CONVERTED_TIME_MICROS : CONVERTED_NONE;
    case LOGICAL_TIMESTAMP:
        return type.unit == UNIT_MILLIS   ? CONVERTED_TIMESTAMP_MILLIS
               : type.unit == UNIT_MICROS ? CONVERTED_TIMESTAMP_MICROS
                                          : CONVERTED_NONE;
    case LOGICAL_INTEGER:
        return (type.kind >= TYPE_UINT8 ? CONVERTED_UINT_8 : CONVERTED_INT_8) +
               __builtin_ctzll(type_width(type));
    default:
        return CONVERTED_NONE;
    }
}

static void put_logical_type(const Field *field, ThriftWriter *element) {
    Type type = field->type;
    LogicalType logical = logical_type_of(type);
    if (logical == LOGICAL_NONE)
        return;
    ThriftWriter choice = thrift_put_struct(element, 10);
    ThriftWriter member = thrift_put_struct(&choice, (int)logical);
    if (logical == LOGICAL_DECIMAL) {
        thrift_put_i32(&member, 1, type.scale);
        thrift_put_i32(&member, 2, type.precision);
    } else if (logical == LOGICAL_TIME || logical == LOGICAL_TIMESTAMP) {
        thrift_put_bool(&member, 1, type.utc);
        ThriftWriter unit = thrift_put_struct(&member, 2);
        thrift_put_empty_struct(&unit, 1 + (int)type.unit);
        thrift_put_stop(&unit);
    } else if (logical == LOGICAL_INTEGER) {
        thrift_put_i8(&member, 1, (uint8_t)(8 * type_width(type)));
        thrift_put_bool(&member, 2, type.kind < TYPE_UINT8);
    } else if (logical == LOGICAL_VARIANT) {
        thrift_put_i8(&member, 1, 1); /* The version of the encoding. */
    } else if (type_is_spatial(type) && field->meaning) {
        Frame frame = meaning_frame(field);
        thrift_put_binary(&member, 1, frame.crs);
        if (frame.edges != EDGES_PLANAR)
            thrift_put_i32(&member, 2, frame.edges);
    }
    thrift_put_stop(&member);
    thrift_put_stop(&choice);
}

static void put_element(const Field *field, const char *name, Repetition repetition, Buffer *out) {
    Type type = field->type;
    ThriftWriter element = {.out = out};
    if (!type_is_nested(type))
        thrift_put_enum(&element, 1, stored_type(type));
    if (!type_is_nested(type) && stored_type(type) == PHYSICAL_FIXED)
        thrift_put_i32(&element, 2, (int32_t)stored_width(type));
    thrift_put_enum(&element, 3, repetition);
    thrift_put_binary(&element, 4, slice_of(name));
    if (type_is_nested(type))
        thrift_put_i32(&element, 5, (int32_t)field->child_count);
    if (converted_type_of(type) != CONVERTED_NONE)
        thrift_put_i32(&element, 6, converted_type_of(type));
    if (type.kind == TYPE_DECIMAL) {
        thrift_put_i32(&element, 7, type.scale);
        thrift_put_i32(&element, 8, type.precision);
    }
    if (field->id != FIELD_ID_NONE)
        thrift_put_i32(&element, 9, field->id);
    put_logical_type(field, &element);
    thrift_put_stop(&element);
}

/* A group that only Parquet has, with no field ID. */
static void put_group(const Field *parent, const char *name, Repetition repetition, Buffer *out) {
    Field group = field_struct(parent->children, parent->child_count);
    put_element(&group, name, repetition, out);
}

static void put_children(const Field *parent, bool in_map, Buffer *out) {
    if (parent->type.kind == TYPE_LIST)
        put_group(parent, "list", REPETITION_REPEATED, out);
    for (size_t i = 0; i < parent->child_count; i++) {
        LeafStep step = step_to_child(parent, in_map, i);
        if (parent->type.kind == TYPE_MAP)
            put_group(step.field, step.name, REPETITION_REPEATED, out);
        else
            put_element(step.field, step.name,
                        step.optional ? REPETITION_OPTIONAL : REPETITION_REQUIRED, out);
        put_children(step.field, parent->type.kind == TYPE_MAP, out);
    }
}

static size_t count_elements(const Field *field) {
    size_t count = field->type.kind == TYPE_LIST ? 2 : 1;
    for (size_t i = 0; i < field->child_count; i++)
        count += count_elements(&field->children[i]);
    return count;
}

void writer_schema_put(const Field *schema, ThriftWriter *parent, int id) {
    thrift_put_list(parent, id, THRIFT_STRUCT, count_elements(schema));
    put_group(schema, "table", REPETITION_REQUIRED, parent->out);
    put_children(schema, false, parent->out);
}
