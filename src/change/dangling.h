/* The delete files that apply to no data file. */
#ifndef ICEPIN_CHANGE_DANGLING_H
#define ICEPIN_CHANGE_DANGLING_H

#include "scan/plan.h"

/* Appends a ContentFile for each that is left so once the data files `leaving` are gone, except
 * for those that name one of these, which go with it. `plan` is of the whole table. Deletes after
 * `sequence_number` stay, since they may apply to the files that take the others' place. */
MUST_CHECK icepin_status dangling_list(const FilePlan *plan, const Interner *leaving,
                                       int64_t sequence_number, Buffer *out, icepin_error *error);

#endif
