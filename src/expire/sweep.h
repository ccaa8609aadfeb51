/* Finding the files that one state of a table has no use for, and deleting them.
 *
 * The candidates are the files of departed snapshots, and on request all files in the table's
 * folders. Each is then held if a snapshot of the table names it, or if it is not provably the
 * table's (drop/ownership.h). If anything that the table names cannot be read, nothing is deleted.
 */
#ifndef ICEPIN_EXPIRE_SWEEP_H
#define ICEPIN_EXPIRE_SWEEP_H

#include "drop/ownership.h"
#include "expire/departed.h"
#include "expire/strays.h"
#include "icepin/expire.h"

#define DAY_MS (INT64_C(24) * 60 * 60 * 1000)
/* A file that no snapshot has named may be a running writer's for this long. */
#define USUAL_ORPHAN_AGE_MS (3 * DAY_MS)

/* What storage tells of a candidate that the table does not need. */
typedef struct Presence {
    bool exists;
    bool is_due; /* It is to be deleted. */
    icepin_file_info info;
} Presence;

/* It must not move. A zeroed one may be closed. */
typedef struct Sweep {
    Ownership ownership; /* Its files are the candidates. */
    size_t first_stray;  /* Those from here on are known only from a listing. */
    Presence *presences; /* One for each. */
} Sweep;

/* `strays` must have been listed before `table` was loaded. No stray is due yet.
 * `table` must last until the close, which follows also after a failure. */
MUST_CHECK icepin_status sweep_plan(Sweep *sweep, icepin_catalog *catalog, const char *name,
                                    const LoadedTable *table, const Departed *departed,
                                    const Strays *strays, icepin_error *error);

/* Whether the candidate is there, and nobody is known to need it. */
bool sweep_is_free(const Sweep *sweep, size_t candidate);

/* Holds a candidate as one that is not the table's. */
void sweep_disown(Sweep *sweep, size_t candidate);

static inline bool sweep_is_older(const Sweep *sweep, size_t candidate, int64_t time_ms) {
    int64_t written_ms = sweep->presences[candidate].info.modified_ms;
    return written_ms != 0 && written_ms < time_ms;
}

/* Deletes those that are due, each before the files that name it, and adds to the report. */
MUST_CHECK icepin_status sweep_delete(const Sweep *sweep,
                                      const icepin_table_expire_options *options,
                                      icepin_table_expire_report *report, icepin_error *error);

/* Whether another table names a file of a departed snapshot. */
bool sweep_is_hindered(const Sweep *sweep);

void sweep_close(Sweep *sweep);

#endif
