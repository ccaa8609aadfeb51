/* Takes the queries of a search for the nearest rows from its caller. */
#ifndef ICEPIN_SEARCH_QUERIES_H
#define ICEPIN_SEARCH_QUERIES_H

#include "search/search.h"

enum { USUAL_RECALL = 95 };

/* The `bind` of a SearchKind. */
MUST_CHECK icepin_status queries_bind(icepin_context *context, const icepin_search *given,
                                      Arena *arena, Search *out, icepin_error *error);

/* Makes a copy of the queries as the metric measures them, or refuses one that it cannot. */
MUST_CHECK icepin_status queries_prepare(const Near *given, Metric metric, Arena *arena, Near *out,
                                         icepin_error *error);

#endif
