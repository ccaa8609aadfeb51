#include "text/inflater.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { ONLY_GZIP = 16 }; /* Added to zlib's window bits. */

static void *allocate(void *allocator, unsigned count, unsigned size) {
    return memory_allocate(allocator, count, size);
}

static void release(void *allocator, void *block) {
    memory_release(allocator, block);
}

static bool is_zstd(Slice head) {
    uint32_t magic = head.size >= sizeof magic ? load_u32(head.data) : 0;
    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

icepin_status inflater_start(Inflater *inflater, Slice head, const Allocator *allocator,
                             icepin_error *error) {
    *inflater = (Inflater){allocator};
    if (is_zstd(head))
        return (inflater->zstd = ZSTD_createDCtx()) ? ICEPIN_OK : OUT_OF_MEMORY(error);
    if (!slice_starts_with(head, slice_of("\x1F\x8B")))
        return ICEPIN_OK;
    TRY(MEMORY_NEW(allocator, inflater->gzip, 1, error));
    *inflater->gzip = (z_stream){.zalloc = allocate, .zfree = release, .opaque = (void *)allocator};
    return inflateInit2(inflater->gzip, MAX_WBITS + ONLY_GZIP) == Z_OK ? ICEPIN_OK
                                                                       : OUT_OF_MEMORY(error);
}

static icepin_status run_gzip(Inflater *inflater, Slice *input, size_t most, Buffer *out,
                              icepin_error *error) {
    z_stream *stream = inflater->gzip;
    if (inflater->is_between_frames)
        (void)inflateReset(stream);
    stream->next_in = input->data;
    stream->avail_in = (uInt)input->size;
    stream->next_out = buffer_end(out);
    stream->avail_out = (uInt)most;
    int result = inflate(stream, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR)
        return OUT_OF_MEMORY(error);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return FAIL(error, ICEPIN_CORRUPT, "the gzip data is damaged: %s",
                    stream->msg ? stream->msg : "it needs a dictionary");
    inflater->is_between_frames = result == Z_STREAM_END;
    *input = slice_after(*input, input->size - stream->avail_in);
    out->size += most - stream->avail_out;
    return ICEPIN_OK;
}

static icepin_status run_zstd(Inflater *inflater, Slice *input, size_t most, Buffer *out,
                              icepin_error *error) {
    ZSTD_inBuffer from = {input->data, input->size};
    ZSTD_outBuffer to = {buffer_end(out), most};
    size_t result = ZSTD_decompressStream(inflater->zstd, &to, &from);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return OUT_OF_MEMORY(error);
    if (ZSTD_isError(result))
        return FAIL(error, ICEPIN_CORRUPT, "the zstd data cannot be read: %s",
                    ZSTD_getErrorName(result));
    inflater->is_between_frames = result == 0;
    *input = slice_after(*input, from.pos);
    out->size += to.pos;
    return ICEPIN_OK;
}

icepin_status inflater_run(Inflater *inflater, Slice *input, size_t most, Buffer *out,
                           icepin_error *error) {
    bool is_last = input->size == 0;
    size_t before = out->size;
    TRY(buffer_reserve(out, most, error));
    if (is_last && inflater->is_between_frames)
        return ICEPIN_OK;
    TRY((inflater->gzip ? run_gzip : run_zstd)(inflater, input, most, out, error));
    if (is_last && out->size == before && !inflater->is_between_frames)
        return FAIL(error, ICEPIN_CORRUPT, "the %s data is cut short",
                    inflater->gzip ? "gzip" : "zstd");
    return ICEPIN_OK;
}

void inflater_free(Inflater *inflater) {
    if (inflater->gzip) {
        (void)inflateEnd(inflater->gzip);
        memory_release(inflater->allocator, inflater->gzip);
    }
    ZSTD_freeDCtx(inflater->zstd);
    *inflater = (Inflater){0};
}
