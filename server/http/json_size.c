#include "server/http/json_size.h"

/* With what the allocator adds. An item's share is of its list or table, which grows by doubling.
 */
enum {
    OBJECT_BYTES = 224,
    LIST_BYTES = 128,
    STRING_BYTES = 80,
    NUMBER_BYTES = 32,
    ITEM_BYTES = 16
};

static void add_quoted(Shape *shape, char byte) {
    shape->is_quoted = shape->is_escaped || byte != '"';
    shape->is_escaped = !shape->is_escaped && byte == '\\';
    if (shape->is_quoted && shape->word_size < sizeof shape->word)
        shape->word[shape->word_size++] = byte;
}

/* A member's name passes for a string, which takes as much. */
static void start_value(Shape *shape, char mark) {
    shape->tree_bytes += ITEM_BYTES + (size_t)(mark == '{'   ? OBJECT_BYTES
                                               : mark == '[' ? LIST_BYTES
                                               : mark == '"' ? STRING_BYTES
                                                             : NUMBER_BYTES);
    shape->keys += shape->is_in_keys && shape->depth == 2;
    if (shape->depth == 1)
        shape->is_in_keys = mark == '[' && shape->word_size == strlen("keys") &&
                            memcmp(shape->word, "keys", shape->word_size) == 0;
}

static void add_mark(Shape *shape, char mark) {
    char last = shape->last_mark;
    shape->last_mark = mark;
    if (mark == '}' || mark == ']')
        shape->depth--;
    else if (last == ',' || last == ':' || last == '[' || last == '{' || last == '\0')
        start_value(shape, mark);
    if ((mark == '{' || mark == '[') && ++shape->depth > shape->deepest)
        shape->deepest = shape->depth;
    if (mark == '"') {
        shape->is_quoted = true;
        shape->word_size = 0;
    }
}

void shape_add(Shape *shape, const char *data, size_t size) {
    for (const char *at = data; at < data + size; at++) {
        if (shape->is_quoted)
            add_quoted(shape, *at);
        else if (*at != ' ' && *at != '\n' && *at != '\r' && *at != '\t')
            add_mark(shape, *at);
    }
}
