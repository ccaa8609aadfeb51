/* The server's changes to the upstream's answers: the catalog's settings, and a table's. */
#ifndef ICEPIN_SERVER_PROTOCOLS_FRONT_AMEND_H
#define ICEPIN_SERVER_PROTOCOLS_FRONT_AMEND_H

#include "server/protocols/front/judge.h"

/* The reply may be a LoadTableResult, of the table that `find_name` gives. It stays as it is if the
 * upstream restricts the table, or if anything fails. */
MUST_CHECK icepin_status amend_table(HttpRequest *request, Judge *find_name);

#endif
