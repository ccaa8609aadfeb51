/* What can be told of a JSON text as it passes, piece by piece, without building anything. The text
 * need not be valid: what a parser makes of it before it gives up is no larger than is told. */
#ifndef ICEPIN_SERVER_HTTP_JSON_SIZE_H
#define ICEPIN_SERVER_HTTP_JSON_SIZE_H

#include "server/runtime/base.h"

/* It starts zeroed. */
typedef struct Shape {
    uint64_t tree_bytes; /* What Jansson's values take, apart from the characters of strings. */
    ptrdiff_t deepest;
    size_t keys; /* The items of the outermost object's "keys". */

    ptrdiff_t depth;
    bool is_quoted;
    bool is_escaped;
    bool is_in_keys;
    char last_mark;           /* The last character outside strings that was no white space. */
    char word[sizeof "keys"]; /* The start of the last string. */
    size_t word_size;
} Shape;

void shape_add(Shape *shape, const char *data, size_t size);

#endif
