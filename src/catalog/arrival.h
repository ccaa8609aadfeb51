/* Whether the snapshot that a request adds has been committed. A table that lacks the snapshot may
 * have expired it already, and still use its files. */
#ifndef ICEPIN_CATALOG_ARRIVAL_H
#define ICEPIN_CATALOG_ARRIVAL_H

#include "base/json.h"

typedef enum Arrival { ARRIVAL_UNKNOWN, ARRIVAL_PROVEN, ARRIVAL_DISPROVEN } Arrival;

/* The ID of the first snapshot that a request adds, or NULL. */
const json_t *arrival_id(const json_t *request);

/* For a request that adds a snapshot, and the table's metadata as it is now. */
Arrival arrival_of(const json_t *request, const json_t *metadata);

#endif
