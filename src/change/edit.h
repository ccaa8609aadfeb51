/* src/change upserts and deletes rows. Each operation is an edit: it says what to search for, and
 * what to write for the matches.
 *
 *   load -> search.h -> marks.h, or rewrite.h, and new rows -> commit, which asks rivals.h
 *     ^---------------------- after a conflict, with all that was written deleted ---'
 */
#ifndef ICEPIN_CHANGE_EDIT_H
#define ICEPIN_CHANGE_EDIT_H

#include "change/rivals.h"
#include "iceberg/write_rules.h"
#include "icepin/change.h"
#include "write/commit.h"
#include "write/data_writer.h"

/* The work on one state of the table. */
typedef struct Attempt {
    Arena arena;
    LoadedTable base;
    TableState *table;
    int64_t checked_id; /* Of the last snapshot on which the work is known to be right. */
    bool rewrites;      /* Data files are to be replaced, and no row marked. */
    Candidates candidates;
    Matches matches;
    Rivals rivals;

    /* What the operation makes of the matches. */
    DataWriter writer; /* See edit_start_rows. */
    /* NewFile. A failure deletes them, so each is noted before it is written. */
    Buffer delete_files;
    Buffer removed;        /* ContentFile. */
    bool drops_tombstones; /* There are some, which is reason enough to commit. */
    icepin_change_report report;
} Attempt;

typedef struct EditRules {
    bool dry_run;
    const icepin_property *snapshot_properties;
    size_t snapshot_property_count;
    unsigned statements; /* A set of RowOperation, whose modes apply. */
    bool adds_rows;
    bool rewrites; /* Whatever those modes are. */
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

/* Removes a data file, with the delete files that are for it alone. */
MUST_CHECK icepin_status edit_remove_file(Edit *edit, const Task *task, icepin_error *error);

/* Removes just those delete files. */
MUST_CHECK icepin_status edit_remove_deletes(Edit *edit, const Task *task, icepin_error *error);

static inline bool edit_is_version_3(const Edit *edit) {
    return edit->attempt.base.metadata.format_version >= 3;
}

/* Returns `status`, which is that of the operation. `report` may be NULL. */
icepin_status edit_close(Edit *edit, icepin_status status, icepin_change_report *report,
                         icepin_error *error);

#endif
