/* What `search` looks for, from its options. */
#ifndef ICEPIN_CLI_SOUGHT_H
#define ICEPIN_CLI_SOUGHT_H

#include "base/memory.h"
#include "session.h"

/* It starts zeroed, and must not move. */
typedef struct Sought {
    icepin_search search;
    Arena arena;
    Arguments plain;
    CliSession file; /* It borrows the context and the catalog. */
    struct ArrowArrayStream queries;
} Sought;

/* Needs no table. */
Outcome sought_parse(const Arguments *arguments, Sought *out);

/* Opens the file of --near-from, if there is one. */
Outcome sought_open_file(const CliSession *session, Sought *sought);

void sought_free(Sought *sought);

#endif
