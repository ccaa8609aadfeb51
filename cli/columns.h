/* Questions about the columns of an open session's table. */
#ifndef ICEPIN_CLI_COLUMNS_H
#define ICEPIN_CLI_COLUMNS_H

#include "session.h"

/* `id` and `ID` are the same if the table has one such column, and not if it has both. */
Outcome columns_are_same(const Session *session, const char *a, const char *b, bool *out);

#endif
