/* The upkeep of a live table in one call, which is cheap enough to repeat all day.
 *
 * It compacts the table when that is due, expires snapshots by the table's own retention
 * properties, and refreshes and expires each index. It never removes orphan files. Other writers
 * may commit meanwhile. */
#ifndef ICEPIN_MAINTAIN_H
#define ICEPIN_MAINTAIN_H

#include "icepin/compact.h"
#include "icepin/expire.h"
#include "icepin/index.h"

#ifdef __cplusplus
extern "C" {
#endif

/* icepin_catalog_list_maintained lists the tables that set this property to "true". */
#define ICEPIN_MAINTAIN_PROPERTY "icepin.maintain"

/* The steps, in the order in which they run. The last two run for each index. */
typedef enum icepin_maintain_action {
    ICEPIN_MAINTAIN_COMPACT = 0,
    ICEPIN_MAINTAIN_EXPIRE = 1,
    ICEPIN_MAINTAIN_REFRESH_INDEX = 2,
    ICEPIN_MAINTAIN_EXPIRE_INDEX = 3
} icepin_maintain_action;

typedef enum icepin_maintain_outcome {
    ICEPIN_MAINTAIN_IDLE = 0, /* Nothing was due. */
    ICEPIN_MAINTAIN_DONE = 1,
    ICEPIN_MAINTAIN_SKIPPED = 2, /* The step cannot be applied to this table or index. */
    ICEPIN_MAINTAIN_FAILED = 3
} icepin_maintain_outcome;

/* Later versions add fields at the end, so only the library makes one. */
typedef struct icepin_maintain_step {
    icepin_maintain_action action;
    const char *index; /* NULL for a step on the table, or if the indexes could not be listed. */
    icepin_maintain_outcome outcome;
    const char *reason; /* Why it was skipped or has failed. Otherwise NULL. */
    /* Only the report that belongs to `action` is set, and the others are NULL. After a failure it
     * counts what was done until then. */
    const icepin_compact_report *compacted;
    const icepin_table_expire_report *expired;
    const icepin_refresh_report *index_refreshed;
    const icepin_expire_report *index_expired;
} icepin_maintain_step;

typedef struct icepin_maintain_options {
    size_t struct_size;
    size_t memory; /* For a compaction, and for a refresh. */
    /* May be NULL. It is called after each step. If it fails, the maintenance stops. */
    icepin_status (*on_step)(void *state, const icepin_maintain_step *step, icepin_error *error);
    void *callback_state;
} icepin_maintain_options;

#define ICEPIN_MAINTAIN_OPTIONS_INIT ICEPIN_INIT(icepin_maintain_options)

/* Works on the latest state of a table that was opened without `snapshot_id`, `ref` or `as_of`. If
 * a step fails, the other steps still run, and the first failure is returned. Only a cancellation,
 * or a failure of `on_step`, ends it early. The handle stays on its snapshot, which may have been
 * removed. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_maintain(
    icepin_table *table, const icepin_maintain_options *options, icepin_error *error);

/* Gives the full names of the tables that set ICEPIN_MAINTAIN_PROPERTY. It loads every table of the
 * catalog. A table that cannot be read gives a warning. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_catalog_list_maintained(
    icepin_catalog *catalog, icepin_name_callback callback, void *state, icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
