/* src/maintain holds the operations that write. Each writes its files first, then commits in one
 * atomic swap, and deletes only what no commit can refer to. */
#ifndef ICEPIN_MAINTAIN_INDEX_FILES_H
#define ICEPIN_MAINTAIN_INDEX_FILES_H

#include "query/table.h"

/* Deletes <folder>/<uuid>/ with its files, and then those folders above it, up to the table's own,
 * that this leaves empty. What cannot be deleted gives a warning. */
void index_files_delete(const TableState *table, const char *folder, const char *uuid);

#endif
