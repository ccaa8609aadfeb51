/* The places that may still hold deleted values, gathered in a JSON array. */
#ifndef ICEPIN_CLI_REMNANTS_H
#define ICEPIN_CLI_REMNANTS_H

#include "json.h"

/* `place` is one of the remnant's two. */
void remnants_add(json_t *remnants, const icepin_remnant *remnant, const char *place);

/* The array may be NULL. */
void remnants_say(const json_t *remnants);

#endif
