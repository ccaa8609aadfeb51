/* Makes whole rows out of the events of a feed that give only some of the columns.
 *
 * Each field of a key's new row comes from the newest event that gives it, or else from the key's
 * row in the table, or else from its write default. A delete hides all that came before it.
 *
 * The events and the table's rows pass through one sort, which spills beyond its memory. It brings
 * those of a key together, from the newest to the oldest, so that one pass can merge them. */
#ifndef ICEPIN_CHANGE_PATCHES_H
#define ICEPIN_CHANGE_PATCHES_H

#include "change/feed.h"

/* Takes rows in the table's schema, and the first number of each one's key. It may take the rows'
 * buffers. */
typedef icepin_status (*PatchedRows)(void *state, Vector *rows, const uint32_t *keys,
                                     icepin_error *error);

/* Works on the matches of the edit's attempt. `is_old` is by the numbers of the events. */
MUST_CHECK icepin_status patches_apply(Feed *feed, const Edit *edit, const bool *is_old,
                                       PatchedRows take, void *state, icepin_error *error);

#endif
