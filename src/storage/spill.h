/* Room on the local disk for what does not fit in memory. A spill file has no name, so it vanishes
 * with the process, however that ends. Threads may append to one and read it at once. */
#ifndef ICEPIN_STORAGE_SPILL_H
#define ICEPIN_STORAGE_SPILL_H

#include <stdatomic.h>

#include "base/buffer.h"

/* A zeroed one is closed. */
typedef struct SpillFile {
    const char *folder;
    int descriptor;
    atomic_uint_fast64_t size;
} SpillFile;

/* In the temporary_folder. */
MUST_CHECK icepin_status spill_open(SpillFile *file, icepin_error *error);

MUST_CHECK icepin_status spill_append(SpillFile *file, Slice bytes, uint64_t *offset,
                                      icepin_error *error);

/* Replaces the content of `out`. */
MUST_CHECK icepin_status spill_read(const SpillFile *file, uint64_t offset, size_t size,
                                    Buffer *out, icepin_error *error);

void spill_close(SpillFile *file);

#endif
