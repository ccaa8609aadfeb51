/* Writes Thrift's compact protocol. Like the buffer_put functions, these report nothing. */
#ifndef ICEPIN_PARQUET_THRIFT_WRITER_H
#define ICEPIN_PARQUET_THRIFT_WRITER_H

#include "base/buffer.h"
#include "parquet/format.h"

/* One struct being written. It starts as {.out = ...}, also as an element of a list, and ends with
 * thrift_put_stop. Its fields come in the order of their IDs. */
typedef struct ThriftWriter {
    Buffer *out;
    int last_id;
} ThriftWriter;

/* These put an element of a list. */

static inline void thrift_put_bare_integer(Buffer *out, int64_t value) {
    buffer_put_varint(out, zigzag_encode(value));
}

static inline void thrift_put_bare_bool(Buffer *out, bool value) {
    buffer_put_byte(out, value ? THRIFT_TRUE : THRIFT_FALSE);
}

static inline void thrift_put_bare_binary(Buffer *out, Slice value) {
    buffer_put_varint(out, value.size);
    buffer_put(out, value.data, value.size);
}

/* These put a field. */

static inline void thrift_put_field(ThriftWriter *writer, int id, ThriftType type) {
    int step = id - writer->last_id;
    buffer_put_byte(writer->out, (uint8_t)((step <= 15 ? step << 4 : 0) | (int)type));
    if (step > 15)
        thrift_put_bare_integer(writer->out, id);
    writer->last_id = id;
}

static inline void thrift_put_bool(ThriftWriter *writer, int id, bool value) {
    thrift_put_field(writer, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

static inline void thrift_put_i8(ThriftWriter *writer, int id, uint8_t value) {
    thrift_put_field(writer, id, THRIFT_BYTE);
    buffer_put_byte(writer->out, value);
}

static inline void thrift_put_i32(ThriftWriter *writer, int id, int32_t value) {
    thrift_put_field(writer, id, THRIFT_I32);
    thrift_put_bare_integer(writer->out, value);
}

static inline void thrift_put_enum(ThriftWriter *writer, int id, unsigned value) {
    thrift_put_i32(writer, id, (int32_t)value);
}

/* Every i64 that Parquet has is a count, a size or an offset. */
static inline void thrift_put_i64(ThriftWriter *writer, int id, uint64_t value) {
    thrift_put_field(writer, id, THRIFT_I64);
    thrift_put_bare_integer(writer->out, (int64_t)value);
}

static inline void thrift_put_binary(ThriftWriter *writer, int id, Slice value) {
    thrift_put_field(writer, id, THRIFT_BINARY);
    thrift_put_bare_binary(writer->out, value);
}

/* The elements follow. */
static inline void thrift_put_list(ThriftWriter *writer, int id, ThriftType element, size_t count) {
    thrift_put_field(writer, id, THRIFT_LIST);
    buffer_put_byte(writer->out, (uint8_t)(MIN(count, 15) << 4 | element));
    if (count >= 15)
        buffer_put_varint(writer->out, count);
}

/* Returns the writer of the inner struct. */
static inline ThriftWriter thrift_put_struct(ThriftWriter *writer, int id) {
    thrift_put_field(writer, id, THRIFT_STRUCT);
    return (ThriftWriter){.out = writer->out};
}

static inline void thrift_put_stop(ThriftWriter *writer) {
    buffer_put_byte(writer->out, THRIFT_STOP);
}

static inline void thrift_put_empty_struct(ThriftWriter *writer, int id) {
    ThriftWriter empty = thrift_put_struct(writer, id);
    thrift_put_stop(&empty);
}

#endif
