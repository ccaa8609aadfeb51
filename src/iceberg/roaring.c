/* A 64-bit bitmap is a 32-bit one for each value of the high half. That in turn is a container for
 * each value of the next 16 bits, which holds the lowest 16 as an array, as bits or as runs. */
#include "iceberg/roaring.h"

#include <inttypes.h>

enum {
    COOKIE_WITHOUT_RUNS = 12346,
    COOKIE_WITH_RUNS = 12347,
    FEWEST_FOR_OFFSETS = 4, /* A bitmap with runs and fewer containers stores no offsets. */
    MOST_IN_ARRAY = 4096,
    CONTAINER_RANGE = 1 << 16
};

typedef struct RoaringDecoder {
    Slice rest;
    uint64_t most;
    Buffer *out;
} RoaringDecoder;

/* NULL if there are not so many bytes. */
static const uint8_t *take(RoaringDecoder *decoder, size_t size) {
    const uint8_t *start = decoder->rest.data;
    if (size > decoder->rest.size)
        return NULL;
    decoder->rest = slice_after(decoder->rest, size);
    return start;
}

static icepin_status refuse(icepin_error *error) {
    return FAIL(error, ICEPIN_CORRUPT, "the Roaring bitmap is truncated or damaged");
}

/* Each of these three writes `count` members, or returns false. */

static bool decode_array(RoaringDecoder *decoder, uint64_t base, uint64_t *members, size_t count) {
    const uint8_t *values = take(decoder, 2 * count);
    for (size_t i = 0; values && i < count; i++)
        members[i] = base | load_u16(values + 2 * i);
    return values != NULL;
}

static bool decode_bits(RoaringDecoder *decoder, uint64_t base, uint64_t *members, size_t count) {
    const uint8_t *bits = take(decoder, CONTAINER_RANGE / 8);
    for (size_t first = 0; bits && first < CONTAINER_RANGE; first += 64) {
        for (uint64_t word = load_u64(bits + first / 8); word; word &= word - 1) {
            if (count-- == 0)
                return false;
            *members++ = base | first | (unsigned)__builtin_ctzll(word);
        }
    }
    return count == 0;
}

static bool decode_runs(RoaringDecoder *decoder, uint64_t base, uint64_t *members, size_t count) {
    const uint8_t *head = take(decoder, 2);
    size_t run_count = head ? load_u16(head) : 0;
    const uint8_t *runs = take(decoder, 4 * run_count);
    for (size_t i = 0; runs && i < run_count; i++) {
        size_t start = load_u16(runs + 4 * i), length = load_u16(runs + 4 * i + 2) + (size_t)1;
        if (length > count || start + length > CONTAINER_RANGE)
            return false;
        for (size_t j = 0; j < length; j++)
            *members++ = base | (start + j);
        count -= length;
    }
    return count == 0;
}

static icepin_status decode_container(RoaringDecoder *decoder, uint64_t base, size_t count,
                                      bool has_runs, icepin_error *error) {
    size_t before = BUFFER_COUNT(decoder->out, uint64_t);
    if (count > decoder->most - before)
        return FAIL(error, ICEPIN_CORRUPT,
                    "the Roaring bitmap has more than the %" PRIu64 " members that it can have",
                    decoder->most);
    TRY(buffer_resize(decoder->out, (before + count) * sizeof(uint64_t), error));
    uint64_t *members = BUFFER_ITEMS(decoder->out, uint64_t);
    bool sound = (has_runs                 ? decode_runs
                  : count <= MOST_IN_ARRAY ? decode_array
                                           : decode_bits)(decoder, base, members + before, count);
    for (size_t i = MAX(before, 1); sound && i < before + count; i++)
        sound = members[i - 1] < members[i];
    return sound ? ICEPIN_OK : refuse(error);
}

static icepin_status decode_bitmap(RoaringDecoder *decoder, icepin_error *error) {
    const uint8_t *head = take(decoder, 8), *run_flags = NULL, *size;
    size_t count;
    if (!head || load_u32(head) > INT32_MAX)
        return refuse(error);
    if (load_u16(head + 4) == COOKIE_WITH_RUNS) {
        count = load_u16(head + 6) + (size_t)1;
        if (!(run_flags = take(decoder, bitmap_bytes(count))))
            return refuse(error);
    } else if (load_u32(head + 4) == COOKIE_WITHOUT_RUNS && (size = take(decoder, 4))) {
        count = load_u32(size);
    } else {
        return refuse(error);
    }
    /* The containers follow one another, so their offsets are not needed. */
    bool has_offsets = !run_flags || count >= FEWEST_FOR_OFFSETS;
    const uint8_t *keys = take(decoder, (has_offsets ? 8 : 4) * count);
    if (!keys)
        return refuse(error);
    for (size_t i = 0; i < count; i++) {
        uint64_t base = (uint64_t)load_u32(head) << 32 | (uint64_t)load_u16(keys + 4 * i) << 16;
        TRY(decode_container(decoder, base, load_u16(keys + 4 * i + 2) + (size_t)1,
                             run_flags && bit_get(run_flags, i), error));
    }
    return ICEPIN_OK;
}

icepin_status roaring_decode(Slice bytes, uint64_t most, Buffer *out, icepin_error *error) {
    RoaringDecoder decoder = {bytes, most, out};
    const uint8_t *count = take(&decoder, 8);
    buffer_clear(out);
    if (!count)
        return refuse(error);
    for (uint64_t i = 0; i < load_u64(count); i++)
        TRY(decode_bitmap(&decoder, error));
    return decoder.rest.size == 0 ? ICEPIN_OK : refuse(error);
}
