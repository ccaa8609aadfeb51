/* A delete as the first step of other work. */
#ifndef ICEPIN_CHANGE_DELETE_H
#define ICEPIN_CHANGE_DELETE_H

#include "change/edit.h"

/* The edit has its search, and the report of its last attempt. */
typedef icepin_status (*DeleteSequel)(void *state, const Edit *edit, icepin_error *error);

/* As icepin_table_delete, but it commits only if a row matches, and then calls `sequel`. A failure
 * of the sequel does not undo the commit. */
MUST_CHECK icepin_status delete_and_then(icepin_table *table, const icepin_delete_options *options,
                                         DeleteSequel sequel, void *state, icepin_error *error);

#endif
