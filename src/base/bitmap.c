#include "base/bitmap.h"

void bitmap_fill(uint8_t *bitmap, size_t start, size_t count, bool bit) {
    size_t end = start + count;
    for (; start < end && start % 8 != 0; start++)
        bit_put(bitmap, start, bit);
    if (start < end)
        memset(bitmap + start / 8, bit ? 0xFF : 0, bitmap_bytes(end - start));
}

void bitmap_from_bytes(uint8_t *bitmap, size_t start, const uint8_t *bytes, size_t count) {
    const uint64_t low_bits = 0x7F7F7F7F7F7F7F7F;
    size_t i = 0;
    for (; i < count && (start + i) % 8 != 0; i++)
        bit_put(bitmap, start + i, bytes[i] != 0);
    for (; i + 8 <= count; i += 8) {
        uint64_t eight = load_u64(bytes + i);
        uint64_t top_bits = (((eight & low_bits) + low_bits) | eight) & ~low_bits;
        /* The product gathers the eight top bits in the highest byte. */
        bitmap[(start + i) / 8] = (uint8_t)((top_bits * 0x0002040810204081) >> 56);
    }
    for (; i < count; i++)
        bit_put(bitmap, start + i, bytes[i] != 0);
}

/* The 64 bits from `start`, a multiple of 64, with those from `count` on cleared. */
static uint64_t word_at(const uint8_t *bitmap, size_t start, size_t count) {
    if (count - start >= 64)
        return load_u64(bitmap + start / 8);
    uint64_t word = 0;
    memcpy(&word, bitmap + start / 8, bitmap_bytes(count - start));
    return word & ((UINT64_C(1) << (count - start)) - 1);
}

size_t bitmap_count(const uint8_t *bitmap, size_t count) {
    size_t total = 0;
    for (size_t start = 0; start < count; start += 64)
        total += (size_t)__builtin_popcountll(word_at(bitmap, start, count));
    return total;
}

size_t bitmap_to_indexes(const uint8_t *bitmap, size_t count, uint32_t *indexes) {
    size_t found = 0;
    for (size_t start = 0; start < count; start += 64)
        for (uint64_t word = word_at(bitmap, start, count); word; word &= word - 1)
            indexes[found++] = (uint32_t)start + (uint32_t)__builtin_ctzll(word);
    return found;
}
