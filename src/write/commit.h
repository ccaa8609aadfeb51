/* Committing a snapshot that adds and removes files, to a table of format version 2 or 3.
 *
 * The manifests of the new files are written once, and the rest for each attempt. A failure deletes
 * all of that, except ICEPIN_OUTCOME_UNKNOWN, which deletes nothing. The data and delete files stay
 * the caller's, to delete by the same rule. */
#ifndef ICEPIN_WRITE_COMMIT_H
#define ICEPIN_WRITE_COMMIT_H

#include "catalog/commit.h"
#include "iceberg/new_file.h"

typedef enum Operation {
    OPERATION_APPEND,
    OPERATION_OVERWRITE,
    OPERATION_DELETE,
    OPERATION_REPLACE /* The rows stay the same. */
} Operation;

/* Sees the table before each attempt, with the head of the branch, which may be NULL. The attempt
 * succeeds only if that is still the head. A failure, even ICEPIN_CONFLICT, ends the commit. It may
 * change the commit's files to suit that head, and then adds to its `revision`. */
typedef icepin_status (*CommitCheck)(void *state, const LoadedTable *table, const Snapshot *head,
                                     icepin_error *error);

typedef struct TableCommit {
    /* The table as the files were written for it. One that is only staged is created. */
    const LoadedTable *base;
    const char *branch; /* NULL is "main". A new one starts from the head of that. */
    Operation operation;

    const NewFile *added;
    size_t added_count;
    /* As they were read from manifests. One that is no longer live is ICEPIN_CONFLICT. A data file
     * takes its deletion vector with it. */
    const ContentFile *removed;
    size_t removed_count;
    /* A removed file leaves an entry, with its bounds and partition. Those of earlier ones go. */
    bool drops_tombstones;
    size_t emptied_count; /* Of the removed data files, those whose every row was deleted. */
    unsigned revision;

    const icepin_property *snapshot_properties; /* For the summary. */
    size_t snapshot_property_count;
    /* The summary repeats those of earlier commits by icepin. Otherwise upkeep, and then an expiry,
     * would cost an idle feed its offset. */
    bool inherits_properties;
    bool is_needed; /* There is to be a snapshot even if no file comes or goes. */
    /* An array of updates as in the REST protocol, which come before the snapshot, or NULL. If they
     * add a schema, a rival's change of the schema since `base` is ICEPIN_CONFLICT. */
    const json_t *updates;

    CommitCheck check; /* May be NULL. */
    void *check_state;
} TableCommit;

/* Refuses a table of version 1, an encrypted one, a branch that is a tag, and a snapshot property
 * that Iceberg reserves. table_commit asks too, but a writer should before it writes any file. */
MUST_CHECK icepin_status table_commit_check(const char *name, const TableCommit *commit,
                                            icepin_error *error);

/* With no snapshot to make, it commits only the updates and the staged table, and
 * `*snapshot_id` is 0. */
MUST_CHECK icepin_status table_commit(icepin_catalog *catalog, const char *name,
                                      const TableCommit *commit, int64_t *snapshot_id,
                                      icepin_error *error);

#endif
