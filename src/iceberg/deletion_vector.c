#include "iceberg/deletion_vector.h"

#include <inttypes.h>

#include "base/hash.h"
#include "iceberg/roaring.h"

/* The length, the magic and the checksum each take one word. */
enum { WORD = 4 };

icepin_status deletion_vector_decode(Slice blob, uint64_t most, Buffer *out, icepin_error *error) {
    if (blob.size < 3 * WORD || load_u32_big_endian(blob.data) != blob.size - 2 * WORD)
        return FAIL(error, ICEPIN_CORRUPT, "the deletion vector is not of the length it states");
    Slice content = {blob.data + WORD, blob.size - 2 * WORD};
    if (!slice_starts_with(content, slice_of("\xD1\xD3\x39\x64")))
        return FAIL(error, ICEPIN_CORRUPT, "the deletion vector lacks its magic bytes");
    if (hash_crc32(0, content) != load_u32_big_endian(content.data + content.size))
        return FAIL(error, ICEPIN_CORRUPT, "the deletion vector does not match its checksum");
    return roaring_decode(slice_after(content, WORD), most, out, error);
}

icepin_status deletion_vector_read(Io io, const ContentFile *file, uint64_t most, Buffer *out,
                                   icepin_error *error) {
    Buffer blob = {.allocator = &io.context->allocator};
    Input input;
    icepin_status status;
    TRY_OR_DONE(input_open(io, file->location, &input, error));
    TRY_OR_DONE(input_read(&input, (uint64_t)file->content_offset, (uint64_t)file->content_size,
                           &blob, error));
    TRY_OR_DONE(deletion_vector_decode(buffer_slice(&blob), most, out, error));
    if (BUFFER_COUNT(out, uint64_t) != (uint64_t)file->record_count)
        status = FAIL(error, ICEPIN_CORRUPT,
                      "the deletion vector has %zu positions, but its manifest says %" PRId64,
                      BUFFER_COUNT(out, uint64_t), file->record_count);
done:
    input_close(&input);
    buffer_free(&blob);
    return error_in(status, file->location, error);
}
