#include "avro/writer.h"

#include <libdeflate.h>

#include "base/hash.h"
#include "base/text.h"

enum { BLOCK_SIZE = 64 << 10, DEFLATE_LEVEL = 3 };

static size_t decimal_size(Type type) {
    uint8_t bytes[16];
    return decimal_to_bytes(power_of_ten(type.precision) - 1, bytes).size;
}

static json_t *fixed_type(int32_t id, size_t size) {
    return json_pack("{ss so sI}", "type", "fixed", "name", json_sprintf("fixed_%d", id), "size",
                     (json_int_t)size);
}

/* Takes over both. */
static json_t *annotated(json_t *type, json_t *annotation) {
    if (json_object_update_new(type, annotation) == 0)
        return type;
    json_decref(type);
    return NULL;
}

static json_t *type_json(Type type, int32_t id) {
    switch (type.kind) {
    case TYPE_DATE:
        return json_pack("{ss ss}", "type", "int", "logicalType", "date");
    case TYPE_TIME:
        return json_pack("{ss ss}", "type", "long", "logicalType", "time-micros");
    case TYPE_TIMESTAMP:
        return json_pack("{ss ss sb}", "type", "long", "logicalType",
                         type.unit == UNIT_NANOS ? "timestamp-nanos" : "timestamp-micros",
                         "adjust-to-utc", type.utc);
    case TYPE_DECIMAL:
        return annotated(fixed_type(id, decimal_size(type)),
                         json_pack("{ss si si}", "logicalType", "decimal", "precision",
                                   type.precision, "scale", type.scale));
    case TYPE_UUID:
        return annotated(fixed_type(id, type_width(type)),
                         json_pack("{ss}", "logicalType", "uuid"));
    case TYPE_FIXED:
        return fixed_type(id, type_width(type));
    case TYPE_BINARY:
        return json_string("bytes");
    case TYPE_UNKNOWN:
        return json_string("int");
    default:
        return json_string(type_name(type).text);
    }
}

static void put_escaped_name(Buffer *out, const char *name) {
    if (!*name || is_digit((uint8_t)*name))
        buffer_put_byte(out, '_');
    for (const uint8_t *at = (const uint8_t *)name; *at; at++) {
        if (is_letter(*at) || is_digit(*at) || *at == '_')
            buffer_put_byte(out, *at);
        else
            buffer_put_format(out, "_x%X", *at);
    }
}

icepin_status avro_optional_field(const char *name, int32_t id, Type type,
                                  const Allocator *allocator, json_t **out, icepin_error *error) {
    SCOPED(buffer_free) Buffer buffer = {.allocator = allocator};
    put_escaped_name(&buffer, name);
    const char *escaped = buffer_text(&buffer);
    *out = buffer.failed
               ? NULL
               : json_pack(strcmp(name, escaped) ? "{ss s[so] sn si ss}" : "{ss s[so] sn si}",
                           "name", escaped, "type", "null", type_json(type, id), "default",
                           "field-id", id, "iceberg-field-name", name);
    return *out ? ICEPIN_OK : OUT_OF_MEMORY(error);
}

void avro_put_optional(Buffer *out, Type type, Value value) {
    uint8_t bytes[16];
    avro_put_long(out, !value.is_null);
    if (value.is_null)
        return;
    if (type.kind == TYPE_BOOLEAN) {
        buffer_put_byte(out, value.integer != 0);
    } else if (type.kind == TYPE_DECIMAL) {
        size_t size = decimal_size(type);
        (void)decimal_to_bytes(value.wide, bytes);
        buffer_put(out, bytes + sizeof bytes - size, size);
    } else if (type_class(type) == CLASS_INTEGER) {
        avro_put_long(out, value.integer);
    } else if (type_class(type) == CLASS_REAL) {
        value_store(type, value, bytes);
        buffer_put(out, bytes, type_width(type));
    } else if (type_is_variable(type)) {
        avro_put_bytes(out, value.bytes);
    } else {
        buffer_put(out, value.bytes.data, value.bytes.size);
    }
}

AvroWriter avro_writer_make(const Allocator *allocator) {
    Buffer empty = {.allocator = allocator};
    return (AvroWriter){.block = empty, .file = empty, .deflated = empty};
}

void avro_writer_free(AvroWriter *writer) {
    buffer_free(&writer->block);
    buffer_free(&writer->file);
    buffer_free(&writer->deflated);
    libdeflate_free_compressor(writer->deflater);
    writer->deflater = NULL;
}

static icepin_status put_metadata(AvroWriter *writer, const char *key, const json_t *value,
                                  icepin_error *error) {
    buffer_clear(&writer->block);
    if (json_is_string(value))
        TRY(buffer_append(&writer->block, json_string_value(value), json_string_length(value),
                          error));
    else
        TRY(json_write(value, JSON_COMPACT | JSON_ENCODE_ANY, &writer->block, error));
    avro_put_bytes(&writer->file, slice_of(key));
    avro_put_bytes(&writer->file, buffer_slice(&writer->block));
    buffer_clear(&writer->block);
    return ICEPIN_OK;
}

icepin_status avro_writer_start(AvroWriter *writer, const json_t *schema, json_t *metadata,
                                icepin_error *error) {
    const char *key;
    json_t *value;
    if (!writer->deflater)
        writer->deflater = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    if (!writer->deflater || !metadata)
        return OUT_OF_MEMORY(error);
    TRY(random_bytes(writer->sync, sizeof writer->sync, error));
    writer->block_records = 0;
    buffer_clear(&writer->file);
    buffer_put_text(&writer->file, "Obj\1");
    avro_put_long(&writer->file, (int64_t)json_object_size(metadata) + 2);
    avro_put_bytes(&writer->file, slice_of("avro.codec"));
    avro_put_bytes(&writer->file, slice_of("deflate"));
    TRY(put_metadata(writer, "avro.schema", schema, error));
    json_object_foreach(metadata, key, value) {
        TRY(put_metadata(writer, key, value, error));
    }
    avro_put_long(&writer->file, 0);
    return buffer_append(&writer->file, writer->sync, sizeof writer->sync, error);
}

static icepin_status end_block(AvroWriter *writer, icepin_error *error) {
    Buffer *block = &writer->block, *deflated = &writer->deflated;
    TRY(buffer_status(block, error));
    TRY(buffer_resize(deflated, libdeflate_deflate_compress_bound(writer->deflater, block->size),
                      error));
    deflated->size = libdeflate_deflate_compress(writer->deflater, block->data, block->size,
                                                 deflated->data, deflated->size);
    avro_put_long(&writer->file, writer->block_records);
    avro_put_bytes(&writer->file, buffer_slice(deflated));
    writer->block_records = 0;
    buffer_clear(block);
    return buffer_append(&writer->file, writer->sync, sizeof writer->sync, error);
}

icepin_status avro_writer_end_record(AvroWriter *writer, icepin_error *error) {
    writer->block_records++;
    return writer->block.size >= BLOCK_SIZE ? end_block(writer, error) : ICEPIN_OK;
}

icepin_status avro_writer_finish(AvroWriter *writer, icepin_error *error) {
    return writer->block_records > 0 ? end_block(writer, error) : ICEPIN_OK;
}
