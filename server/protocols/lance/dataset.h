/* Lance's datasets in the catalog. To these functions, an entry of another format is no table,
 * though it takes its name. */
#ifndef ICEPIN_SERVER_PROTOCOLS_LANCE_DATASET_H
#define ICEPIN_SERVER_PROTOCOLS_LANCE_DATASET_H

#include "server/shared/catalog/name.h"

/* `callback` may be NULL. Its state is the request. */
MUST_CHECK icepin_status lance_load_dataset(HttpRequest *request, Name name,
                                            icepin_entry_callback callback);

/* `callback`, which may be NULL, is given the dataset before it goes. */
MUST_CHECK icepin_status lance_drop_dataset(HttpRequest *request, Name name, bool purges,
                                            icepin_entry_callback callback);

/* A folder that no dataset has had, or NULL if the catalog has no place for one. */
MUST_CHECK icepin_status lance_new_location(HttpRequest *request, Name name, const char **out);

#endif
