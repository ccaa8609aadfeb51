/* The start that byte strings have in common. */
#ifndef ICEPIN_BASE_PREFIX_H
#define ICEPIN_BASE_PREFIX_H

#include "base/bytes.h"

/* How many bytes two slices share at their start. */
static inline size_t slice_shared(Slice a, Slice b) {
    size_t size = 0, most = MIN(a.size, b.size);
    while (size + 8 <= most && load_u64(a.data + size) == load_u64(b.data + size))
        size += 8;
    while (size < most && a.data[size] == b.data[size])
        size++;
    return size;
}

#endif
