/* Marks an attempt's matches as deleted: by a deletion vector in version 3, and otherwise by a file
 * of position deletes. Either is for one data file and takes the place of its earlier ones, so that
 * readers need not meet more with each change. A file that has no row left is removed. */
#ifndef ICEPIN_CHANGE_MARKS_H
#define ICEPIN_CHANGE_MARKS_H

#include "change/edit.h"

/* It counts the matches that were live as removed. In a dry run it does only that. */
MUST_CHECK icepin_status marks_write(Edit *edit, icepin_error *error);

#endif
