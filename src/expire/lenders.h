/* The folders from which a table has borrowed files without a note of it, as `add_files` does. The
 * snapshots that an expiry removes may be the last to name those files, so the expiry adds their
 * folders to IMPORT_PLACES_PROPERTY. */
#ifndef ICEPIN_EXPIRE_LENDERS_H
#define ICEPIN_EXPIRE_LENDERS_H

#include "base/hash.h"
#include "expire/retention.h"

/* It lasts through the attempts of one commit, so that each file is read once. */
typedef struct Lenders {
    Io io;
    Interner read;  /* The paths of manifests and of their lists. */
    Interner roots; /* The folders. */
    Buffer places;  /* For each, its path, or that of its only file. */
    Arena arena;
} Lenders;

Lenders lenders_make(icepin_context *context);
void lenders_free(Lenders *lenders);

/* Adds an update of the note, if it lacks a folder that the removed snapshots know. */
MUST_CHECK icepin_status lenders_put(Lenders *lenders, const TableMetadata *metadata,
                                     Removal removal, Arena *arena, json_t *updates,
                                     icepin_error *error);

#endif
