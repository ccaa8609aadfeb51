/* Finding the name that someone probably meant. */
#ifndef ICEPIN_BASE_SPELLING_H
#define ICEPIN_BASE_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

/* Whether they differ only in letter case and in the characters of `ignored`. */
bool spelling_is_alike(const char *a, const char *b, const char *ignored);

/* The insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`, ignoring
 * letter case. SIZE_MAX if either is too long for a name. */
size_t spelling_distance(const char *a, const char *b);

/* Starts as {.typed = ...}. */
typedef struct Suggestion {
    const char *typed;
    const char *best; /* The nearest candidate so far, or NULL if none was near. */
    size_t distance;
} Suggestion;

void suggestion_consider(Suggestion *suggestion, const char *candidate);

#endif
