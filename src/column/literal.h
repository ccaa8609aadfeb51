/* Placing a caller's value among those of a type, even if it is not one of them. That is enough
 * for an ordering: `quantity < 2.5` is `quantity <= 2`. parse.h is for those who need a fit. */
#ifndef ICEPIN_COLUMN_LITERAL_H
#define ICEPIN_COLUMN_LITERAL_H

#include "column/value.h"

typedef struct Literal {
    Value value;
    /* 0 if `value` is the literal, or for a float its rounding. Otherwise the literal is above
     * (1) or below (-1) it, with no value of the type between them. */
    int side;
    const char *flaw; /* Why `value` cannot stand for the literal in an equality, or NULL. */
} Literal;

/* Fails on what has no place in the type at all. Bytes point into `given` or `arena`. */
MUST_CHECK icepin_status literal_read(Type type, const icepin_value *given, Arena *arena,
                                      Literal *out, icepin_error *error);

/* Says that `given` does not fit `type`, and why. */
__attribute__((cold)) void literal_explain(Type type, const icepin_value *given, const char *why,
                                           icepin_error *error);

static inline Slice literal_bytes(const icepin_value *given) {
    return (Slice){(const uint8_t *)given->as.bytes.data, given->as.bytes.size};
}

static inline icepin_value literal_of_text(Slice text) {
    return (icepin_value){ICEPIN_VALUE_TEXT, .as.bytes = {(const char *)text.data, text.size}};
}

#endif
