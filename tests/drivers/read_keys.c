/* read_keys SOURCE FILE [COLUMN...] prints the keys of FILE as JSON Lines. "-" is standard input,
 * which is passed as data. The variable KEYS_ENCODING names its encoding. */
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "icepin.h"

static void print_warning(void *state, const char *message) {
    (void)state;
    (void)fprintf(stderr, "warning: %s\n", message);
}

static icepin_status print(void *state, const void *data, size_t size, icepin_error *error) {
    return fwrite(data, 1, size, state) == size ? ICEPIN_OK
                                                : FAIL(error, ICEPIN_IO_ERROR, "cannot write");
}

static icepin_status read_input(Buffer *out, icepin_error *error) {
    enum { STEP = 65536 };
    for (size_t got = STEP; got == STEP; out->size += got) {
        TRY(buffer_reserve(out, STEP, error));
        got = fread(buffer_end(out), 1, STEP, stdin);
    }
    return ICEPIN_OK;
}

int main(int count, char **arguments) {
    if (count < 3)
        return 2;
    icepin_property front_end = {"icepin.front-end", "command"};
    icepin_context_options context_options = {sizeof context_options, .warn = print_warning,
                                              .properties = &front_end, .property_count = 1};
    icepin_keys_options options = {sizeof options, arguments[2],
                                   .key_columns = (const char *const *)arguments + 3,
                                   .key_column_count = (size_t)count - 3};
    options.encoding = getenv("KEYS_ENCODING");
    icepin_output_options output = {sizeof output, .write = print, .write_state = stdout};
    icepin_context *context = NULL;
    icepin_table *table = NULL;
    struct ArrowArrayStream keys = {0};
    Buffer input = {.allocator = &system_allocator};
    icepin_error error;
    icepin_status status;
    if (strcmp(options.path, "-") == 0)
        TRY_OR_DONE(read_input(&input, &error));
    options.data = input.data;
    options.size = input.size;
    TRY_OR_DONE(icepin_context_open(&context_options, &context, &error));
    TRY_OR_DONE(icepin_table_open(context, arguments[1], NULL, &table, &error));
    TRY_OR_DONE(icepin_keys_read(table, &options, &keys, &error));
    status = icepin_output_write(context, &keys, &output, &error);
done:
    if (status != ICEPIN_OK)
        (void)fprintf(stderr, "error: %s\n", error.message);
    if (keys.release)
        keys.release(&keys);
    icepin_table_close(table);
    icepin_context_close(context);
    buffer_free(&input);
    return status != ICEPIN_OK;
}
