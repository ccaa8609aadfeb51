/* The values of an index's "type" that this version knows. The command and the server include this
 * too, so it needs nothing else of the library. */
#ifndef ICEPIN_INDEX_TYPES_NAMES_H
#define ICEPIN_INDEX_TYPES_NAMES_H

#include <stdbool.h>
#include <strings.h>

#define INDEX_TYPE_SCALAR "SCALAR"

/* An index of any other type is another tool's to look after. */
static inline bool index_type_is_supported(const char *name) {
    return strcasecmp(name, INDEX_TYPE_SCALAR) == 0;
}

#endif
