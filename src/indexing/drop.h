/* Ending an index. */
#ifndef ICEPIN_INDEXING_DROP_H
#define ICEPIN_INDEXING_DROP_H

#include "table/table.h"

/* As icepin_index_drop. */
MUST_CHECK icepin_status index_drop(const TableState *table, const char *name, icepin_error *error);

/* Deletes the files of an index whose pointer, which was `ref`, is gone already. */
MUST_CHECK icepin_status index_drop_files(const TableState *table, const IndexRef *ref,
                                          icepin_error *error);

#endif
