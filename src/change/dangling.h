/* The delete files that apply to no data file. */
#ifndef ICEPIN_CHANGE_DANGLING_H
#define ICEPIN_CHANGE_DANGLING_H

#include "scan/plan.h"

/* Appends a ContentFile for each delete file that applies to nothing once the data files `leaving`
 * are gone. One that names a leaving file is not listed, since it is removed with that file.
 * `plan` is of the whole table. Deletes after `sequence_number` stay, since they may apply to the
 * files that replace the leaving ones. */
MUST_CHECK icepin_status dangling_list(const FilePlan *plan, const Interner *leaving,
                                       int64_t sequence_number, Buffer *out, icepin_error *error);

#endif
