#include "support/desk.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static void count_warning(void *state, const char *message) {
    (void)message;
    ((Desk *)state)->warnings++;
}

icepin_status desk_open(Desk *desk, const Allocator *allocator, icepin_error *error) {
    icepin_context_options options = ICEPIN_CONTEXT_OPTIONS_INIT;
    options.allocator = allocator;
    options.threads = 1;
    options.warn = count_warning;
    options.callback_state = desk;
    *desk = (Desk){.arena.allocator = allocator};
    return icepin_context_open(&options, &desk->io.context, error);
}

void desk_close(Desk *desk) {
    arena_free(&desk->arena);
    icepin_context_close(desk->io.context);
}

int desk_setup(void **state) {
    icepin_error error;
    void *folder;
    Desk *desk = *state = test_malloc(sizeof *desk);
    assert_ok(desk_open(desk, &system_allocator, &error));
    int result = scratch_setup(&folder);
    desk->folder = folder;
    return result;
}

int desk_teardown(void **state) {
    Desk *desk = *state;
    void *folder = (void *)desk->folder;
    desk_close(desk);
    test_free(desk);
    return scratch_teardown(&folder);
}

const char *desk_path(Desk *desk, const char *name) {
    icepin_error error;
    const char *path = NULL;
    assert_ok(arena_format(&desk->arena, &path, &error, "%s/%s", desk->folder, name));
    return path;
}

const char *desk_write(Desk *desk, const char *name, Slice content) {
    const char *path = desk_path(desk, name);
    for (const char *slash = path + strlen(desk->folder); (slash = strchr(slash + 1, '/'));)
        (void)mkdir(arena_copy(&desk->arena, path, (size_t)(slash - path)), 0700);
    (void)remove(path);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(content.data, 1, content.size, file), content.size);
    assert_int_equal(fclose(file), 0);
    return path;
}

Slice desk_read(Desk *desk, const char *path) {
    icepin_error error;
    Buffer content = {.allocator = desk->arena.allocator};
    assert_ok(storage_read_file(desk->io, path, &content, &error));
    Slice copy = {arena_copy(&desk->arena, content.data, content.size), content.size};
    buffer_free(&content);
    return copy;
}

Slice desk_json(Desk *desk, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    assert_true(size >= 0);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    Slice json = slice_of(arena_copy(&desk->arena, text, (size_t)size));
    free(text);
    return json;
}
