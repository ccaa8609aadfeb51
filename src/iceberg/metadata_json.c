#include "iceberg/metadata_json.h"

#include <inttypes.h>

#include "base/codec.h"
#include "base/text.h"

static bool is_beyond_int64(Slice digits, uint64_t *number) {
    *number = 0;
    for (size_t i = 0; i < digits.size; i++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, digits.data[i] - '0', number))
            return false;
    return *number > INT64_MAX;
}

/* The key is not found within a string, where its quote would be escaped. */
static void put_with_signed_ids(Slice text, Buffer *out) {
    Slice key = slice_of("snapshot-id\"");
    for (const uint8_t *found; (found = memmem(text.data, text.size, key.data, key.size));) {
        size_t start = (size_t)(found - text.data) + key.size;
        while (start < text.size && (is_space(text.data[start]) || text.data[start] == ':'))
            start++;
        buffer_put(out, text.data, start);
        text = slice_after(text, start);
        Slice digits = text_take_digits(&text);
        uint64_t id;
        if (is_beyond_int64(digits, &id))
            buffer_put_format(out, "%" PRId64, (int64_t)id);
        else
            buffer_put(out, digits.data, digits.size);
    }
    buffer_put(out, text.data, text.size);
}

static icepin_status parse_text(Slice text, const Allocator *allocator, json_t **out,
                                icepin_error *error) {
    icepin_status status = json_parse(text, out, error);
    if (status != ICEPIN_CORRUPT || text.size == 0)
        return status;
    SCOPED(buffer_free) Buffer mended = {.allocator = allocator};
    put_with_signed_ids(text, &mended);
    TRY(buffer_status(&mended, error));
    return json_parse(buffer_slice(&mended), out, error);
}

icepin_status metadata_json_parse(Slice content, const Limits *limits, const Allocator *allocator,
                                  json_t **out, icepin_error *error) {
    TRY(limit_check(limits, LIMIT_METADATA_BYTES, "the metadata has", content.size, error));
    if (!slice_starts_with(content, slice_of("\x1F\x8B")))
        return parse_text(content, allocator, out, error);
    SCOPED(codecs_free) Codecs codecs = {0};
    SCOPED(buffer_free) Buffer text = {.allocator = allocator};
    TRY(codec_decompress(&codecs, CODEC_GZIP, content, limits, LIMIT_METADATA_BYTES, &text, error));
    return parse_text(buffer_slice(&text), allocator, out, error);
}

icepin_status metadata_json_read(Io io, const char *path, json_t **out, icepin_error *error) {
    SCOPED(buffer_free) Buffer content = {.allocator = &io.context->allocator};
    icepin_status status = storage_read_file(io, path, &content, error);
    if (status == ICEPIN_OK)
        status = metadata_json_parse(buffer_slice(&content), &io.context->limits, content.allocator,
                                     out, error);
    return error_in(status, path, error);
}
