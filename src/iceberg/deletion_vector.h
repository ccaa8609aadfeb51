/* Deletion vectors: the deleted positions of one data file, as a blob in a Puffin file.
 *
 * Both functions replace the content of `out` with ascending uint64_t. More than `most` of them,
 * which is usually the row count of the data file, is ICEPIN_CORRUPT. */
#ifndef ICEPIN_ICEBERG_DELETION_VECTOR_H
#define ICEPIN_ICEBERG_DELETION_VECTOR_H

#include "iceberg/content_file.h"

/* Reads only the blob, so the file need not have Puffin's header and footer. Of `file` it uses the
 * location, the content's offset and size, and the record count, which must be right. */
MUST_CHECK icepin_status deletion_vector_read(Io io, const ContentFile *file, uint64_t most,
                                              Buffer *out, icepin_error *error);

MUST_CHECK icepin_status deletion_vector_decode(Slice blob, uint64_t most, Buffer *out,
                                                icepin_error *error);

#endif
