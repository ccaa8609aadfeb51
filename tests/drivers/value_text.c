/* value_text TYPE reads a value of a fixed-width type from each line. It answers with the bytes
 * that a vector would hold, in hex, and the value's own text; or with "!" and the error. */
#include <stdio.h>
#include <stdlib.h>

#include "column/format.h"
#include "column/parse.h"

static void answer(Type type, Slice line, Arena *arena, Buffer *out) {
    icepin_error error;
    Value value;
    if (value_parse(type, line, arena, &value, &error) != ICEPIN_OK) {
        buffer_put_format(out, "! %s", error.message);
        return;
    }
    uint8_t stored[16];
    value_store(type, value, stored);
    value_format((Type){.kind = TYPE_BINARY}, (Value){.bytes = {stored, type_width(type)}}, out);
    buffer_put_byte(out, ' ');
    value_format(type, value, out);
}

int main(int count, char **arguments) {
    Type type;
    if (count != 2 || !type_parse(arguments[1], &type) || type_width(type) - 1 >= 16)
        return 2;
    Arena arena = {.allocator = &system_allocator};
    Buffer out = {.allocator = &system_allocator};
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0; buffer_clear(&out)) {
        answer(type, (Slice){(const uint8_t *)line, strcspn(line, "\n")}, &arena, &out);
        puts(buffer_text(&out));
    }
    free(line);
    buffer_free(&out);
    arena_free(&arena);
    return 0;
}
