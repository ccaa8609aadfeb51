/* Takes the rows of an attempt's matches out of the table, by marks or by a rewrite of their files,
 * and keeps that right as rivals commit. */
#ifndef ICEPIN_CHANGE_REMOVE_H
#define ICEPIN_CHANGE_REMOVE_H

#include "change/edit.h"

/* It counts the matches that were live as removed. In a dry run it writes nothing. */
MUST_CHECK icepin_status remove_matches(Edit *edit, icepin_error *error);

/* A rewrite for matches that may be deleted already. It counts those too, and has the commit drop
 * what manifests still tell of removed files. */
MUST_CHECK icepin_status remove_to_erase(Edit *edit, icepin_error *error);

/* After rivals_check: joins the rivals' marks to our own, or carries them to where their rows have
 * moved. `now` is the table that was checked. */
MUST_CHECK icepin_status remove_follow_rivals(Edit *edit, const TableMetadata *now,
                                              icepin_error *error);

/* Appends to the attempt's `added` and `removed`. */
MUST_CHECK icepin_status remove_list_files(Edit *edit, icepin_error *error);

/* Deletes the files that the commit's `outcome` leaves unused. */
void remove_close(Attempt *attempt, icepin_status outcome);

#endif
