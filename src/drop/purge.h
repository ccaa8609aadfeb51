/* src/drop takes a table or a dataset out of its catalog, and on request purges its files.
 *
 * drop.c runs a drop: it learns the table's files (ownership.h), drops the entry, and deletes last.
 * Only what is provably the dropped entry's is deleted. A warning tells of what stays, and the work
 * goes on. */
#ifndef ICEPIN_DROP_PURGE_H
#define ICEPIN_DROP_PURGE_H

#include "catalog/catalog.h"
#include "drop/ownership.h"
#include "storage/path.h"

/* The setting that forbids deleting in the table's folders, or NULL. */
const char *purge_forbidden_by(const Ownership *ownership);

/* Whether a server may be left to purge the table. It deletes all that the metadata names, or the
 * whole location. */
bool purge_is_plain(const Ownership *ownership);

/* The same for a server that deletes the location, and nothing outside it. */
bool purge_may_take_location(const Ownership *ownership);

/* Deletes the files that nothing holds, and the folders inside the table that this leaves empty. */
MUST_CHECK icepin_status purge_table(const Ownership *ownership, icepin_error *error);

/* Warns of the files that are held for another reason than that the table needs them. */
void purge_tell_what_stays(const Ownership *ownership);

/* Deletes a dataset's folder, if it lies inside the warehouse and apart from all tables, other
 * entries, the indexes and the catalog itself. `index_root` may be NULL. */
MUST_CHECK icepin_status purge_dataset(icepin_catalog *catalog, const char *location,
                                       const char *index_root, icepin_error *error);

/* Passes on only a failure that ends the work, and warns of any other. */
MUST_CHECK icepin_status purge_tolerate(icepin_context *context, icepin_status status,
                                        const icepin_error *failure, icepin_error *error);

/* A failure to read what is another's that would come again, and so must not stop a drop. */
bool purge_is_out_of_reach(icepin_status status);

/* As reach_table, but it fails if a later attempt might learn of more files. */
MUST_CHECK icepin_status purge_reach_other(Reachability *reach, const char *file,
                                           const json_t *json, icepin_error *error);

/* As spelling_resolve, but a path that cannot be resolved is only made absolute. */
MUST_CHECK icepin_status purge_resolve(const icepin_context *context, Arena *arena,
                                       const char *path, const char **out, icepin_error *error);

/* What deleting a file would remove: its name in its resolved folder. */
MUST_CHECK icepin_status purge_place(const icepin_context *context, Arena *arena, const char *file,
                                     const char **out, icepin_error *error);

/* Whether a resolved path certainly lies below the folder. */
bool purge_lies_within(const char *path, const char *folder);

#endif
