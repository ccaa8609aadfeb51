#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

bool buffer_grow(Buffer *buffer, size_t extra) {
    const Allocator *allocator = buffer->allocator;
    uint8_t *data = NULL;
    size_t capacity = MAX(buffer->size + extra, 2 * buffer->capacity);
    if (extra <= SIZE_MAX / 4 && buffer->size == 0) {
        memory_release(allocator, buffer->data); /* There is nothing in it to copy. */
        *buffer = (Buffer){.allocator = allocator, .failed = buffer->failed};
        data = allocator->allocate(allocator->state, capacity + BUFFER_SLACK);
    } else if (extra <= SIZE_MAX / 4) {
        data = allocator->reallocate(allocator->state, buffer->data, capacity + BUFFER_SLACK);
    }
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_put_varint(Buffer *buffer, uint64_t value) {
    if (!buffer_has_room(buffer, 10))
        return;
    for (; value >= 0x80; value >>= 7)
        buffer->data[buffer->size++] = (uint8_t)(value | 0x80);
    buffer->data[buffer->size++] = (uint8_t)value;
}

void buffer_put_utf8(Buffer *buffer, uint32_t code_point) {
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    buffer_put_byte(buffer, (uint8_t)(leads[more] | code_point >> (6 * more)));
    while (more-- > 0)
        buffer_put_byte(buffer, (uint8_t)(0x80 | (code_point >> (6 * more) & 0x3F)));
}

void buffer_put_format(Buffer *buffer, const char *format, ...) {
    size_t size = 0;
    while (buffer_has_room(buffer, size)) {
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        size = (size_t)vsnprintf((char *)buffer_end(buffer), room + 1, format, arguments);
        va_end(arguments);
        if (size <= room) {
            buffer->size += size;
            return;
        }
    }
}

const char *buffer_text(Buffer *buffer) {
    if (!buffer->data)
        return "";
    *buffer_end(buffer) = '\0';
    return (const char *)buffer->data;
}

void buffer_swap(Buffer *a, Buffer *b) {
    Buffer kept = *a;
    *a = *b;
    *b = kept;
}

void buffer_free(Buffer *buffer) {
    memory_release(buffer->allocator, buffer->data);
    *buffer = (Buffer){.allocator = buffer->allocator};
}

size_t sort_unique(void *items, size_t count, size_t size,
                   int (*compare)(const void *, const void *)) {
    char *bytes = items;
    size_t kept = MIN(count, 1);
    qsort(items, count, size, compare);
    for (size_t i = 1; i < count; i++)
        if (compare(bytes + i * size, bytes + (kept - 1) * size) != 0)
            memmove(bytes + kept++ * size, bytes + i * size, size);
    return kept;
}
