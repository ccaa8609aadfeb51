/* Replaces the files of an attempt's matches with new ones, of their other live rows. */
#ifndef ICEPIN_CHANGE_REWRITE_H
#define ICEPIN_CHANGE_REWRITE_H

#include "change/edit.h"

/* It counts the matches that were live as removed. In a dry run it writes nothing. */
MUST_CHECK icepin_status rewrite_files(Edit *edit, icepin_error *error);

/* The same for matches that may be deleted already. It counts those too, and has the
 * commit drop what manifests still tell of removed files. */
MUST_CHECK icepin_status rewrite_to_erase(Edit *edit, icepin_error *error);

#endif
