#include "storage/local_access.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char acl_name[] = "system.posix_acl_access";

static bool says_no_acl(int code) {
    return code == ENODATA || code == ENOTSUP;
}

/* Under another group, a user may pass from the group to the others or back, so both get only what
 * both had. */
static mode_t mode_for_another_group(mode_t mode) {
    mode_t shared = mode & mode >> 3 & S_IRWXO;
    return (mode & S_IRWXU) | shared << 3 | shared;
}

void local_copy_access(const char *path, const struct stat *old, int descriptor) {
    char acl[4096];
    mode_t mode = old->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
    bool keeps_group = fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    ssize_t acl_size = getxattr(path, acl_name, acl, sizeof acl);
    if (acl_size >= 0 && keeps_group) {
        (void)fsetxattr(descriptor, acl_name, acl, (size_t)acl_size, 0); /* It sets the mode too. */
    } else if (acl_size < 0 && says_no_acl(errno)) {
        /* The mode would bring to life an ACL that the folder has handed down. */
        if (fremovexattr(descriptor, acl_name) == 0 || says_no_acl(errno))
            (void)fchmod(descriptor, keeps_group ? mode : mode_for_another_group(mode));
    }
    /* Only a privileged process can give a file away. */
    (void)!fchown(descriptor, old->st_uid, (gid_t)-1);
}
