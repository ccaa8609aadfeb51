#include "column/packed_vector.h"

typedef struct PackedHeader {
    size_t length;
    size_t null_count;
    size_t sizes[3];
} PackedHeader;

void packed_vector_put(Buffer *bytes, const Vector *vector) {
    const Buffer *parts[] = {&vector->validity, &vector->offsets, &vector->values};
    PackedHeader header = {
        vector->length, vector->null_count, {parts[0]->size, parts[1]->size, parts[2]->size}};
    buffer_put(bytes, &header, sizeof header);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_put(bytes, parts[i]->data, parts[i]->size);
    for (size_t i = 0; i < vector->field->child_count; i++)
        packed_vector_put(bytes, &vector->children[i]);
}

icepin_status packed_vector_take(const uint8_t **at, Vector *vector, icepin_error *error) {
    Buffer *parts[] = {&vector->validity, &vector->offsets, &vector->values};
    PackedHeader header;
    memcpy(&header, *at, sizeof header);
    *at += sizeof header;
    vector->length = header.length;
    vector->null_count = header.null_count;
    for (size_t i = 0; i < COUNT_OF(parts); *at += header.sizes[i++]) {
        buffer_clear(parts[i]);
        TRY(buffer_append(parts[i], *at, header.sizes[i], error));
    }
    for (size_t i = 0; i < vector->field->child_count; i++)
        TRY(packed_vector_take(at, &vector->children[i], error));
    return ICEPIN_OK;
}
