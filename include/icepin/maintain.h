/* The upkeep of a live table in one call, which is cheap enough to repeat all day.
 *
 * It compacts when that is due, expires the history that the table's own retention properties give
 * up, and refreshes and expires each index. It never removes orphans. Other writers may commit all
 * the while. */
#ifndef ICEPIN_MAINTAIN_H
#define ICEPIN_MAINTAIN_H

#include "icepin/compact.h"
#include "icepin/expire.h"
#include "icepin/index.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A table that sets this to "true" is among those of icepin_catalog_list_maintained. */
#define ICEPIN_MAINTAIN_PROPERTY "icepin.maintain"

/* In the order in which they are taken. The last two are taken for each index. */
typedef enum icepin_maintain_action {
    ICEPIN_MAINTAIN_COMPACT = 0,
    ICEPIN_MAINTAIN_EXPIRE = 1,
    ICEPIN_MAINTAIN_REFRESH_INDEX = 2,
    ICEPIN_MAINTAIN_EXPIRE_INDEX = 3
} icepin_maintain_action;

typedef enum icepin_maintain_outcome {
    ICEPIN_MAINTAIN_IDLE = 0, /* Nothing was due. */
    ICEPIN_MAINTAIN_DONE = 1,
    ICEPIN_MAINTAIN_SKIPPED = 2, /* The table or the index cannot have this step. */
    ICEPIN_MAINTAIN_FAILED = 3
} icepin_maintain_outcome;

/* Later versions add fields at the end, so only the library makes one. */
typedef struct icepin_maintain_step {
    icepin_maintain_action action;
    const char *index; /* NULL for a step of the table, and if the indexes could not be listed. */
    icepin_maintain_outcome outcome;
    const char *reason; /* Why it was skipped or has failed. Otherwise NULL. */
    /* Only the action's own report is not NULL. After a failure it counts what was done before. */
    const icepin_compact_report *compacted;
    const icepin_table_expire_report *expired;
    const icepin_refresh_report *index_refreshed;
    const icepin_expire_report *index_expired;
} icepin_maintain_step;

typedef struct icepin_maintain_options {
    size_t struct_size;
    size_t memory; /* For a compaction, and for a refresh. */
    /* Receives each step when it has ended. It may be NULL. A failure of its own ends the work. */
    icepin_status (*on_step)(void *state, const icepin_maintain_step *step, icepin_error *error);
    void *callback_state;
} icepin_maintain_options;

#define ICEPIN_MAINTAIN_OPTIONS_INIT ICEPIN_INIT(icepin_maintain_options)

/* Works on the latest state of a table that was opened without a snapshot, a branch or a time. It
 * goes on after a step has failed, and returns the first such failure. Only a cancellation ends it
 * early. The handle stays on its snapshot, which may be among the removed ones. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_maintain(
    icepin_table *table, const icepin_maintain_options *options, icepin_error *error);

/* Gives the whole names of the tables that ask for maintenance by ICEPIN_MAINTAIN_PROPERTY. It
 * loads every table of the catalog. One that cannot be read is a warning. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_catalog_list_maintained(
    icepin_catalog *catalog, icepin_name_callback callback, void *state, icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
