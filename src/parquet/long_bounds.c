#include "parquet/long_bounds.h"

#include "base/prefix.h"

/* Arrow refuses a Thrift list of more than a million elements, even one that it skips. */
enum { MOST_LIST_BYTES = 512 << 10 };

icepin_status long_bounds_add(LongBoundsWriter *writer, size_t page, Slice bound, bool *is_added,
                              icepin_error *error) {
    size_t shared = slice_shared(buffer_slice(&writer->last), bound);
    Slice rest = slice_after(bound, shared);
    *is_added = writer->list.size + rest.size <= MOST_LIST_BYTES;
    if (!*is_added)
        return ICEPIN_OK;
    buffer_put_varint(&writer->list, page);
    buffer_put_varint(&writer->list, shared);
    thrift_put_bare_binary(&writer->list, rest);
    writer->last.size = shared;
    TRY(buffer_append(&writer->last, rest.data, rest.size, error));
    return buffer_status(&writer->list, error);
}

/* A list of bytes, since some readers can skip a binary only if it is UTF-8. */
void long_bounds_put(const LongBoundsWriter *writer, ThriftWriter *index, int id) {
    if (writer->list.size == 0)
        return;
    thrift_put_list(index, id, THRIFT_BYTE, writer->list.size);
    buffer_put(index->out, writer->list.data, writer->list.size);
}

LongBoundsReader long_bounds_open(Thrift *index, ThriftType type, uint8_t *room) {
    ThriftType element;
    size_t size = thrift_list(index, type, &element);
    if (index->failed || element != THRIFT_BYTE) {
        thrift_fail(index);
        return (LongBoundsReader){0};
    }
    Slice list = {index->at, size};
    index->at += size;
    return (LongBoundsReader){thrift_over(list), room};
}

/* A bound is made of bytes of the list, each at most once, so it fits the room. */
Slice long_bounds_next(LongBoundsReader *reader, size_t page, Slice usual) {
    Thrift list = reader->list;
    if (list.at == list.end || thrift_varint(&list) != page)
        return usual;
    uint64_t shared = thrift_varint(&list);
    Slice rest = thrift_binary(&list, THRIFT_BINARY);
    if (list.failed || shared > reader->last_size)
        return usual;
    memcpy(reader->last + shared, rest.data, rest.size);
    reader->last_size = shared + rest.size;
    reader->list = list;
    return (Slice){reader->last, reader->last_size};
}
