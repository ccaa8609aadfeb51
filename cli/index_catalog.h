/* `index list` and `index expire` without a table, which work on the whole catalog. */
#ifndef ICEPIN_CLI_INDEX_CATALOG_H
#define ICEPIN_CLI_INDEX_CATALOG_H

#include "session.h"

Outcome index_catalog_list(CliSession *session);
Outcome index_catalog_expire(CliSession *session);

#endif
