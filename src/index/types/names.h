/* The values of an index's "type" that this version knows. The command and the server include this
 * too, so it needs nothing else of the library. */
#ifndef ICEPIN_INDEX_TYPES_NAMES_H
#define ICEPIN_INDEX_TYPES_NAMES_H

#include <stdbool.h>
#include <strings.h>

#define INDEX_TYPE_SCALAR "SCALAR"
/* A scalar index with an expression in its key. Under its own name, a tool that knows only SCALAR
 * leaves it and its files alone. */
#define INDEX_TYPE_EXPRESSION "SCALAR_EXPRESSION"
#define INDEX_TYPE_TERM "TERM"

/* The transforms of a term index. */
#define TOKENIZER_WORDS "words"
#define TOKENIZER_NGRAMS "ngrams"

/* Any other index is another tool's to look after. The format reserves TERM for every writer, so
 * only its transform tells whose it is. `transform` is NULL for the default. */
static inline bool index_type_is_supported(const char *name, const char *transform) {
    if (strcasecmp(name, INDEX_TYPE_TERM) != 0)
        return strcasecmp(name, INDEX_TYPE_SCALAR) == 0 ||
               strcasecmp(name, INDEX_TYPE_EXPRESSION) == 0;
    return !transform || strcasecmp(transform, TOKENIZER_WORDS) == 0 ||
           strncasecmp(transform, TOKENIZER_WORDS "[", sizeof TOKENIZER_WORDS) == 0 ||
           strcasecmp(transform, TOKENIZER_NGRAMS) == 0;
}

#endif
