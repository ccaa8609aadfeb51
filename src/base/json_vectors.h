/* The queries of a search for the nearest rows, as the command and the server take them. */
#ifndef ICEPIN_BASE_JSON_VECTORS_H
#define ICEPIN_BASE_JSON_VECTORS_H

#include "base/json.h"
#include "icepin/scan.h"

/* Sets `near`, `dimensions` and `query_count` from an array of numbers, or an array of such arrays.
 * Anything else is ICEPIN_INVALID_ARGUMENT. The numbers lie in `arena`. */
MUST_CHECK icepin_status json_to_queries(const json_t *json, Arena *arena, icepin_search *out,
                                         icepin_error *error);

#endif
