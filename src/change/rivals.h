/* Follows the table from the snapshot that a change was worked out on to later ones, and tells
 * whether the change still holds.
 *
 * Each check compares the table's files with those of the check before, so its cost follows what
 * rivals have written meanwhile, whatever became of the history in between. A file is the same
 * while its path, its sequence number and its row IDs are.
 *
 *   The file                                      With matches           Without
 *   is the same, and has the same deletes         holds                  holds
 *   is the same, and has only gained deletes      holds, if no match     holds
 *                                                 is among those rows
 *   is gone                                       conflict (*)           holds
 *   is new, or any other case                     conflict               is searched
 *
 * (*) A compaction goes on if the file went only because all its rows were deleted. */
#ifndef ICEPIN_CHANGE_RIVALS_H
#define ICEPIN_CHANGE_RIVALS_H

#include "change/search.h"
#include "scan/position_deletes.h"

/* A file with matches. */
typedef struct WatchedFile {
    const ContentFile *file;
    RowRanges rows;
    CacheEntry *pin;
    Positions marked; /* They are held, since an expiry may delete their file. */

    /* As the last check found it. */
    Deletes deletes;
    bool is_gone;
    bool has_other_marks; /* Its position deletes are other files than at the check before. */
    Buffer deleted;       /* The ranges of rows that were deleted between those two checks. */
} WatchedFile;

/* One state of the table. A zeroed one may be freed. */
typedef struct TableView {
    Arena arena;
    TableState *table;
    Candidates candidates;
} TableView;

/* It must not move. A zeroed one may be freed. */
typedef struct Rivals {
    const Candidates *first;
    int64_t sequence_number; /* Of the snapshot that was searched. */
    /* The rows of new equality deletes count as `deleted`. The owner may set it. */
    bool follows_equality_deletes;
    WatchedFile *watched;
    Interner watched_paths;

    /* Of the last check, or else of the search. */
    const FilePlan *plan;
    const Snapshot *snapshot;
    TableView view;
} Rivals;

/* The state and the candidates last as long as the rivals. */
MUST_CHECK icepin_status rivals_start(Rivals *rivals, const TableState *table,
                                      const Candidates *candidates, Matches matches, Arena *arena,
                                      icepin_error *error);

/* ICEPIN_CONFLICT if the change does not hold on `now`, whose metadata is `json`. After a failure
 * the rivals can only be freed. */
MUST_CHECK icepin_status rivals_check(Rivals *rivals, TableState *now, const json_t *json,
                                      icepin_error *error);

/* `file` had matches at the start. */
const WatchedFile *rivals_find(const Rivals *rivals, const ContentFile *file);

void rivals_free(Rivals *rivals);

#endif
