#include "avro/container.h"

#include "base/hash.h"

enum { WINDOW_SIZE = 1 << 20, MAGIC_SIZE = 4, MOST_LONG_SIZE = 10 };

static const struct {
    const char *name;
    Codec codec;
} codec_names[] = {
    {"null", CODEC_NONE},
    {"deflate", CODEC_DEFLATE},
    {"snappy", CODEC_SNAPPY},
    {"zstandard", CODEC_ZSTD},
};

AvroContainer avro_container_make(const Allocator *allocator) {
    return (AvroContainer){.schema_arena.allocator = allocator,
                           .window.allocator = allocator,
                           .block.allocator = allocator};
}

void avro_container_free(AvroContainer *container) {
    arena_free(&container->schema_arena);
    codecs_free(&container->codecs);
    buffer_free(&container->window);
    buffer_free(&container->block);
}

static const Limits *limits_of(const AvroContainer *container) {
    return &container->input->io.context->limits;
}

/* Gives `size` bytes from `offset`, or as many of them as the file has. */
static icepin_status view(AvroContainer *container, uint64_t offset, uint64_t size,
                          AvroDecoder *out, icepin_error *error) {
    uint64_t rest = container->input->size - offset;
    size = MIN(size, rest);
    if (container->window.size == 0 ||
        offset + size > container->window_start + container->window.size) {
        container->window_start = offset;
        TRY(input_read(container->input, offset, MIN(MAX(size, WINDOW_SIZE), rest),
                       &container->window, error));
    }
    *out = avro_decoder((Slice){container->window.data + (offset - container->window_start), size});
    return ICEPIN_OK;
}

/* Passes over the header's map, and returns the value of `key` in it. */
static Slice find_metadata(AvroDecoder *header, const char *key) {
    AvroNode entry = {0}, map = {.children = &entry};
    Slice found = {0};
    (void)avro_fixed(header, MAGIC_SIZE);
    for (size_t left = 0; avro_next_item(header, &map, &left);) {
        Slice name = avro_bytes(header), value = avro_bytes(header);
        if (slice_equal(name, slice_of(key)))
            found = value;
    }
    return found;
}

Slice avro_container_metadata(const AvroContainer *container, const char *key) {
    AvroDecoder header = avro_decoder(buffer_slice(&container->window));
    return find_metadata(&header, key);
}

static icepin_status read_header(AvroContainer *container, Slice *schema, icepin_error *error) {
    const Limits *limits = limits_of(container);
    uint64_t most = limits->most[LIMIT_METADATA_BYTES];
    for (uint64_t size = MIN(WINDOW_SIZE, most);; size = MIN(4 * size, most)) {
        AvroDecoder header;
        TRY(view(container, 0, size, &header, error));
        if (avro_remaining(&header) >= MAGIC_SIZE && memcmp(header.at, "Obj\1", MAGIC_SIZE) != 0)
            return FAIL(error, ICEPIN_CORRUPT, "it is not an Avro file");
        *schema = find_metadata(&header, "avro.schema");
        Slice sync = avro_fixed(&header, AVRO_SYNC_SIZE);
        if (!header.failed) {
            memcpy(container->sync, sync.data, AVRO_SYNC_SIZE);
            container->block_end = (uint64_t)(sync.data - container->window.data);
            return ICEPIN_OK;
        }
        if (size >= container->input->size)
            return FAIL(error, ICEPIN_CORRUPT, "the Avro header is truncated or damaged");
        TRY(limit_check(limits, LIMIT_METADATA_BYTES, "the Avro header is damaged, or has at least",
                        size + 1, error));
    }
}

static icepin_status choose_codec(AvroContainer *container, icepin_error *error) {
    Slice name = avro_container_metadata(container, "avro.codec");
    for (size_t i = 0; i < COUNT_OF(codec_names); i++) {
        container->codec = codec_names[i].codec;
        if (slice_equal(name.data ? name : slice_of("null"), slice_of(codec_names[i].name)))
            return ICEPIN_OK;
    }
    return FAIL(error, ICEPIN_UNSUPPORTED,
                "the Avro codec '%.*s' is not supported; deflate, snappy and zstandard are",
                SLICE_ARGS(name));
}

icepin_status avro_container_open(AvroContainer *container, const Input *input,
                                  icepin_error *error) {
    Slice text;
    container->input = input;
    buffer_clear(&container->window);
    TRY(read_header(container, &text, error));
    TRY(choose_codec(container, error));
    if (text.size == 0)
        return FAIL(error, ICEPIN_CORRUPT, "the Avro header has no schema");
    if (slice_equal(text, container->schema_text))
        return ICEPIN_OK;
    container->schema_text = (Slice){0};
    arena_reset(&container->schema_arena);
    TRY(avro_schema_parse(text, limits_of(container), &container->schema_arena, &container->schema,
                          error));
    TRY(ARENA_COPY(&container->schema_arena, text.data, text.data, text.size, error));
    container->schema_text = text;
    return ICEPIN_OK;
}

static void pass_sync(const AvroContainer *container, AvroDecoder *decoder) {
    if (!slice_equal(avro_fixed(decoder, AVRO_SYNC_SIZE), (Slice){container->sync, AVRO_SYNC_SIZE}))
        avro_fail(decoder);
}

icepin_status avro_container_next(AvroContainer *container, size_t *record_count,
                                  icepin_error *error) {
    for (*record_count = 0; *record_count == 0;) {
        AvroDecoder head;
        TRY(view(container, container->block_end, AVRO_SYNC_SIZE + 2 * MOST_LONG_SIZE, &head,
                 error));
        const uint8_t *start = head.at;
        pass_sync(container, &head);
        if (avro_remaining(&head) == 0)
            return avro_status(&head, error);
        uint64_t count = (uint64_t)avro_long(&head), size = (uint64_t)avro_long(&head);
        container->block_start = container->block_end + (uint64_t)(head.at - start);
        if (container->schema.is_empty)
            avro_expect(&head, &container->schema, count);
        else if (count > (container->codec == CODEC_NONE ? size : INT32_MAX))
            avro_fail(&head);
        if (size > container->input->size - container->block_start)
            avro_fail(&head);
        TRY(avro_status(&head, error));
        container->block_end = container->block_start + size;
        *record_count = count;
    }
    return ICEPIN_OK;
}

icepin_status avro_container_decode(AvroContainer *container, AvroDecoder *out,
                                    icepin_error *error) {
    uint64_t size = container->block_end - container->block_start;
    size_t checksum_size = container->codec == CODEC_SNAPPY ? sizeof(uint32_t) : 0;
    AvroDecoder block;
    TRY(limit_check(limits_of(container), LIMIT_AVRO_BLOCK_BYTES, "an Avro block has", size,
                    error));
    TRY(view(container, container->block_start, size + AVRO_SYNC_SIZE, &block, error));
    Slice records = avro_fixed(&block, size - checksum_size);
    Slice checksum = avro_fixed(&block, checksum_size);
    pass_sync(container, &block);
    TRY(avro_status(&block, error));
    if (container->codec != CODEC_NONE) {
        TRY(codec_decompress(&container->codecs, container->codec, records, limits_of(container),
                             LIMIT_AVRO_BLOCK_BYTES, &container->block, error));
        records = buffer_slice(&container->block);
    }
    if (checksum_size > 0 && hash_crc32(0, records) != load_u32_big_endian(checksum.data))
        return FAIL(error, ICEPIN_CORRUPT, "an Avro block does not match its checksum");
    *out = avro_decoder(records);
    return ICEPIN_OK;
}

icepin_status avro_container_check_end(AvroDecoder *decoder, icepin_error *error) {
    if (avro_remaining(decoder) > 0)
        avro_fail(decoder);
    return avro_status(decoder, error);
}

icepin_status avro_container_for_each(AvroContainer *container, AvroRecordReader read, void *state,
                                      icepin_error *error) {
    for (;;) {
        size_t count;
        AvroDecoder decoder;
        TRY(avro_container_next(container, &count, error));
        if (count == 0)
            return ICEPIN_OK;
        TRY(avro_container_decode(container, &decoder, error));
        for (size_t i = 0; i < count; i++)
            TRY(read(state, &decoder, error));
        TRY(avro_container_check_end(&decoder, error));
    }
}

icepin_status avro_container_read_file(AvroContainer *container, Io io, const char *path,
                                       AvroRecordReader read, void *state, icepin_error *error) {
    SCOPED(input_close) Input input = {0};
    TRY(input_open(io, path, &input, error));
    TRY(avro_container_open(container, &input, error));
    return avro_container_for_each(container, read, state, error);
}
