/* Storage on the local file system.
 *
 * Files are read with pread and never mapped, so that one cut short under us is an error and not a
 * signal. A file is written without a name where that is possible, so that it vanishes with a
 * killed process. It is synced under a hidden name, and then renamed or linked into place. An open
 * file is just its descriptor, so that opening one allocates nothing. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/hash.h"
#include "storage/local.h"
#include "storage/local_access.h"
#include "storage/path.h"

typedef struct LocalOutput {
    const Allocator *allocator;
    int descriptor;
    bool is_nameless;
    char path[PATH_MAX];
    char hidden_path[PATH_MAX];
} LocalOutput;

static icepin_status fail_with_errno(const char *action, const char *path, icepin_error *error) {
    int code = errno;
    icepin_status status = code == ENOENT || code == ENOTDIR ? ICEPIN_NOT_FOUND : ICEPIN_IO_ERROR;
    return FAIL(error, status, "cannot %s %s: %s", action, path, strerror(code));
}

static bool may_hold_password(const char *uri) {
    const char *rest = strstr(uri, "://");
    return rest && rest[3 + strcspn(rest + 3, ":/")] == ':' && strchr(rest, '@');
}

icepin_status local_check_path(const char *path, FrontEnd front_end, icepin_error *error) {
    if (!path_local(path))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "%s: %.*s storage is not supported; for a local copy, map the prefix with %s",
                    may_hold_password(path) ? "the path" : path, (int)strcspn(path, ":"), path,
                    advice(front_end, ADVICE_PATH_MAP));
    return ICEPIN_OK;
}

/* Only an embedder's storage passes on a path that storage.c has not checked. */
static icepin_status to_local(const char *path, const char **out, icepin_error *error) {
    *out = path_local(path);
    return local_check_path(path, FRONT_END_C, error);
}

static int64_t to_ms(struct timespec time) {
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

/* A program can set the time of modification back, but not that of the last change. */
static icepin_file_info to_info(const struct stat *status) {
    uint64_t identity[] = {status->st_ino, (uint64_t)status->st_mtim.tv_sec,
                           (uint64_t)status->st_mtim.tv_nsec, (uint64_t)status->st_ctim.tv_sec,
                           (uint64_t)status->st_ctim.tv_nsec};
    return (icepin_file_info){
        .size = (uint64_t)status->st_size,
        .version = hash_bytes((Slice){(const uint8_t *)identity, sizeof identity}, 0),
        .modified_ms = to_ms(status->st_mtim),
        .is_folder = S_ISDIR(status->st_mode)};
}

icepin_status local_stat_changed(const char *path, icepin_file_info *info, int64_t *changed_ms,
                                 icepin_error *error) {
    struct stat status;
    TRY(to_local(path, &path, error));
    if (stat(path, &status) != 0)
        return fail_with_errno("find", path, error);
    *info = to_info(&status);
    *changed_ms = to_ms(status.st_ctim);
    return ICEPIN_OK;
}

static icepin_status local_stat(void *state, const char *path, icepin_file_info *info,
                                icepin_error *error) {
    (void)state;
    return local_stat_changed(path, info, &(int64_t){0}, error);
}

static bool is_folder(DIR *folder, const struct dirent *entry) {
    struct stat status;
    if (entry->d_type != DT_UNKNOWN && entry->d_type != DT_LNK)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

static icepin_status local_list(void *state, const char *path, icepin_list_callback callback,
                                void *callback_state, icepin_error *error) {
    (void)state;
    TRY(to_local(path, &path, error));
    DIR *folder = opendir(path);
    if (!folder)
        return fail_with_errno("list", path, error);
    icepin_status status = ICEPIN_OK;
    while (status == ICEPIN_OK) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) {
            status = errno ? fail_with_errno("list", path, error) : ICEPIN_OK;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            status = callback(callback_state, entry->d_name, is_folder(folder, entry), error);
    }
    closedir(folder);
    return status;
}

static icepin_status local_open(void *state, const char *path, void **file, icepin_file_info *info,
                                icepin_error *error) {
    (void)state;
    TRY(to_local(path, &path, error));
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return fail_with_errno("open", path, error);
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(descriptor);
        return FAIL(error, ICEPIN_IO_ERROR, "cannot open %s: it is not a regular file", path);
    }
    *info = to_info(&status);
    *file = (void *)(intptr_t)descriptor; // NOLINT(performance-no-int-to-ptr)
    return ICEPIN_OK;
}

static icepin_status local_read(void *state, void *file, uint64_t offset, size_t size, void *out,
                                icepin_error *error) {
    (void)state;
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread((int)(intptr_t)file, (char *)out + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return FAIL(error, ICEPIN_CORRUPT,
                        "the file was truncated to %" PRIu64 " bytes or fewer while it was open",
                        offset + done);
        if (got < 0 && errno != EINTR)
            return fail_with_errno("read", "the file", error);
        done += got < 0 ? 0 : (size_t)got;
    }
    return ICEPIN_OK;
}

static void local_close(void *state, void *file) {
    (void)state;
    close((int)(intptr_t)file);
}

static void parent_of(const char *path, char parent[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    if (slash)
        (void)snprintf(parent, PATH_MAX, "%.*s", (int)MAX(slash - path, 1), path);
    else
        (void)snprintf(parent, PATH_MAX, ".");
}

/* A new name lasts through a power cut only once the folder that holds it is synced. */
static bool sync_parent(const char *path) {
    char parent[PATH_MAX];
    parent_of(path, parent);
    int descriptor = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool synced = fsync(descriptor) == 0 || errno == EINVAL; /* Not every file system can. */
    close(descriptor);
    return synced;
}

icepin_status local_sync_removal(const char *path, icepin_error *error) {
    char parent[PATH_MAX];
    if (sync_parent(path))
        return ICEPIN_OK;
    bool is_gone_too = errno == ENOENT;
    parent_of(path, parent);
    return is_gone_too && strcmp(parent, path) != 0
               ? local_sync_removal(parent, error)
               : fail_with_errno("sync the folder of", path, error);
}

static bool make_parents(const char *path) {
    char parent[PATH_MAX];
    parent_of(path, parent);
    bool made = mkdir(parent, 0777) == 0;
    if (!made && errno == ENOENT && strcmp(parent, path) != 0)
        made = make_parents(parent) && mkdir(parent, 0777) == 0;
    return (made || errno == EEXIST) && sync_parent(parent);
}

icepin_status local_make_parents(const char *path, icepin_error *error) {
    return make_parents(path) ? ICEPIN_OK : fail_with_errno("create the folder of", path, error);
}

/* Another process may remove an empty folder between our making it and our using it. */
static bool with_parents(bool (*step)(LocalOutput *file), LocalOutput *file) {
    for (int attempt = 0; !step(file); attempt++)
        if (errno != ENOENT || attempt == 8 || (!make_parents(file->path) && errno != ENOENT))
            return false;
    return true;
}

/* A nameless file gets its name through /proc, and not every file system can make one. A file that
 * is to replace another is its owner's alone until it has the other's access. */
static bool open_new(LocalOutput *file) {
    char parent[PATH_MAX];
    struct stat old;
    bool replaces = stat(file->path, &old) == 0 && S_ISREG(old.st_mode);
    mode_t mode = replaces ? old.st_mode & S_IRWXU : 0666;
    parent_of(file->path, parent);
    file->descriptor = access("/proc/self/fd", X_OK) == 0
                           ? open(parent, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)
                           : -1;
    file->is_nameless = file->descriptor >= 0;
    if (!file->is_nameless)
        file->descriptor = open(file->hidden_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (replaces && file->descriptor >= 0)
        local_copy_access(file->path, &old, file->descriptor);
    return file->descriptor >= 0;
}

/* Btrfs does not sync a file that has no name. The bytes are sent first, to keep short the time in
 * which a kill leaves this one behind. */
static bool give_hidden_name(LocalOutput *file) {
    char own[32];
    (void)snprintf(own, sizeof own, "/proc/self/fd/%d", file->descriptor);
    if (sync_file_range(file->descriptor, 0, 0,
                        SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) != 0 &&
        errno != ENOSYS)
        return false;
    return linkat(AT_FDCWD, own, AT_FDCWD, file->hidden_path, AT_SYMLINK_FOLLOW) == 0;
}

icepin_status local_create_with(const Allocator *allocator, const char *path, void **out,
                                icepin_error *error) {
    char uuid[UUID_TEXT_SIZE], parent[PATH_MAX];
    LocalOutput file = {.allocator = allocator};
    TRY(to_local(path, &path, error));
    TRY(uuid_generate(uuid, error));
    parent_of(path, parent);
    if (snprintf(file.path, PATH_MAX, "%s", path) >= PATH_MAX ||
        snprintf(file.hidden_path, PATH_MAX, "%s/.icepin-%s.tmp", parent, uuid) >= PATH_MAX)
        return FAIL(error, ICEPIN_IO_ERROR, "cannot create %s: the path is too long", path);
    LocalOutput *kept = memory_allocate(file.allocator, 1, sizeof file);
    if (!kept)
        return OUT_OF_MEMORY(error);
    if (!with_parents(open_new, &file)) {
        icepin_status status = fail_with_errno("create", path, error);
        memory_release(file.allocator, kept);
        return status;
    }
    *kept = file;
    *out = kept;
    return ICEPIN_OK;
}

static icepin_status local_create(void *state, const char *path, void **out, icepin_error *error) {
    (void)state;
    return local_create_with(&system_allocator, path, out, error);
}

static icepin_status local_write(void *state, void *handle, const void *data, size_t size,
                                 icepin_error *error) {
    (void)state;
    LocalOutput *file = handle;
    for (size_t done = 0; done < size;) {
        ssize_t put = write(file->descriptor, (const char *)data + done, size - done);
        if (put < 0 && errno != EINTR)
            return fail_with_errno("write", file->path, error);
        done += put < 0 ? 0 : (size_t)put;
    }
    return ICEPIN_OK;
}

/* A failure shows when the file is synced. */
void local_send(void *file) {
    (void)sync_file_range(((LocalOutput *)file)->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}

enum { MARK_SIZE = 64 };

/* An attribute outlasts the content, as under a shell's `>`, so a mark says which it is about. */
static size_t describe_content(int descriptor, char out[MARK_SIZE]) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return 0;
    return (size_t)snprintf(out, MARK_SIZE, "%jd %jd.%09ld", (intmax_t)status.st_size,
                            (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

void local_mark(void *file, const char *name) {
    int descriptor = ((LocalOutput *)file)->descriptor;
    char mark[MARK_SIZE] = "";
    (void)fsetxattr(descriptor, name, mark, describe_content(descriptor, mark), 0);
}

bool local_has_mark(void *file, const char *name) {
    int descriptor = (int)(intptr_t)file;
    char found[MARK_SIZE], wanted[MARK_SIZE];
    ssize_t size = fgetxattr(descriptor, name, found, sizeof found);
    return size > 0 && (size_t)size == describe_content(descriptor, wanted) &&
           memcmp(found, wanted, (size_t)size) == 0;
}

static void local_abandon(void *state, void *handle) {
    (void)state;
    LocalOutput *file = handle;
    close(file->descriptor);
    unlink(file->hidden_path);
    memory_release(file->allocator, file);
}

static icepin_status publish(LocalOutput *file, bool exclusive, icepin_error *error) {
    if ((file->is_nameless && !with_parents(give_hidden_name, file)) ||
        fsync(file->descriptor) != 0)
        return fail_with_errno("write", file->path, error);
    if ((exclusive ? link : rename)(file->hidden_path, file->path) != 0) {
        if (exclusive && errno == EEXIST)
            return FAIL(error, ICEPIN_ALREADY_EXISTS, "%s exists already", file->path);
        return fail_with_errno("create", file->path, error);
    }
    if (!sync_parent(file->path))
        return FAIL(
            error, ICEPIN_OUTCOME_UNKNOWN,
            "%s was written, but may be lost in a crash, since its folder could not be synced: %s",
            file->path, strerror(errno));
    return ICEPIN_OK;
}

static icepin_status local_finish(void *state, void *file, bool exclusive, icepin_error *error) {
    icepin_status status = publish(file, exclusive, error);
    local_abandon(state, file);
    return status;
}

static icepin_status local_remove(void *state, const char *path, icepin_error *error) {
    (void)state;
    TRY(to_local(path, &path, error));
    return remove(path) == 0 ? ICEPIN_OK : fail_with_errno("delete", path, error);
}

const icepin_storage *icepin_local_storage(void) {
    static const icepin_storage storage = {
        .struct_size = sizeof storage,
        .stat = local_stat,
        .list = local_list,
        .open = local_open,
        .read = local_read,
        .close = local_close,
        .create = local_create,
        .write = local_write,
        .finish = local_finish,
        .abandon = local_abandon,
        .remove = local_remove,
    };
    return &storage;
}
