/* The values of an index's "type" that this version knows. Any folder may include this,
 * even the command and the server, so it needs nothing else of the library. */
#ifndef ICEPIN_INDEX_TYPES_NAMES_H
#define ICEPIN_INDEX_TYPES_NAMES_H

#include <stdbool.h>
#include <string.h>
#include <strings.h>

#define INDEX_TYPE_SCALAR "SCALAR"
/* A scalar index with an expression in its key. Under its own name, a tool that knows only SCALAR
 * leaves it and its files alone. */
#define INDEX_TYPE_EXPRESSION "SCALAR_EXPRESSION"
#define INDEX_TYPE_TERM "TERM"

#define INDEX_TYPE_VECTOR "VECTOR"

/* A vector index has its metric after this, in brackets. */
#define VECTOR_TRANSFORM "rabitq"

/* The transforms of a term index. */
#define TOKENIZER_WORDS "words"
#define TOKENIZER_NGRAMS "ngrams"

/* Whether it is `name[...]`, in any letter case. */
static inline bool transform_has_argument(const char *transform, const char *name) {
    size_t size = strlen(name);
    return strncasecmp(transform, name, size) == 0 && transform[size] == '[' &&
           transform[strlen(transform) - 1] == ']';
}

/* Any other index is another tool's to look after. The format reserves TERM and VECTOR for every
 * writer, so only the transform tells whose such an index is. `transform` is NULL for the default.
 */
static inline bool index_type_is_supported(const char *name, const char *transform) {
    if (strcasecmp(name, INDEX_TYPE_VECTOR) == 0)
        return !transform || transform_has_argument(transform, VECTOR_TRANSFORM);
    if (strcasecmp(name, INDEX_TYPE_TERM) == 0)
        return !transform || strcasecmp(transform, TOKENIZER_WORDS) == 0 ||
               transform_has_argument(transform, TOKENIZER_WORDS) ||
               strcasecmp(transform, TOKENIZER_NGRAMS) == 0;
    return strcasecmp(name, INDEX_TYPE_SCALAR) == 0 || strcasecmp(name, INDEX_TYPE_EXPRESSION) == 0;
}

#endif
