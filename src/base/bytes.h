/* Slices, unaligned loads and stores, variable-length integers and bitmaps. */
#ifndef ICEPIN_BASE_BYTES_H
#define ICEPIN_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "only little-endian CPUs are supported");

__extension__ typedef __int128 Int128;
__extension__ typedef unsigned __int128 Uint128;

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A binary search. It moves the variable `first` up to the first place below `end` at which
 * `is_before` is false, or else to `end`. That condition names the place `at`, and is true only for
 * a leading stretch. */
#define BISECT(first, end, at, is_before)                                                          \
    do                                                                                             \
        for (size_t bisect_end = (end); (first) < bisect_end;) {                                   \
            size_t at = (first) + (bisect_end - (first)) / 2;                                      \
            if (is_before)                                                                         \
                (first) = (at) + 1;                                                                \
            else                                                                                   \
                bisect_end = (at);                                                                 \
        }                                                                                          \
    while (0)

/* Bytes that belong to someone else. */
typedef struct Slice {
    const uint8_t *data;
    size_t size;
} Slice;

/* The arguments for "%.*s", cut to a length that suits a message. */
#define SLICE_ARGS(slice) (int)MIN((slice).size, 200), (const char *)(slice).data

static inline Slice slice_of(const char *text) {
    return (Slice){(const uint8_t *)text, strlen(text)};
}

/* Either may be NULL. */
static inline bool texts_equal(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline int slice_compare(Slice a, Slice b) {
    size_t common = MIN(a.size, b.size);
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : COMPARE(a.size, b.size);
}

static inline bool slice_starts_with(Slice slice, Slice prefix) {
    return slice.size >= prefix.size &&
           (!prefix.size || !memcmp(slice.data, prefix.data, prefix.size));
}

static inline bool slice_equal(Slice a, Slice b) {
    return a.size == b.size && slice_starts_with(a, b);
}

/* What is left after the first `count` bytes, which must exist. An empty slice may have no
 * data, and C allows no arithmetic on NULL. */
static inline Slice slice_after(Slice slice, size_t count) {
    return (Slice){count > 0 ? slice.data + count : slice.data, slice.size - count};
}

static inline bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(const char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

static inline uint16_t load_u16(const void *from) {
    uint16_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint32_t load_u32(const void *from) {
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint64_t load_u64(const void *from) {
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint32_t load_u32_big_endian(const void *from) {
    return __builtin_bswap32(load_u32(from));
}

static inline uint64_t load_u64_big_endian(const void *from) {
    return __builtin_bswap64(load_u64(from));
}

static inline void store_u32(void *to, uint32_t value) {
    memcpy(to, &value, sizeof value);
}

static inline void store_u64(void *to, uint64_t value) {
    memcpy(to, &value, sizeof value);
}

static inline void store_u64_big_endian(void *to, uint64_t value) {
    store_u64(to, __builtin_bswap64(value));
}

static inline uint64_t zigzag_encode(int64_t value) {
    return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t zigzag_decode(uint64_t value) {
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* Reads a ULEB128 number and moves `*at` past it. False if it is cut short or too long. */
static inline bool varint_read(const uint8_t **at, const uint8_t *end, uint64_t *out) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            *out = value;
            return true;
        }
    }
    return false;
}

static inline uint64_t round_up(uint64_t value, uint64_t step) {
    return (value + step - 1) / step * step;
}

/* How many bits `value` needs. */
static inline unsigned bit_width(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* Bitmaps count from the lowest bit of the first byte, as Arrow's do. */
static inline size_t bitmap_bytes(size_t bits) {
    return (bits + 7) / 8;
}

static inline bool bit_get(const uint8_t *bitmap, size_t index) {
    return (bitmap[index / 8] >> (index % 8)) & 1;
}

static inline void bit_put(uint8_t *bitmap, size_t index, bool bit) {
    unsigned mask = 1U << (index % 8);
    bitmap[index / 8] = (uint8_t)((bitmap[index / 8] & ~mask) | (bit ? mask : 0));
}

#endif
