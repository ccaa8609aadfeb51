#include "index/terms/lengths.h"

void lengths_put(const uint32_t *lengths, size_t count, Buffer *out) {
    uint64_t row_count = 0, word_count = 0;
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        row_count += lengths[i] > 0;
        word_count += lengths[i];
        bits |= lengths[i];
    }
    if (row_count == 0)
        return;
    uint64_t head[] = {count, row_count, word_count, bit_width(bits)};
    for (size_t i = 0; i < COUNT_OF(head); i++)
        buffer_put_varint(out, head[i]);
    bits_put(lengths, count, bit_width(bits), out);
}

bool lengths_open(Slice content, Lengths *out) {
    if (content.size == 0)
        return false;
    const uint8_t *at = content.data, *end = at + content.size;
    uint64_t width, *head[] = {&out->place_count, &out->row_count, &out->word_count, &width};
    for (size_t i = 0; i < COUNT_OF(head); i++)
        if (!varint_read(&at, end, head[i]))
            return false;
    out->width = (unsigned)width;
    out->packed = at;
    return width < 32 && out->place_count <= STRETCH_PLACES && out->row_count > 0 &&
           out->row_count <= out->place_count && out->word_count >= out->row_count &&
           out->word_count >> width < out->row_count &&
           bitmap_bytes(out->place_count * width) == (size_t)(end - at);
}
