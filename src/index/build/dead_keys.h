/* Applies equality deletes to the entries of a part, where its leaves have all their columns. */
#ifndef ICEPIN_INDEX_BUILD_DEAD_KEYS_H
#define ICEPIN_INDEX_BUILD_DEAD_KEYS_H

#include "index/build/part_files.h"

bool dead_keys_are_held(const EntryLayout *layout, const ContentFile *deletes);

/* Appends the rows that `deletes` remove to `rows`, as ascending uint64_t. */
MUST_CHECK icepin_status dead_keys_find(const PartFiles *files, const EntryLayout *layout,
                                        const Run *run, DeleteList deletes, size_t workers,
                                        Buffer *rows, icepin_error *error);

#endif
