/* What `index refresh`, `index expire` and `index verify` share: each applies one action to the
 * index that is named, or else to all of the table's. */
#ifndef ICEPIN_CLI_UPKEEP_H
#define ICEPIN_CLI_UPKEEP_H

#include "json.h"
#include "session.h"
#include "watch_memory.h"

typedef struct Upkeep {
    CliSession *session;
    const char *name; /* NULL for all indexes. */
    bool as_json;
    bool names_table; /* It is one of several, so reports and errors say which. */
    bool is_watching; /* Nothing is said where nothing was done. */
    Words committed;  /* The indexes of which it has been said where they are committed. */
    Words skipped;
    WatchMemory memory; /* The action is applied to these too, whether or not they are listed. */
} Upkeep;

/* It reports its success, but not its failure. */
typedef icepin_status (*IndexAction)(Upkeep *upkeep, const char *name, icepin_error *error);

/* Opens the session. `out` is to be closed whatever the outcome. */
Outcome upkeep_open(CliSession *session, Upkeep *out);
void upkeep_close(Upkeep *upkeep);

/* Fails if the table can have no indexes, or lacks the one that is named. */
Outcome upkeep_check_exists(const Upkeep *upkeep);

/* Goes on after a failure, and then fails. */
Outcome upkeep_for_each(Upkeep *upkeep, IndexAction action);

/* Opens, applies the action to each index, and closes. */
Outcome upkeep_run(CliSession *session, IndexAction action);

/* Once for each index. */
void upkeep_say_where_committed(Upkeep *upkeep, const char *name);

/* Says nothing of none. */
void upkeep_say_outdated(const Upkeep *upkeep, const char *name, uint64_t count);

/* The start of a report. */
json_t *upkeep_json(const char *name);

/* The action of `index expire`, which --watch does too. */
icepin_status upkeep_expire(Upkeep *upkeep, const char *name, icepin_error *error);

#endif
