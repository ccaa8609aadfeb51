/* Numbers and byte strings, as the processes of one job send them to each other. A message bears a
 * checksum, so a reader checks no more than that it stays within the bytes. */
#ifndef ICEPIN_INDEXING_JOB_WIRE_H
#define ICEPIN_INDEXING_JOB_WIRE_H

#include "base/buffer.h"

static inline void wire_put_slice(Buffer *out, Slice bytes) {
    buffer_put_varint(out, bytes.size);
    buffer_put(out, bytes.data, bytes.size);
}

static inline void wire_put_text(Buffer *out, const char *text) {
    wire_put_slice(out, (Slice){(const uint8_t *)text, strlen(text) + 1});
}

/* These move `*wire` past what they take, which stays in place. At its end they give zeros. */

static inline uint64_t wire_take_number(Slice *wire) {
    const uint8_t *at = wire->data;
    uint64_t number = 0;
    (void)varint_read(&at, wire->data + wire->size, &number);
    *wire = slice_after(*wire, (size_t)(at - wire->data));
    return number;
}

/* The length of a list, of which every item but one takes at least a byte. */
static inline size_t wire_take_count(Slice *wire) {
    uint64_t count = wire_take_number(wire);
    return MIN(count, wire->size + 1);
}

static inline Slice wire_take_slice(Slice *wire) {
    uint64_t size = wire_take_number(wire);
    Slice taken = {wire->data, MIN(size, wire->size)};
    *wire = slice_after(*wire, taken.size);
    return taken;
}

static inline const char *wire_take_text(Slice *wire) {
    Slice text = wire_take_slice(wire);
    return text.size > 0 && text.data[text.size - 1] == '\0' ? (const char *)text.data : "";
}

#endif
