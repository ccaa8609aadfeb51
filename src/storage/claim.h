/* Tells a local folder that is being filled from one whose writer has died.
 *
 * The writer holds a lock on the folder, and keeps a marker in it. Whoever deletes the marker has
 * the folder: the writer before it commits, or another that found no lock. So even where locks do
 * not reach other machines, what was seized is never committed. */
#ifndef ICEPIN_STORAGE_CLAIM_H
#define ICEPIN_STORAGE_CLAIM_H

#include "base/context.h"

/* A zeroed one holds nothing. */
typedef struct FolderClaim {
    const char *folder;
    int descriptor;
} FolderClaim;

/* Makes the folder, whose path must outlast the claim. Where there are no locks, as on S3, it does
 * nothing. */
MUST_CHECK icepin_status claim_acquire(const icepin_context *context, const char *folder,
                                       FolderClaim *out, icepin_error *error);

/* Ends the claim, and fails if the folder was seized. */
icepin_status claim_release(FolderClaim *claim, icepin_error *error);

/* Whether the folder's writer has died, and it is now the caller's to delete. */
bool claim_seize(const icepin_context *context, const char *folder);

#endif
