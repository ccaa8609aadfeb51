/* Keeps the events of a feed from undoing newer rows of the table.
 *
 * An event is too old if a row with its key comes after it by the order's columns that the table
 * stores. A key whose winner is too old keeps all its rows as they are. */
#ifndef ICEPIN_CHANGE_OLD_EVENTS_H
#define ICEPIN_CHANGE_OLD_EVENTS_H

#include "change/feed.h"

/* Counts such events in the attempt's report, and takes the rows of such keys out of its matches.
 * `*is_old` tells the events by their numbers, and lasts as long as the attempt. */
MUST_CHECK icepin_status old_events_set_aside(const Feed *feed, Attempt *attempt,
                                              const bool **is_old, icepin_error *error);

#endif
