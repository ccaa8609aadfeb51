/* Parquet's encodings. Like the buffer_put functions, they append and report nothing. */
#ifndef ICEPIN_PARQUET_ENCODE_H
#define ICEPIN_PARQUET_ENCODE_H

#include "column/vector.h"

/* Values side by side, none of them null. They lie in a Buffer, whose slack may be read. */
typedef struct DenseValues {
    const uint8_t *data;
    const int32_t *offsets; /* count + 1 places in `data`, or NULL if each value has `width`. */
    size_t width;
    size_t count;
} DenseValues;

/* `count` values from `start` of a primitive vector. */
DenseValues dense_values_of(const Vector *vector, size_t start, size_t count);

static inline Slice dense_value(DenseValues values, size_t index) {
    if (!values.offsets)
        return (Slice){values.data + index * values.width, values.width};
    const int32_t *offset = values.offsets + index;
    return (Slice){values.data + offset[0], (size_t)(offset[1] - offset[0])};
}

/* What encode_plain makes of them. */
static inline size_t dense_values_plain_size(DenseValues values) {
    if (!values.offsets)
        return values.count * values.width;
    return (size_t)(values.offsets[values.count] - values.offsets[0]) + 4 * values.count;
}

void encode_plain(DenseValues values, Buffer *out);

/* One value of a column of strings or binaries. */
void encode_plain_bytes(Slice value, Buffer *out);

/* From a byte for each. */
void encode_plain_booleans(DenseValues values, Buffer *out);

/* DELTA_BINARY_PACKED, of integers of 4 or 8 bytes. */
void encode_delta_integers(DenseValues values, Buffer *out);

/* DELTA_BYTE_ARRAY. `lengths` has room for twice as many items as there are values. */
void encode_delta_bytes(DenseValues values, uint32_t *lengths, Buffer *out);

/* The hybrid of runs and bit packing, without a length or a bit width in front. */
void encode_hybrid(const uint32_t *values, size_t count, unsigned width, Buffer *out);

/* The same, of one value `count` times. */
void encode_hybrid_run(uint32_t value, size_t count, unsigned width, Buffer *out);

#endif
