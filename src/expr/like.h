/* The patterns of LIKE: % stands for any text, and _ for one UTF-8 character. */
#ifndef ICEPIN_EXPR_LIKE_H
#define ICEPIN_EXPR_LIKE_H

#include "base/buffer.h"

/* A run of wildcards, and the text that follows it. Only the last step's text may be empty. */
typedef struct LikeStep {
    size_t skipped; /* How many of the wildcards are _. */
    bool floats;    /* Whether any is %. */
    Slice text;
} LikeStep;

typedef struct Like {
    Slice prefix; /* What every match starts with, which may be nothing. */
    const LikeStep *steps;
    size_t step_count;
} Like;

/* `escape` is one character, or empty for none. If it has no data, the caller has not said, and a
 * pattern is refused whose backslash would be an escape to Spark and PostgreSQL. */
MUST_CHECK icepin_status like_compile(Slice pattern, Slice escape, Arena *arena, Like *out,
                                      icepin_error *error);

/* The pattern of all that starts with `prefix`, which is not copied. */
Like like_of_prefix(Slice prefix);

/* Whether all that starts with the prefix matches. */
bool like_is_prefix(const Like *like);

/* Takes at most the product of the two lengths in time. */
bool like_matches(const Like *like, Slice text);

/* Puts the pattern, with a backslash as its escape. */
void like_format(const Like *like, Buffer *out);

#endif
