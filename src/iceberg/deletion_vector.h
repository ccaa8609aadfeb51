/* Deletion vectors: the deleted positions of one data file, as a blob in a Puffin file.
 *
 * The two that read replace the content of `out` with ascending uint64_t. More than `most` of them,
 * which is usually the row count of the data file, is ICEPIN_CORRUPT. */
#ifndef ICEPIN_ICEBERG_DELETION_VECTOR_H
#define ICEPIN_ICEBERG_DELETION_VECTOR_H

#include "iceberg/new_file.h"

/* Reads only the blob, so the file need not have Puffin's header and footer. Of `file` it uses the
 * location, the content's offset and size, and the record count, which must be right. */
MUST_CHECK icepin_status deletion_vector_read(Io io, const ContentFile *file, uint64_t most,
                                              Buffer *out, icepin_error *error);

MUST_CHECK icepin_status deletion_vector_decode(Slice blob, uint64_t most, Buffer *out,
                                                icepin_error *error);

/* Appends the blob of ascending positions. */
void deletion_vector_encode(const uint64_t *positions, size_t count, Buffer *out);

/* Makes a Puffin file of one blob for each of `vectors`, which have their data file and their
 * record count. It sets their places in the file, and its size. */
MUST_CHECK icepin_status deletion_vectors_pack(NewFile *vectors, const Slice *blobs, size_t count,
                                               Buffer *out, icepin_error *error);

/* The data files that the footer of a Puffin file names, also for vectors that are out of use. */
MUST_CHECK icepin_status deletion_vectors_targets(Io io, const char *path, Arena *arena,
                                                  const char ***out, size_t *count,
                                                  icepin_error *error);

#endif
