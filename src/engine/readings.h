/* Engines do not agree on which rows pass a filter. To the protocol a null passes x != 5, and to
 * PyIceberg it does not. To Spark a NaN passes x > 5. So a request's filter is read in three ways.
 */
#ifndef ICEPIN_ENGINE_READINGS_H
#define ICEPIN_ENGINE_READINGS_H

#include "engine/request.h"

typedef struct Readings {
    /* For manifests, as the client would read it there. On partitions it must not pass more, since
     * Spark does not filter the rows of partitions that it has asked for whole. */
    Filter pruning;
    Filter possible; /* For indexes: it passes each row that any engine might return. */
    Filter certain;  /* It passes only rows that all engines return. */
} Readings;

MUST_CHECK icepin_status readings_make(const ScanRequest *request, Arena *arena, Readings *out,
                                       icepin_error *error);

#endif
