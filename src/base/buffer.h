/* A growable run of bytes, which also serves as a growable array.
 *
 * The buffer_put functions report nothing. When memory runs out they mark the buffer as failed, so
 * a writer can put many pieces and ask buffer_status once. */
#ifndef ICEPIN_BASE_BUFFER_H
#define ICEPIN_BASE_BUFFER_H

#include "base/memory.h"

/* So many bytes after the capacity may be read and overwritten, which lets kernels work in whole
 * words and vectors. */
enum { BUFFER_SLACK = 64 };

/* Starts as {.allocator = ...}. */
typedef struct Buffer {
    const Allocator *allocator;
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
} Buffer;

#define BUFFER_ITEMS(buffer, Item) ((Item *)(void *)(buffer)->data)
#define BUFFER_COUNT(buffer, Item) ((buffer)->size / sizeof(Item))

/* The slow half of buffer_has_room. */
bool buffer_grow(Buffer *buffer, size_t extra);

static inline bool buffer_has_room(Buffer *buffer, size_t extra) {
    return (buffer->data && extra <= buffer->capacity - buffer->size) || buffer_grow(buffer, extra);
}

/* Makes room for `extra` bytes after the present ones. `data` is then not NULL. */
static inline MUST_CHECK icepin_status buffer_reserve(Buffer *buffer, size_t extra,
                                                      icepin_error *error) {
    return buffer_has_room(buffer, extra) ? ICEPIN_OK : OUT_OF_MEMORY(error);
}

/* Sets the size. Bytes that are added are undefined. */
static inline MUST_CHECK icepin_status buffer_resize(Buffer *buffer, size_t size,
                                                     icepin_error *error) {
    TRY(buffer_reserve(buffer, size > buffer->size ? size - buffer->size : 0, error));
    buffer->size = size;
    return ICEPIN_OK;
}

/* For a buffer that `done` items have filled: makes room for `total` of their kind and some more,
 * so that it grows once and not by doubling. It is only a hint, whose failure shows later. */
static inline void buffer_presize(Buffer *buffer, size_t done, size_t total) {
    size_t whole = done > 0 && total > done ? (size_t)((Uint128)buffer->size * total / done) : 0;
    if (whole > buffer->capacity)
        buffer_grow(buffer, whole + whole / 8 - buffer->size);
}

/* A memcpy between two buffers that is faster for a few bytes, since it may use their slack. */
static inline void buffer_copy_short(uint8_t *to, const uint8_t *from, size_t size) {
    if (size <= 32)
        memcpy(to, from, 32);
    else if (size <= BUFFER_SLACK)
        memcpy(to, from, BUFFER_SLACK);
    else
        memcpy(to, from, size);
}

static inline uint8_t *buffer_end(const Buffer *buffer) {
    return buffer->data + buffer->size;
}

static inline Slice buffer_slice(const Buffer *buffer) {
    return (Slice){buffer->data, buffer->size};
}

static inline void buffer_clear(Buffer *buffer) {
    buffer->size = 0;
    buffer->failed = false;
}

static inline void buffer_put(Buffer *buffer, const void *data, size_t size) {
    if (!buffer_has_room(buffer, size) || size == 0)
        return;
    memcpy(buffer_end(buffer), data, size);
    buffer->size += size;
}

static inline void buffer_put_byte(Buffer *buffer, uint8_t byte) {
    buffer_put(buffer, &byte, 1);
}

static inline void buffer_put_text(Buffer *buffer, const char *text) {
    buffer_put(buffer, text, strlen(text));
}

void buffer_put_varint(Buffer *buffer, uint64_t value);
void buffer_put_utf8(Buffer *buffer, uint32_t code_point);
PRINTF_LIKE(2, 3) void buffer_put_format(Buffer *buffer, const char *format, ...);

static inline MUST_CHECK icepin_status buffer_status(const Buffer *buffer, icepin_error *error) {
    return buffer->failed ? OUT_OF_MEMORY(error) : ICEPIN_OK;
}

/* buffer_put and buffer_status in one. */
static inline MUST_CHECK icepin_status buffer_append(Buffer *buffer, const void *data, size_t size,
                                                     icepin_error *error) {
    buffer_put(buffer, data, size);
    return buffer_status(buffer, error);
}

/* Points `items` at a copy of the content in `arena`, and sets `count`. It has a status as its
 * value, which also tells of an earlier failure to put. */
#define BUFFER_KEEP(buffer, arena, items, count, error)                                            \
    ((count) = (buffer)->size / sizeof *(items),                                                   \
     (buffer)->failed ? OUT_OF_MEMORY(error)                                                       \
                      : ARENA_COPY(arena, items, (buffer)->data, count, error))

/* The content with a NUL after it, on loan until the buffer changes. */
const char *buffer_text(Buffer *buffer);

/* Sorts as qsort does, keeps one of each run of equal items, and returns how many are left. */
size_t sort_unique(void *items, size_t count, size_t size,
                   int (*compare)(const void *, const void *));

void buffer_swap(Buffer *a, Buffer *b);
void buffer_free(Buffer *buffer);

#endif
