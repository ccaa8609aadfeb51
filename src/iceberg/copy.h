/* Telling a table from a copy of it, given the metadata file that a catalog points to.
 *
 * Metadata records absolute paths. So a copied folder keeps the location, the UUID and the file
 * names of its original, and whatever is written to the copy lands in the original's folder. */
#ifndef ICEPIN_ICEBERG_COPY_H
#define ICEPIN_ICEBERG_COPY_H

#include "iceberg/metadata.h"

/* The folder of a copy that has files of its own to read, and otherwise NULL. It asks storage
 * nothing if `file` lies where the table writes its metadata. */
MUST_CHECK icepin_status copy_find_folder(Io io, const char *file, const TableMetadata *metadata,
                                          Arena *arena, const char **out, icepin_error *error);

typedef struct Copy {
    /* The copied metadata file, or NULL if the table is no copy. For a copy that was committed to,
     * whose newer files lie in the original's folder, it is an earlier one. */
    const char *file;
    bool is_doubtful; /* That file is gone, so its path may have been a link to the original. */
} Copy;

/* `database` is the file of the catalog, or NULL. */
MUST_CHECK icepin_status copy_find(Io io, const char *database, const char *file,
                                   const TableMetadata *metadata, Arena *arena, Copy *out,
                                   icepin_error *error);

/* Refuses a change to the table `name` if it is a copy. */
MUST_CHECK icepin_status copy_refuse(Io io, const char *database, const char *name,
                                     const char *file, const TableMetadata *metadata,
                                     icepin_error *error);

#endif
