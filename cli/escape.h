/* Making a message safe to show on a terminal. */
#ifndef ICEPIN_CLI_ESCAPE_H
#define ICEPIN_CLI_ESCAPE_H

#include <stdbool.h>

/* A copy for the caller to free, or NULL. Control characters, those of bidirectional text included,
 * become \u001b, as in JSON, and bytes that are not UTF-8 become \xff. */
char *escape_controls(const char *text, bool keep_newlines);

#endif
