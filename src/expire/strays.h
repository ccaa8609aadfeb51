/* Listing the files in the folders that a table writes to, whether it names them or not. */
#ifndef ICEPIN_EXPIRE_STRAYS_H
#define ICEPIN_EXPIRE_STRAYS_H

#include "catalog/commit.h"

typedef struct Strays {
    const char **files;
    size_t file_count;
    const char **folders; /* Those below the folders of data and metadata. */
    size_t folder_count;
    const char *unlisted; /* A folder of the table that was not searched, or NULL. */
    bool is_unlistable;   /* Its store refuses that. Otherwise it lies outside the location. */
} Strays;

/* Leaves out hidden names, links that lead elsewhere, and the folders of indexes and of other
 * tables. A folder that a property names is searched only inside the table's location, since many
 * tables may write to one that lies outside. */
MUST_CHECK icepin_status strays_list(icepin_context *context, const LoadedTable *table,
                                     Arena *arena, Strays *out, icepin_error *error);

#endif
