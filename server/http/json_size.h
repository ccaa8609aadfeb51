/* Estimates what parsing a JSON text will cost, as it passes piece by piece, without building
 * anything. The text need not be valid: what a parser makes of it before it gives up is no larger
 * than the estimate. */
#ifndef ICEPIN_SERVER_HTTP_JSON_SIZE_H
#define ICEPIN_SERVER_HTTP_JSON_SIZE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It starts zeroed. */
typedef struct JsonSize {
    const char *counted_list; /* Names a member of the outermost object, or is NULL. */

    uint64_t tree_bytes; /* What Jansson's values take, apart from the characters of strings. */
    ptrdiff_t deepest;
    size_t counted_items;

    ptrdiff_t depth;
    bool is_quoted;
    bool is_escaped;
    bool is_in_counted_list;
    char last_mark; /* The last character outside strings that was no white space. */
    const char
        *unmatched; /* What the last string lacks of `counted_list`, or NULL if it differs. */
} JsonSize;

void json_size_add(JsonSize *estimate, const char *data, size_t size);

#endif
