/* Finding the option or the command that someone probably meant. */
#ifndef ICEPIN_CLI_NEAREST_H
#define ICEPIN_CLI_NEAREST_H

#include <stddef.h>

/* Starts as {.typed = ...}. */
typedef struct Nearest {
    const char *typed;
    const char *name; /* NULL while no name is near. */
    size_t edits;
} Nearest;

void nearest_consider(Nearest *nearest, const char *name);

#endif
