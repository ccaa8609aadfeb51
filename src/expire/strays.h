/* Listing the files in the folders that a table writes to, whether it names them or not. */
#ifndef ICEPIN_EXPIRE_STRAYS_H
#define ICEPIN_EXPIRE_STRAYS_H

#include "catalog/commit.h"

typedef enum StrayScope {
    STRAYS_NONE,
    /* Without hidden names. A folder that a property names is searched only inside the table's
     * location, since many tables may write to one that lies outside. */
    STRAYS_ORPHANS,
    /* With all those, and with the rest of the table's location. Its earlier metadata files count
     * as strays too. */
    STRAYS_ALL
} StrayScope;

typedef struct Strays {
    StrayScope scope;
    const char *own_folders[4]; /* Of data and of metadata: the usual ones, and those in use. */
    const char **files;
    size_t file_count;
    const char **folders; /* Those below the folders that were searched, outer ones first. */
    size_t folder_count;
    const char *unlisted; /* A folder of the table that was not searched, or NULL. */
    bool is_unlistable;   /* Its store refuses that. Otherwise it lies outside the location. */
} Strays;

/* Leaves out links that lead elsewhere, and the folders of indexes and of other tables. */
MUST_CHECK icepin_status strays_list(icepin_context *context, const LoadedTable *table,
                                     StrayScope scope, Arena *arena, Strays *out,
                                     icepin_error *error);

/* Elsewhere in the location, a file may have been put there by hand. */
bool strays_is_in_own_folder(const Strays *strays, const char *path);

#endif
