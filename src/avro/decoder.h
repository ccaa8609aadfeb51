/* Avro's binary encoding.
 *
 * A read past the end, or of a malformed value, marks the decoder as failed and gives zero, as
 * every later read does. So a caller reads a whole record and then asks avro_status once. */
#ifndef ICEPIN_AVRO_DECODER_H
#define ICEPIN_AVRO_DECODER_H

#include "avro/schema.h"

typedef struct AvroDecoder {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
} AvroDecoder;

static inline AvroDecoder avro_decoder(Slice bytes) {
    return (AvroDecoder){bytes.data, bytes.data + bytes.size, false};
}

static inline size_t avro_remaining(const AvroDecoder *decoder) {
    return (size_t)(decoder->end - decoder->at);
}

static inline void avro_fail(AvroDecoder *decoder) {
    decoder->at = decoder->end;
    decoder->failed = true;
}

static inline MUST_CHECK icepin_status avro_status(const AvroDecoder *decoder,
                                                   icepin_error *error) {
    return decoder->failed ? FAIL(error, ICEPIN_CORRUPT, "the Avro data is truncated or damaged")
                           : ICEPIN_OK;
}

/* Reads an int or a long. */
static inline int64_t avro_long(AvroDecoder *decoder) {
    uint64_t bits = 0;
    if (decoder->at < decoder->end && *decoder->at < 0x80)
        return zigzag_decode(*decoder->at++);
    if (!varint_read(&decoder->at, decoder->end, &bits))
        avro_fail(decoder);
    return zigzag_decode(bits);
}

static inline Slice avro_fixed(AvroDecoder *decoder, uint64_t size) {
    if (size > avro_remaining(decoder)) {
        avro_fail(decoder);
        size = 0;
    }
    decoder->at += size;
    return (Slice){decoder->at - size, size};
}

/* Reads bytes or a string. */
static inline Slice avro_bytes(AvroDecoder *decoder) {
    return avro_fixed(decoder, (uint64_t)avro_long(decoder));
}

/* Starts any value of `node`: reads which branch it is, if there is a choice. False for null. */
static inline bool avro_is_present(AvroDecoder *decoder, const AvroNode *node) {
    uint64_t branch = node->branch_count ? (uint64_t)avro_long(decoder) : 0;
    if (branch > 0 && branch >= node->branch_count)
        avro_fail(decoder);
    return branch == node->branch && node->kind != AVRO_NULL;
}

/* Starts the next block of an array, and returns how many items it has: 0 ends the array. */
size_t avro_item_count(AvroDecoder *decoder, const AvroNode *item);

/* Passes over a whole value, with its branch. */
void avro_skip(AvroDecoder *decoder, const AvroNode *node);

/* Reads a whole primitive value of the node's type. Bytes point into the input, the schema or
 * `scratch`. */
MUST_CHECK icepin_status avro_value(AvroDecoder *decoder, const AvroNode *node, Arena *scratch,
                                    Value *out, icepin_error *error);

#endif
