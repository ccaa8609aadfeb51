#include "base/base64.h"

static const uint8_t digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(Slice bytes, Buffer *out) {
    for (size_t start = 0; start < bytes.size; start += 3) {
        size_t size = MIN(bytes.size - start, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < size; i++)
            group |= (uint32_t)bytes.data[start + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            buffer_put_byte(out, i <= size ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
}

bool base64_decode(Slice text, Buffer *out) {
    uint32_t bits = 0;
    uint8_t places[256] = {0}; /* From 1. */
    size_t at = 0;
    for (size_t i = 0; digits[i]; i++)
        places[digits[i]] = (uint8_t)(i + 1);
    for (size_t count = 0; at < text.size && places[text.data[at]]; at++) {
        bits = bits << 6 | (places[text.data[at]] - 1u);
        count += 6;
        if (count >= 8) {
            count -= 8;
            buffer_put_byte(out, (uint8_t)(bits >> count));
        }
    }
    return text.size % 4 == 0 && slice_starts_with(slice_of("=="), slice_after(text, at));
}
