#include "server/runtime/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LEAST_CAPACITY = 256, MOST_KEPT = 256 << 10 };

void error_set(icepin_error *error, icepin_status status, const char *format, ...) {
    icepin_error made = {status};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(made.message, sizeof made.message, format, arguments);
    va_end(arguments);
    *error = made;
}

double clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool has_room(Text *text, size_t extra) {
    if (extra < text->capacity - text->size)
        return true;
    size_t capacity = 2 * text->size + extra + LEAST_CAPACITY;
    char *data = realloc(text->data, capacity);
    if (data) {
        text->data = data;
        text->capacity = capacity;
    }
    text->failed = text->failed || !data;
    return data != NULL;
}

void text_put(Text *text, const void *data, size_t size) {
    if (!has_room(text, size))
        return;
    if (size > 0)
        memcpy(text->data + text->size, data, size);
    text->size += size;
    text->data[text->size] = '\0';
}

void text_put_format(Text *text, const char *format, ...) {
    char *piece;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&piece, format, arguments);
    va_end(arguments);
    if (size < 0) {
        text->failed = true;
        return;
    }
    text_put(text, piece, (size_t)size);
    free(piece);
}

static int put_dumped(const char *data, size_t size, void *text) {
    text_put(text, data, size);
    return 0;
}

void text_put_json(Text *text, json_t *json) {
    if (!json || json_dump_callback(json, put_dumped, text, JSON_COMPACT | JSON_ENCODE_ANY) != 0)
        text->failed = true;
    json_decref(json);
}

void text_clear(Text *text) {
    if (text->capacity > MOST_KEPT)
        text_free(text);
    text->size = 0;
    text->failed = false;
}

void text_free(Text *text) {
    free(text->data);
    *text = (Text){0};
}
