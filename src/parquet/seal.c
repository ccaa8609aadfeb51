#include "parquet/seal.h"

#include <inttypes.h>

#include "base/hash.h"
#include "parquet/format.h"
#include "storage/path.h"

/* The binary field 32767, its size, and a tag that tells it from other extensions. */
static const uint8_t opening[] = {THRIFT_BINARY, 0xFE, 0xFF, 0x03, 9, 'i', 'c', 'p', '1'};

/* The checksum, and the struct's stop. */
enum { CHECKSUM_SIZE = 5, CLOSING_SIZE = CHECKSUM_SIZE + 1 };

SealKey seal_key_for(const char *path) {
    return (SealKey){true, hash_crc32(0, slice_of(path_name(path)))};
}

/* A byte takes 7 bits of the checksum, since Polars can skip a binary field only if it is UTF-8. */
static void make_closing(SealKey key, uint64_t offset, Slice bytes, uint8_t out[CLOSING_SIZE]) {
    uint8_t place[sizeof offset];
    store_u64(place, offset);
    uint32_t checksum = hash_crc32(hash_crc32(key.name_checksum, (Slice){place, sizeof place}),
                                   (Slice){bytes.data, bytes.size - CLOSING_SIZE});
    for (size_t i = 0; i < CHECKSUM_SIZE; i++, checksum >>= 7)
        out[i] = checksum & 0x7F;
    out[CHECKSUM_SIZE] = THRIFT_STOP;
}

void seal_put_blank(SealKey key, Buffer *out) {
    if (!key.is_sealed || out->failed)
        return;
    out->size--; /* The stop moves behind the seal. */
    buffer_put(out, opening, sizeof opening);
    buffer_put(out, (uint8_t[CLOSING_SIZE]){0}, CLOSING_SIZE);
}

void seal_fill(SealKey key, uint64_t offset, uint8_t *bytes, size_t size) {
    if (key.is_sealed)
        make_closing(key, offset, (Slice){bytes, size}, bytes + size - CLOSING_SIZE);
}

static bool has_seal(SealKey key, uint64_t offset, Slice bytes) {
    uint8_t closing[CLOSING_SIZE];
    if (bytes.size < sizeof opening + CLOSING_SIZE)
        return false;
    make_closing(key, offset, bytes, closing);
    return memcmp(bytes.data + bytes.size - CLOSING_SIZE, closing, CLOSING_SIZE) == 0;
}

icepin_status seal_check(SealKey key, uint64_t offset, Slice bytes, const char *what,
                         icepin_error *error) {
    if (!key.is_sealed || has_seal(key, offset, bytes))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_CORRUPT,
                "the %s at offset %" PRIu64
                " is damaged or is another file's: its checksum does not match",
                what, offset);
}
