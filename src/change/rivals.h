/* Tells whether a change that was worked out on one snapshot is still right on another.
 *
 * A file counts as the same while its path, its sequence number, its row IDs and its deletes are.
 * The change holds if each file with a match is the same, and no file that is new or different has
 * one. So only what rivals have written is searched, whatever became of the history in between. */
#ifndef ICEPIN_CHANGE_RIVALS_H
#define ICEPIN_CHANGE_RIVALS_H

#include "change/search.h"

/* A zeroed one may be freed. */
typedef struct Rivals {
    const RowSearch *search;
    int64_t sequence_number; /* Of the snapshot that was searched. */
    Interner searched;       /* Files. Those with matches come first. */
    size_t matched_count;
    Buffer name;
    bool rewrites; /* The files with matches are replaced. */
} Rivals;

MUST_CHECK icepin_status rivals_start(Rivals *rivals, const TableState *table,
                                      const Candidates *candidates, Matches matches, bool rewrites,
                                      Arena *arena, icepin_error *error);

/* ICEPIN_CONFLICT if the change does not hold on `now`. */
MUST_CHECK icepin_status rivals_check(Rivals *rivals, const TableState *now, icepin_error *error);

void rivals_free(Rivals *rivals);

#endif
