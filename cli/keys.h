/* The COLUMN=VALUE operands of a lookup, as a filter: an AND of one IN for each column. */
#ifndef ICEPIN_CLI_KEYS_H
#define ICEPIN_CLI_KEYS_H

#include "session.h"

/* A zeroed one has no keys. It is to be freed whatever the outcome. */
typedef struct Keys {
    icepin_property *pairs;
    size_t count;
    icepin_filter *tests;
    icepin_value *values;
    icepin_filter filter;
} Keys;

Outcome keys_parse(const Arguments *arguments, Keys *keys);

/* Sets `filter`. The session is open. */
Outcome keys_build_filter(const Session *session, Keys *keys);

void keys_free(Keys *keys);

#endif
