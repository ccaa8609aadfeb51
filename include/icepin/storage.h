/* The storage interface, through which the library reads and writes every file. An embedder may
 * bring its own; the default serves local paths, file: URIs, S3, Google Cloud Storage and Azure. */
#ifndef ICEPIN_STORAGE_H
#define ICEPIN_STORAGE_H

#include "icepin/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions add fields at the end, so only the library allocates one. A storage fills in the
 * fields that it knows. */
typedef struct icepin_file_info {
    uint64_t size;
    uint64_t version; /* Changes when the file is replaced, as a time or an ETag's hash does. */
    /* When the file was written, since 1970. With 0, the file never counts as old. */
    int64_t modified_ms;
    bool is_folder;
} icepin_file_info;

/* Receives one name, without its folder. A status other than ICEPIN_OK ends the listing with it. */
typedef icepin_status (*icepin_list_callback)(void *state, const char *name, bool is_folder,
                                              icepin_error *error);

/* Any function may be called from several threads at once, and `read` also on one file. A missing
 * file or folder is ICEPIN_NOT_FOUND. Messages should name the path. */
typedef struct icepin_storage {
    size_t struct_size;
    void *state;

    icepin_status (*stat)(void *state, const char *path, icepin_file_info *info,
                          icepin_error *error);
    icepin_status (*list)(void *state, const char *folder, icepin_list_callback callback,
                          void *callback_state, icepin_error *error);

    icepin_status (*open)(void *state, const char *path, void **file, icepin_file_info *info,
                          icepin_error *error);
    /* Reads exactly `size` bytes, or fails. */
    icepin_status (*read)(void *state, void *file, uint64_t offset, size_t size, void *out,
                          icepin_error *error);
    void (*close)(void *state, void *file);

    /* Starts a file, and its folders. Nothing appears under `path` before `finish`. */
    icepin_status (*create)(void *state, const char *path, void **file, icepin_error *error);
    icepin_status (*write)(void *state, void *file, const void *data, size_t size,
                           icepin_error *error);
    /* Makes the file durable and visible at once, and frees `file` whatever the result. With
     * `exclusive` it fails with ICEPIN_ALREADY_EXISTS rather than replace a file. Where the file
     * may have appeared despite a failure, the status is ICEPIN_OUTCOME_UNKNOWN. */
    icepin_status (*finish)(void *state, void *file, bool exclusive, icepin_error *error);
    /* Frees `file` and discards what was written. */
    void (*abandon)(void *state, void *file);

    /* Deletes a file or an empty folder. */
    icepin_status (*remove)(void *state, const char *path, icepin_error *error);

    /* The last three callbacks are optional, but must be given together. A file is remote if each
     * request for it is a network round trip. A remote file is read by `read_tail` and `read_range`
     * in place of `open` and `read`. It is treated like a file on S3: reads are few and large, many
     * run at once on threads that may block, and the disk cache is used. Its size and version are
     * assumed not to change until `read_range` reports a conflict. */
    bool (*is_remote)(void *state, const char *path);
    /* Reads the file's last `most` bytes, or all of a shorter one. */
    icepin_status (*read_tail)(void *state, const char *path, size_t most, void *out,
                               icepin_file_info *info, icepin_error *error);
    /* Reads exactly `size` bytes. A file that no longer has `version` is ICEPIN_CONFLICT. */
    icepin_status (*read_range)(void *state, const char *path, uint64_t version, uint64_t offset,
                                size_t size, void *out, icepin_error *error);
} icepin_storage;

/* The built-in local storage, for a storage of your own to fall back on. It is never freed. */
ICEPIN_API const icepin_storage *icepin_local_storage(void);

#ifdef __cplusplus
}
#endif

#endif
