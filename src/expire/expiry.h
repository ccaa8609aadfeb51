/* src/expire removes snapshots from a table, and deletes the files that nothing needs any more.
 *
 *   retention.h -> departed.h's note -> commit -> load again -> sweep.h -> delete the note
 *
 * What is deleted follows only from the table as it is loaded after the commit, and never from what
 * the commit was meant to do. This header has the steps, which an erasure takes too. */
#ifndef ICEPIN_EXPIRE_EXPIRY_H
#define ICEPIN_EXPIRE_EXPIRY_H

#include "expire/retention.h"
#include "expire/sweep.h"
#include "table/table.h"

/* Marks what is to leave this state of the table. It is asked again after a lost race. */
typedef icepin_status (*Chooser)(void *state, const LoadedTable *table, Arena *arena,
                                 Removal removal, icepin_error *error);

/* It must not move. A zeroed one may be closed. */
typedef struct Expiry {
    icepin_catalog *catalog;
    const char *name;
    icepin_table_expire_options options;
    icepin_table_expire_report report;
    bool keeps_files; /* The owner will only plan, so the table need not allow more. */
    Arena arena;
    LoadedTable table; /* The latest that was seen. After a dry run's commit, what it would be. */
    Departed departed;
    Strays strays;
    Sweep sweep;
} Expiry;

/* Loads the table. `state` must last until the close, which follows also after a failure. */
MUST_CHECK icepin_status expiry_open(Expiry *expiry, const TableState *state,
                                     icepin_table_expire_options options, icepin_error *error);

/* Refuses a table whose files may not be deleted. */
MUST_CHECK icepin_status expiry_check_allowed(const Expiry *expiry, const LoadedTable *table,
                                              icepin_error *error);

/* Removes what `choose` marks, if it marks anything. */
MUST_CHECK icepin_status expiry_commit(Expiry *expiry, Chooser choose, void *state,
                                       icepin_error *error);

/* Loads the table again, except in a dry run. */
MUST_CHECK icepin_status expiry_load(Expiry *expiry, icepin_error *error);

/* Fills `strays`, then loads the table, and then fills `sweep`. */
MUST_CHECK icepin_status expiry_plan(Expiry *expiry, StrayScope scope, icepin_error *error);

/* Deletes the files that are due. */
MUST_CHECK icepin_status expiry_finish(Expiry *expiry, icepin_error *error);

void expiry_close(Expiry *expiry);

#endif
