/* Sizes, percentages, times and lists of names, in words for people. */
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

/* "12.5%". Only none is "0%", and only all is "100%". */
Phrase phrase_of_percent(uint64_t part, uint64_t whole);

/* The same, but a table with nothing in it is covered in full. */
Phrase phrase_of_coverage(uint64_t covered, uint64_t all);

/* "2026-01-31T12:00:00Z". */
Phrase phrase_of_time(int64_t milliseconds);

/* "a,b". The caller frees it. */
char *phrase_of_list(const char *const *names, size_t count, const char *separator);

/* The text, or "-" for none. */
const char *phrase_or_dash(const char *text);

/* The width of a column that also holds this text. */
int phrase_widen(int width, const char *text);

#endif
