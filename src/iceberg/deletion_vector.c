#include "iceberg/deletion_vector.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/json.h"
#include "column/field.h"
#include "iceberg/roaring.h"

#define VECTOR_MAGIC "\xD1\xD3\x39\x64"
#define PUFFIN_MAGIC "PFA1"

/* The length, the magic and the checksum each take one word. */
enum { WORD = 4 };

icepin_status deletion_vector_decode(Slice blob, uint64_t most, Buffer *out, icepin_error *error) {
    if (blob.size < 3 * WORD || load_u32_big_endian(blob.data) != blob.size - 2 * WORD)
        return FAIL(error, ICEPIN_CORRUPT, "the deletion vector is not of the length it states");
    Slice content = {blob.data + WORD, blob.size - 2 * WORD};
    if (!slice_starts_with(content, slice_of(VECTOR_MAGIC)))
        return FAIL(error, ICEPIN_CORRUPT, "the deletion vector lacks its magic bytes");
    if (hash_crc32(0, content) != load_u32_big_endian(content.data + content.size))
        return FAIL(error, ICEPIN_CORRUPT, "the deletion vector does not match its checksum");
    return roaring_decode(slice_after(content, WORD), most, out, error);
}

static icepin_status check_limit(const Input *input, const ContentFile *file, icepin_error *error) {
    const Limits *limits = &input->io.context->limits;
    /* A size beyond the file's is damage, which the read reports. */
    if ((uint64_t)file->content_size <= input->size)
        TRY(limit_check(limits, LIMIT_DELETE_BYTES, "the deletion vector has",
                        (uint64_t)file->content_size, error));
    return limit_check_deletes(limits, (uint64_t)file->record_count, error);
}

icepin_status deletion_vector_read(Io io, const ContentFile *file, uint64_t most, Buffer *out,
                                   icepin_error *error) {
    SCOPED(buffer_free) Buffer blob = {.allocator = &io.context->allocator};
    SCOPED(input_close) Input input = {0};
    icepin_status status;
    TRY_OR_DONE(input_open(io, file->location, &input, error));
    TRY_OR_DONE(check_limit(&input, file, error));
    TRY_OR_DONE(input_read(&input, (uint64_t)file->content_offset, (uint64_t)file->content_size,
                           &blob, error));
    /* A container more than the manifest says is decoded, so that the error can give the count. */
    most = MIN(most, (uint64_t)file->record_count + UINT16_MAX);
    TRY_OR_DONE(deletion_vector_decode(buffer_slice(&blob), most, out, error));
    if (BUFFER_COUNT(out, uint64_t) != (uint64_t)file->record_count)
        status = FAIL(error, ICEPIN_CORRUPT,
                      "the deletion vector has %zu positions, but its manifest says %" PRId64,
                      BUFFER_COUNT(out, uint64_t), file->record_count);
done:
    return error_in(status, file->location, error);
}

void deletion_vector_encode(const uint64_t *positions, size_t count, Buffer *out) {
    size_t start = out->size + WORD;
    buffer_put(out, &(uint32_t){0}, WORD);
    buffer_put_text(out, VECTOR_MAGIC);
    roaring_encode(positions, count, out);
    if (out->failed)
        return;
    Slice content = slice_after(buffer_slice(out), start);
    store_u32(out->data + start - WORD, __builtin_bswap32((uint32_t)content.size));
    buffer_put(out, &(uint32_t){__builtin_bswap32(hash_crc32(0, content))}, WORD);
}

/* The snapshot is not known yet, which the format spells as -1. */
static json_t *describe_blob(const NewFile *vector) {
    return json_pack("{ss s[i] si si sI sI s{ss so}}", "type", "deletion-vector-v1", "fields",
                     FIELD_ID_POS, "snapshot-id", -1, "sequence-number", -1, "offset",
                     (json_int_t)vector->content_offset, "length", (json_int_t)vector->content_size,
                     "properties", "referenced-data-file", vector->referenced_data_file,
                     "cardinality", json_sprintf("%" PRId64, vector->record_count));
}

icepin_status deletion_vectors_pack(NewFile *vectors, const Slice *blobs, size_t count, Buffer *out,
                                    icepin_error *error) {
    json_auto_t *footer =
        json_pack("{s[] s{ss}}", "blobs", "properties", "created-by", "icepin " ICEPIN_VERSION);
    buffer_put_text(out, PUFFIN_MAGIC);
    for (size_t i = 0; i < count; i++) {
        vectors[i].content_offset = (int64_t)out->size;
        vectors[i].content_size = (int64_t)blobs[i].size;
        buffer_put(out, blobs[i].data, blobs[i].size);
        TRY(json_append(json_member(footer, "blobs"), describe_blob(&vectors[i]), error));
    }
    buffer_put_text(out, PUFFIN_MAGIC);
    size_t start = out->size;
    TRY(json_write(footer, JSON_COMPACT, out, error));
    uint32_t size_and_flags[] = {(uint32_t)(out->size - start), 0};
    buffer_put(out, size_and_flags, sizeof size_and_flags);
    buffer_put_text(out, PUFFIN_MAGIC);
    for (size_t i = 0; i < count; i++)
        vectors[i].size = (int64_t)out->size;
    return buffer_status(out, error);
}

static icepin_status read_footer(const Input *input, json_t **out, icepin_error *error) {
    enum { TRAILER_SIZE = 12, FLAGS_AT = 4, MAGIC_AT = 8 };
    icepin_context *context = input->io.context;
    SCOPED(buffer_free) Buffer bytes = {.allocator = &context->allocator};
    uint64_t end = input->size - MIN(input->size, TRAILER_SIZE);
    TRY(input_read(input, end, TRAILER_SIZE, &bytes, error));
    uint32_t size = load_u32(bytes.data);
    if (size > end ||
        !slice_equal(slice_after(buffer_slice(&bytes), MAGIC_AT), slice_of(PUFFIN_MAGIC)))
        return FAIL(error, ICEPIN_CORRUPT, "it has no footer of Puffin");
    if (load_u32(bytes.data + FLAGS_AT) != 0)
        return FAIL(error, ICEPIN_UNSUPPORTED, "its footer is compressed, which is not supported");
    TRY(limit_check(&context->limits, LIMIT_METADATA_BYTES, "its footer has", size, error));
    TRY(input_read(input, end - size, size, &bytes, error));
    return json_parse(buffer_slice(&bytes), out, error);
}

icepin_status deletion_vectors_targets(Io io, const char *path, Arena *arena, const char ***out,
                                       size_t *count, icepin_error *error) {
    SCOPED(input_close) Input input = {0};
    json_auto_t *footer = NULL;
    *count = 0;
    TRY(input_open(io, path, &input, error));
    TRY(error_in(read_footer(&input, &footer, error), path, error));
    const json_t *blobs = json_member(footer, "blobs");
    TRY(ARENA_NEW(arena, *out, json_array_size(blobs), error));
    for (size_t i = 0; i < json_array_size(blobs); i++) {
        const char *target =
            json_text(json_member(json_array_get(blobs, i), "properties"), "referenced-data-file");
        if (target)
            TRY(arena_text(arena, target, &(*out)[(*count)++], error));
    }
    return ICEPIN_OK;
}
