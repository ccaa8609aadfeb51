/* src/storage/s3 reads, writes, lists and deletes objects under s3://, s3a:// and s3n://.
 *
 * Each function here makes requests (request.h) to the service that the settings choose
 * (service.h), signed (sigv4.h) with the keys of an identity (aws_identity.h).
 *
 * A key is taken as written. No HEAD is ever sent: the first read of an object tells its size. */
#ifndef ICEPIN_STORAGE_S3_S3_H
#define ICEPIN_STORAGE_S3_S3_H

#include "base/buffer.h"
#include "base/context.h"

/* Replaces the content of `out` with the object's last `most` bytes, or all of a shorter one. */
MUST_CHECK icepin_status s3_read_tail(icepin_context *context, const char *path, uint64_t most,
                                      Buffer *out, icepin_file_info *info, icepin_error *error);

typedef struct RangeRead {
    uint64_t offset;
    size_t size;
    uint8_t *out;
} RangeRead;

/* Reads all the ranges at once. An object whose version has changed is ICEPIN_CONFLICT. */
MUST_CHECK icepin_status s3_read_ranges(icepin_context *context, const char *path, uint64_t version,
                                        const RangeRead *reads, size_t count, icepin_error *error);

/* Tells apart the services that one path may name. */
MUST_CHECK icepin_status s3_place(icepin_context *context, const char *path, const char **out,
                                  icepin_error *error);

/* All paths are of one bucket. It is no error if one is gone already. */
MUST_CHECK icepin_status s3_remove_all(icepin_context *context, const char *const *paths,
                                       size_t count, icepin_error *error);

/* The functions of an icepin_storage but those that read, whose state is the context. */
icepin_status s3_stat(void *state, const char *path, icepin_file_info *info, icepin_error *error);
icepin_status s3_list(void *state, const char *folder, icepin_list_callback callback,
                      void *callback_state, icepin_error *error);
icepin_status s3_remove(void *state, const char *path, icepin_error *error);
icepin_status s3_create(void *state, const char *path, void **file, icepin_error *error);
icepin_status s3_write(void *state, void *file, const void *data, size_t size, icepin_error *error);
icepin_status s3_finish(void *state, void *file, bool exclusive, icepin_error *error);
void s3_abandon(void *state, void *file);

#endif
