#include "storage/spill.h"

#include <errno.h>
#include <unistd.h>

#include "base/temporary.h"

static icepin_status fail(const char *action, const char *folder, icepin_error *error) {
    return FAIL(error, ICEPIN_IO_ERROR,
                "cannot %s a spill file in %s: %s; set TMPDIR to another folder, or allow more "
                "memory",
                action, folder, strerror(errno));
}

icepin_status spill_open(SpillFile *file, icepin_error *error) {
    const char *folder = temporary_folder();
    int descriptor = temporary_open(folder);
    if (descriptor < 0)
        return fail("create", folder, error);
    *file = (SpillFile){folder, descriptor};
    return ICEPIN_OK;
}

icepin_status spill_append(SpillFile *file, Slice bytes, uint64_t *offset, icepin_error *error) {
    *offset = atomic_fetch_add(&file->size, bytes.size);
    for (size_t done = 0; done < bytes.size;) {
        ssize_t put =
            pwrite(file->descriptor, bytes.data + done, bytes.size - done, (off_t)(*offset + done));
        if (put < 0 && errno != EINTR)
            return fail("write", file->folder, error);
        done += put < 0 ? 0 : (size_t)put;
    }
    return ICEPIN_OK;
}

icepin_status spill_read(const SpillFile *file, uint64_t offset, size_t size, Buffer *out,
                         icepin_error *error) {
    buffer_clear(out);
    TRY(buffer_reserve(out, size, error));
    while (out->size < size) {
        errno = EIO;
        ssize_t got =
            pread(file->descriptor, buffer_end(out), size - out->size, (off_t)(offset + out->size));
        if (got <= 0 && errno != EINTR)
            return fail("read", file->folder, error);
        out->size += got < 0 ? 0 : (size_t)got;
    }
    return ICEPIN_OK;
}

void spill_close(SpillFile *file) {
    if (file->folder)
        close(file->descriptor);
    file->folder = NULL;
}
