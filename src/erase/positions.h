/* Copying position deletes without what else their files hold.
 *
 * A copy has the same sequence number, and so applies to the same data files. Its NewFile is
 * appended to `added` before it is written, so that a failure can delete it. */
#ifndef ICEPIN_ERASE_POSITIONS_H
#define ICEPIN_ERASE_POSITIONS_H

#include "catalog/commit.h"
#include "iceberg/new_file.h"

/* Leaves out the rows that the file carries. */
MUST_CHECK icepin_status positions_copy(icepin_context *context, const LoadedTable *table,
                                        const ContentFile *file, Arena *arena, Buffer *added,
                                        icepin_error *error);

/* Gives deletion vectors a Puffin file of their own. */
MUST_CHECK icepin_status positions_copy_vectors(icepin_context *context, const LoadedTable *table,
                                                const ContentFile *vectors, size_t count,
                                                Arena *arena, Buffer *added, icepin_error *error);

#endif
