#include "storage/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "storage/confine.h"
#include "storage/local.h"
#include "storage/path.h"

#define MARKER ".unfinished"

static bool find_marker(const icepin_context *context, const char *folder, char out[PATH_MAX]) {
    return !context->storage.open && path_local(folder) &&
           snprintf(out, PATH_MAX, "%s/" MARKER, path_local(folder)) < PATH_MAX &&
           confine_check_change(context, out, NULL) == ICEPIN_OK;
}

/* Returns a descriptor that holds the lock, or -1. */
static int lock_folder(const char *folder) {
    int descriptor = open(path_local(folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0 || flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

icepin_status claim_acquire(const icepin_context *context, const char *folder, FolderClaim *out,
                            icepin_error *error) {
    char marker[PATH_MAX];
    *out = (FolderClaim){0};
    if (!find_marker(context, folder, marker))
        return ICEPIN_OK;
    TRY(local_make_parents(marker, error));
    int lock = lock_folder(folder);
    int made = lock < 0 ? -1 : openat(lock, MARKER, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (made >= 0)
        *out = (FolderClaim){folder, lock};
    if (lock >= 0)
        close(made >= 0 ? made : lock);
    return ICEPIN_OK;
}

icepin_status claim_release(FolderClaim *claim, icepin_error *error) {
    icepin_status status = ICEPIN_OK;
    if (!claim->folder)
        return status;
    if (unlinkat(claim->descriptor, MARKER, 0) != 0)
        status = FAIL(error, ICEPIN_IO_ERROR, "cannot finish %s: %s", claim->folder,
                      errno == ENOENT ? "it was deleted meanwhile" : strerror(errno));
    close(claim->descriptor);
    *claim = (FolderClaim){0};
    return status;
}

/* The marker comes after the lock, so a writer that is just starting is not disturbed. */
bool claim_seize(const icepin_context *context, const char *folder) {
    char marker[PATH_MAX];
    int lock = find_marker(context, folder, marker) && access(marker, F_OK) == 0
                   ? lock_folder(folder)
                   : -1;
    return lock >= 0 && claim_release(&(FolderClaim){folder, lock}, NULL) == ICEPIN_OK;
}
