#include "support/testbed.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static void count_warning(void *state, const char *message) {
    (void)message;
    ((Testbed *)state)->warnings++;
}

icepin_status testbed_open(Testbed *testbed, const Allocator *allocator, icepin_error *error) {
    icepin_context_options options = ICEPIN_CONTEXT_OPTIONS_INIT;
    options.allocator = allocator;
    options.threads = 1;
    options.warn = count_warning;
    options.callback_state = testbed;
    *testbed = (Testbed){.arena.allocator = allocator};
    return icepin_context_open(&options, &testbed->io.context, error);
}

void testbed_close(Testbed *testbed) {
    arena_free(&testbed->arena);
    icepin_context_close(testbed->io.context);
}

int testbed_setup(void **state) {
    icepin_error error;
    void *folder;
    Testbed *testbed = *state = test_malloc(sizeof *testbed);
    assert_ok(testbed_open(testbed, &system_allocator, &error));
    int result = scratch_setup(&folder);
    testbed->folder = folder;
    return result;
}

int testbed_teardown(void **state) {
    Testbed *testbed = *state;
    void *folder = (void *)testbed->folder;
    testbed_close(testbed);
    test_free(testbed);
    return scratch_teardown(&folder);
}

const char *testbed_path(Testbed *testbed, const char *name) {
    icepin_error error;
    const char *path = NULL;
    assert_ok(arena_format(&testbed->arena, &path, &error, "%s/%s", testbed->folder, name));
    return path;
}

const char *testbed_write(Testbed *testbed, const char *name, Slice content) {
    const char *path = testbed_path(testbed, name);
    for (const char *slash = path + strlen(testbed->folder); (slash = strchr(slash + 1, '/'));)
        (void)mkdir(arena_copy(&testbed->arena, path, (size_t)(slash - path)), 0700);
    (void)remove(path);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(content.data, 1, content.size, file), content.size);
    assert_int_equal(fclose(file), 0);
    return path;
}

Slice testbed_read(Testbed *testbed, const char *path) {
    icepin_error error;
    Buffer content = {.allocator = testbed->arena.allocator};
    assert_ok(storage_read_file(testbed->io, path, &content, &error));
    Slice copy = {arena_copy(&testbed->arena, content.data, content.size), content.size};
    buffer_free(&content);
    return copy;
}

Slice testbed_json(Testbed *testbed, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    assert_true(size >= 0);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    Slice json = slice_of(arena_copy(&testbed->arena, text, (size_t)size));
    free(text);
    return json;
}

void testbed_copy(Testbed *testbed, const char *from, const char *to) {
    icepin_error error;
    Listing listing;
    assert_ok(storage_list(testbed->io, from, &testbed->arena, &listing, &error));
    for (const FolderEntry *it = listing.entries; it < listing.entries + listing.count; it++) {
        const char *source = NULL, *target = NULL;
        assert_ok(arena_format(&testbed->arena, &source, &error, "%s/%s", from, it->name));
        assert_ok(arena_format(&testbed->arena, &target, &error, "%s/%s", to, it->name));
        if (it->is_folder)
            testbed_copy(testbed, source, target);
        else
            testbed_write(testbed, target, testbed_read(testbed, source));
    }
}
