/* Undoes gzip or zstd as the bytes arrive, for content that need not fit in memory. Several members
 * or frames may follow each other. libdeflate, which base/codec.h uses, takes only whole buffers.
 */
#ifndef ICEPIN_TEXT_INFLATER_H
#define ICEPIN_TEXT_INFLATER_H

#include "base/buffer.h"

/* A zeroed one may be freed. */
typedef struct Inflater {
    const Allocator *allocator;
    struct z_stream_s *gzip;
    struct ZSTD_DCtx_s *zstd;
    bool is_between_frames;
} Inflater;

/* `head` is the first bytes, which tell the codec. */
MUST_CHECK icepin_status inflater_start(Inflater *inflater, Slice head, const Allocator *allocator,
                                        icepin_error *error);

static inline bool inflater_is_needed(const Inflater *inflater) {
    return inflater->gzip || inflater->zstd;
}

/* Appends up to `most` bytes, and moves `input` past what they took. An empty `input` says that no
 * more will come. */
MUST_CHECK icepin_status inflater_run(Inflater *inflater, Slice *input, size_t most, Buffer *out,
                                      icepin_error *error);

void inflater_free(Inflater *inflater);

#endif
