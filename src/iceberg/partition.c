#include "iceberg/partition.h"

#include <math.h>

#include "column/cast.h"

typedef struct StoredPartitionField {
    bool is_used;
    size_t field; /* In the spec. */
    Cast cast;
} StoredPartitionField;

static bool has_every_id(const PartitionSpec *spec, const AvroNode *record) {
    for (size_t i = 0; i < spec->field_count; i++)
        if (!avro_schema_child(record, spec->fields[i].id))
            return false;
    return true;
}

/* The IDs in a manifest of version 1 need not be the spec's, but the order is. */
static const AvroNode *find_node(const PartitionSpec *spec, const AvroNode *record, size_t field) {
    if (!record || record->kind != AVRO_RECORD)
        return NULL;
    if (record->child_count == spec->field_count && !has_every_id(spec, record))
        return &record->children[field];
    return avro_schema_child(record, spec->fields[field].id);
}

static icepin_status bind_field(PartitionReader *reader, size_t field, icepin_error *error) {
    const char *name = reader->spec->fields[field].name;
    const AvroNode *node = find_node(reader->spec, reader->record, field);
    if (!node || reader->sources[node - reader->record->children].is_used)
        return FAIL(error, ICEPIN_CORRUPT, "partition field '%s' is missing", name);
    /* Values that have no type to us still tell partitions apart. */
    Type type = reader->types[field].kind == TYPE_UNKNOWN ? node->type : reader->types[field];
    bool both_bytes = type_class(node->type) == CLASS_BYTES && type_class(type) == CLASS_BYTES;
    Cast cast = both_bytes ? CAST_NONE : cast_for_table(node->type, type);
    if (cast == CAST_IMPOSSIBLE || type_is_nested(node->type))
        return FAIL(error, ICEPIN_CORRUPT, "partition field '%s' is of type %s instead of %s", name,
                    type_name(node->type).text, type_name(reader->types[field]).text);
    reader->key_types[field] = type;
    reader->sources[node - reader->record->children] = (StoredPartitionField){true, field, cast};
    return ICEPIN_OK;
}

icepin_status partition_reader_bind(const TableMetadata *metadata, const Field *schema,
                                    const PartitionSpec *spec, const AvroNode *record, Arena *arena,
                                    PartitionReader *out, icepin_error *error) {
    *out = (PartitionReader){.spec = spec, .record = record};
    TRY(ARENA_NEW(arena, out->sources, record ? record->child_count : 0, error));
    TRY(ARENA_NEW(arena, out->types, spec->field_count, error));
    TRY(ARENA_NEW(arena, out->key_types, spec->field_count, error));
    TRY(ARENA_NEW(arena, out->values, spec->field_count, error));
    for (size_t i = 0; i < spec->field_count; i++) {
        out->types[i] = metadata_partition_type(metadata, schema, &spec->fields[i]);
        out->values[i] = NULL_VALUE;
        if (spec->fields[i].transform.kind != TRANSFORM_VOID)
            TRY(bind_field(out, i, error));
    }
    return ICEPIN_OK;
}

static icepin_status read_value(PartitionReader *reader, AvroDecoder *decoder, size_t child,
                                Arena *scratch, icepin_error *error) {
    const AvroNode *node = &reader->record->children[child];
    StoredPartitionField source = reader->sources[child];
    Type type = reader->key_types[source.field];
    Value *value = &reader->values[source.field];
    TRY(avro_value(decoder, node, scratch, value, error));
    bool has_length = type.kind == TYPE_FIXED || type.kind == TYPE_UUID;
    if (!cast_value(source.cast, node->type, type, value) ||
        (has_length && !value->is_null && value->bytes.size != type_width(type)))
        return FAIL(error, ICEPIN_CORRUPT, "partition field '%s' has a value that is no %s",
                    reader->spec->fields[source.field].name, type_name(type).text);
    return ICEPIN_OK;
}

icepin_status partition_read(PartitionReader *reader, AvroDecoder *decoder, Arena *scratch,
                             icepin_error *error) {
    if (!avro_enter(decoder, reader->record, AVRO_RECORD)) {
        if (!partition_spec_is_unpartitioned(reader->spec))
            avro_fail(decoder);
        return ICEPIN_OK;
    }
    for (size_t i = 0; i < reader->record->child_count; i++) {
        if (reader->sources[i].is_used)
            TRY(read_value(reader, decoder, i, scratch, error));
        else
            avro_skip(decoder, &reader->record->children[i]);
    }
    return ICEPIN_OK;
}

/* Values are put at their widest, so that a promotion changes no key. */
static void put_key_part(Buffer *key, Type type, Value value) {
    buffer_put_byte(key, !value.is_null);
    if (value.is_null)
        return;
    if (type_class(type) == CLASS_BYTES) {
        buffer_put_varint(key, value.bytes.size);
        buffer_put(key, value.bytes.data, value.bytes.size);
    } else if (type_class(type) == CLASS_REAL) {
        buffer_put(key, &(double){isnan(value.real) ? NAN : value.real}, sizeof(double));
    } else if (type_class(type) == CLASS_WIDE) {
        buffer_put(key, &value.wide, sizeof value.wide);
    } else {
        buffer_put(key, &value.integer, sizeof value.integer);
    }
}

icepin_status partition_lend(PartitionReader *reader, Buffer *key, ContentFile *file,
                             icepin_error *error) {
    buffer_clear(key);
    buffer_put(key, &reader->spec->id, sizeof reader->spec->id);
    for (size_t i = 0; i < reader->spec->field_count; i++) {
        put_key_part(key, reader->key_types[i], reader->values[i]);
        if (reader->types[i].kind == TYPE_UNKNOWN)
            reader->values[i] = NULL_VALUE;
    }
    file->spec = reader->spec;
    file->partition_types = reader->types;
    file->partition = reader->values;
    file->partition_key = buffer_slice(key);
    return buffer_status(key, error);
}
