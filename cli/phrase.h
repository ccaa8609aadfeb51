/* Sizes and lists of names, in words for people. */
#ifndef ICEPIN_CLI_PHRASE_H
#define ICEPIN_CLI_PHRASE_H

#include <stddef.h>
#include <stdint.h>

typedef struct Phrase {
    char text[48];
} Phrase;

/* "812 B", "1.4 MiB". */
Phrase phrase_of_size(uint64_t bytes);

/* "1 leaf", "3 leaves". */
Phrase phrase_of_count(uint64_t count, const char *one, const char *many);

/* "a,b", as --key takes them. The caller frees it. */
char *phrase_of_names(const char *const *names, size_t count);

/* The text, or "-" for none. */
const char *phrase_or_dash(const char *text);

/* The width of a column that also holds this text. */
int phrase_widen(int width, const char *text);

#endif
