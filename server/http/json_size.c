#include "server/http/json_size.h"

/* With what the allocator adds. An item's bytes are its part of its list or table, which grows by
 * doubling. */
enum {
    OBJECT_BYTES = 224,
    LIST_BYTES = 128,
    STRING_BYTES = 80,
    NUMBER_BYTES = 32,
    ITEM_BYTES = 16
};

static void add_quoted(JsonSize *estimate, char byte) {
    estimate->is_quoted = estimate->is_escaped || byte != '"';
    estimate->is_escaped = !estimate->is_escaped && byte == '\\';
    const char *next = estimate->unmatched;
    if (estimate->is_quoted)
        estimate->unmatched = next && *next && *next == byte ? next + 1 : NULL;
}

/* A member's name passes for a string, which takes as much. */
static void start_value(JsonSize *estimate, char mark) {
    estimate->tree_bytes += ITEM_BYTES + (size_t)(mark == '{'   ? OBJECT_BYTES
                                                  : mark == '[' ? LIST_BYTES
                                                  : mark == '"' ? STRING_BYTES
                                                                : NUMBER_BYTES);
    estimate->counted_items += estimate->is_in_counted_list && estimate->depth == 2;
    if (estimate->depth == 1)
        estimate->is_in_counted_list = mark == '[' && estimate->unmatched && !*estimate->unmatched;
}

static void add_mark(JsonSize *estimate, char mark) {
    char last = estimate->last_mark;
    estimate->last_mark = mark;
    if (mark == '}' || mark == ']')
        estimate->depth--;
    else if (last == ',' || last == ':' || last == '[' || last == '{' || last == '\0')
        start_value(estimate, mark);
    if ((mark == '{' || mark == '[') && ++estimate->depth > estimate->deepest)
        estimate->deepest = estimate->depth;
    if (mark == '"') {
        estimate->is_quoted = true;
        estimate->unmatched = estimate->counted_list;
    }
}

void json_size_add(JsonSize *estimate, const char *data, size_t size) {
    for (const char *at = data; at < data + size; at++) {
        if (estimate->is_quoted)
            add_quoted(estimate, *at);
        else if (*at != ' ' && *at != '\n' && *at != '\r' && *at != '\t')
            add_mark(estimate, *at);
    }
}
