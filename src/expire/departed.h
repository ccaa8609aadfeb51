/* The snapshots and the statistics that have left a table, and whose files may still be there.
 *
 * The table's earlier metadata files tell of those that any engine has removed. A busy writer soon
 * pushes those files out of the log, so an expiry also writes a note beside them before it commits,
 * and deletes the note last. Neither source is trusted: what the table still lists is passed over.
 */
#ifndef ICEPIN_EXPIRE_DEPARTED_H
#define ICEPIN_EXPIRE_DEPARTED_H

#include "base/hash.h"
#include "expire/retention.h"

/* It starts as departed_make gives it. */
typedef struct Departed {
    Io io;
    json_t *json;  /* Has "snapshots" and "statistics", as table metadata does. */
    Interner keys; /* Of the entries that have been looked at. */
    bool has_note;
    bool outgrew_note;
} Departed;

Departed departed_make(icepin_context *context);
void departed_free(Departed *departed);

/* Adds those of the note and of the earlier metadata files. */
MUST_CHECK icepin_status departed_recall(Departed *departed, const LoadedTable *table,
                                         icepin_error *error);

/* Adds what is about to leave the table. */
MUST_CHECK icepin_status departed_add(Departed *departed, const LoadedTable *table, Removal removal,
                                      icepin_error *error);

/* For reach_table: those that `table` does not list. The caller owns `*out` in any case. */
MUST_CHECK icepin_status departed_narrow(const Departed *departed, const LoadedTable *table,
                                         json_t **out, icepin_error *error);

MUST_CHECK icepin_status departed_write_note(Departed *departed, const LoadedTable *table,
                                             icepin_error *error);
MUST_CHECK icepin_status departed_delete_note(Departed *departed, const LoadedTable *table,
                                              icepin_error *error);

/* Whether a file's name is that of some table's note. */
bool departed_is_note(const char *name);

#endif
