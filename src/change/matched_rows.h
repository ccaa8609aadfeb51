/* Reads some columns of the rows that a search by keys has matched. */
#ifndef ICEPIN_CHANGE_MATCHED_ROWS_H
#define ICEPIN_CHANGE_MATCHED_ROWS_H

#include "change/search.h"

/* Takes a batch of one file's rows, and the first number of each row's key. Calls come from several
 * threads, but one at a time. */
typedef icepin_status (*MatchVisit)(void *state, const ContentFile *file, const Vector *batch,
                                    const uint32_t *keys, icepin_error *error);

MUST_CHECK icepin_status matched_rows_visit(const Candidates *candidates, Matches matches,
                                            Columns columns, MatchVisit visit, void *state,
                                            icepin_error *error);

#endif
