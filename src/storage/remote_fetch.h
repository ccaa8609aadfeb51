/* Fetches parts of a remote file, from the disk cache where that has them, and counts the requests.
 *
 * The disk cache takes only files with a UUID in their name, since nobody uses such a name twice:
 * the end of each, and the ranges that are not read in passing. */
#ifndef ICEPIN_STORAGE_REMOTE_FETCH_H
#define ICEPIN_STORAGE_REMOTE_FETCH_H

#include "storage/s3/s3.h"
#include "storage/storage.h"

/* As s3_read_tail and s3_read_ranges. */
MUST_CHECK icepin_status remote_fetch_tail(Io io, const char *path, uint64_t most, Buffer *out,
                                           icepin_file_info *info, icepin_error *error);
MUST_CHECK icepin_status remote_fetch_ranges(Io io, const char *path, uint64_t version,
                                             const RangeRead *reads, size_t count,
                                             icepin_error *error);

#endif
