/* Who may use a local file that replaces another. */
#ifndef ICEPIN_STORAGE_LOCAL_ACCESS_H
#define ICEPIN_STORAGE_LOCAL_ACCESS_H

#include <sys/stat.h>

/* Gives a new file, so far its owner's alone, the owner, group, mode and ACL of the one at `path`.
 * Where the process may not do all of that, the new file is less open than the old, never more. */
void local_copy_access(const char *path, const struct stat *old, int descriptor);

#endif
