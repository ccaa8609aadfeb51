/* src/change upserts and deletes rows. Each operation is an edit: it says what to search for, and
 * what to write for the matches.
 *
 *   load -> search.h -> remove.h, and new rows -> commit <-> rivals.h, and remove.h again
 *     ^------------ after a conflict, with all that was written deleted ---'
 *
 * Rows are removed by marks.h or by rewrite.h. A rival that has only marked other rows is no
 * conflict: the data files that were written stay, and just the marks are made again.
 */
#ifndef ICEPIN_CHANGE_EDIT_H
#define ICEPIN_CHANGE_EDIT_H

#include "change/marks.h"
#include "change/rewrite.h"
#include "change/rivals.h"
#include "iceberg/write_rules.h"
#include "icepin/change.h"
#include "write/commit.h"

/* The work on one state of the table. */
typedef struct Attempt {
    Arena arena;
    LoadedTable base;
    TableState *table;
    int64_t checked_id; /* Of the last snapshot on which the work is known to be right. */
    bool is_unsettled;  /* A check of a later one has failed halfway, and cannot be resumed. */
    bool rewrites;      /* Data files are to be replaced, and no row marked. */
    Candidates candidates;
    Matches matches;
    Rivals rivals;

    /* What the operation makes of the matches. */
    DataWriter writer; /* See edit_start_rows. */
    Rewrite rewrite;
    Marks marks;  /* One for each match, or after a rewrite for each file that it has written. */
    Buffer swept; /* ContentFile: delete files that go, whatever they are for. */
    bool drops_tombstones; /* The table has tombstones to drop, which is reason enough to commit. */

    /* What that comes to on the last snapshot that was checked. */
    Buffer added;   /* NewFile. */
    Buffer removed; /* ContentFile. */
    icepin_change_report report;
} Attempt;

typedef struct EditRules {
    bool dry_run;
    const icepin_property *snapshot_properties;
    size_t snapshot_property_count;
    unsigned statements; /* A set of RowOperation, whose modes apply. */
    bool adds_rows;
    bool rewrites; /* Replace data files, whatever those modes say. */
    RewriteRules rewrite;
} EditRules;

/* It must not move. */
typedef struct Edit {
    icepin_table *handle;
    icepin_context *context;
    Arena arena;
    TableState *first; /* Its schema is that of the search, and of the rows, in all attempts. */
    TableCommit commit;
    EditRules rules;
    RowSearch search; /* The operation's to set. */
    Attempt attempt;
} Edit;

/* Loads the table, and refuses one that cannot be changed. In any case edit_close follows. */
MUST_CHECK icepin_status edit_open(Edit *edit, icepin_table *table, EditRules rules,
                                   icepin_error *error);

/* Fills the attempt's files and its counts of rows. In a dry run it writes nothing. */
typedef icepin_status (*EditWork)(Edit *edit, void *state, icepin_error *error);

/* The last attempt stays until the close. */
MUST_CHECK icepin_status edit_run(Edit *edit, EditWork work, void *state, icepin_error *error);

/* Starts the attempt's writer, unless it has been started. Its rows have the table's columns, and
 * in version 3 then those of lineage.h. */
MUST_CHECK icepin_status edit_start_rows(Edit *edit, const Field **schema, icepin_error *error);

static inline bool edit_is_version_3(const Edit *edit) {
    return edit->attempt.base.metadata.format_version >= 3;
}

/* Returns `status`, which is that of the operation. `report` may be NULL. */
icepin_status edit_close(Edit *edit, icepin_status status, icepin_change_report *report,
                         icepin_error *error);

#endif
