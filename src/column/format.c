#include "column/format.h"

#include "base/hash.h"
#include "column/scalar.h"

static void put_hex(Slice bytes, Buffer *out) {
    static const uint8_t digits[] = "0123456789abcdef";
    if (!buffer_has_room(out, 2 * bytes.size))
        return;
    uint8_t *at = buffer_end(out);
    for (size_t i = 0; i < bytes.size; i++) {
        at[2 * i] = digits[bytes.data[i] >> 4];
        at[2 * i + 1] = digits[bytes.data[i] & 15];
    }
    out->size += 2 * bytes.size;
}

void value_format(Type type, Value value, Buffer *out) {
    if (type.kind == TYPE_STRING) {
        buffer_put(out, value.bytes.data, value.bytes.size);
    } else if (type.kind == TYPE_UUID) {
        char text[UUID_TEXT_SIZE];
        uuid_format(value.bytes.data, text);
        buffer_put(out, text, sizeof text - 1);
    } else if (type_class(type) == CLASS_BYTES) {
        put_hex(value.bytes, out);
    } else if (buffer_has_room(out, SCALAR_TEXT_SIZE)) {
        out->size += scalar_format(type, value, (char *)buffer_end(out)).size;
    }
}
