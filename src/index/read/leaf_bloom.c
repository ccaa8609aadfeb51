#include "index/read/leaf_bloom.h"

#include <inttypes.h>
#include <stdio.h>

#include "parquet/writer_schema.h"

enum { BITS_PER_KEY = 10, CHECKSUM_DIGITS = 8, CACHE_LINE = 64 };

static bool gets_filter(Type type) {
    return type.kind != TYPE_BOOLEAN && type.kind != TYPE_UNKNOWN && !type_is_nested(type);
}

static size_t count_chunks(size_t size) {
    return (size + LEAF_BLOOM_CHUNK - 1) / LEAF_BLOOM_CHUNK;
}

static Slice chunk_of(Slice blocks, size_t chunk) {
    Slice rest = slice_after(blocks, chunk * LEAF_BLOOM_CHUNK);
    return (Slice){rest.data, MIN(rest.size, LEAF_BLOOM_CHUNK)};
}

static void format_checksum(Slice chunk, char out[CHECKSUM_DIGITS + 1]) {
    (void)snprintf(out, CHECKSUM_DIGITS + 1, "%08" PRIx32, hash_crc32(0, chunk));
}

uint64_t leaf_bloom_hash(Type type, Value value) {
    if (type_class(type) == CLASS_BYTES)
        return bloom_hash(value.bytes);
    uint8_t room[sizeof(Int128) + BUFFER_SLACK];
    Buffer stored = {.data = room, .capacity = sizeof(Int128)}; /* No number makes it grow. */
    stored_value_put(type, value, &stored);
    return bloom_hash(buffer_slice(&stored));
}

static Slice held_bytes(const Vector *keys, size_t row) {
    size_t width = type_width(keys->field->type);
    return type_is_variable(keys->field->type) ? vector_slice(keys, row)
                                               : (Slice){keys->values.data + row * width, width};
}

/* Returns the number of runs of equal keys. Equal keys lie together, except on a Hilbert curve,
 * whose filters are then larger than need be. */
static size_t insert_keys(const Vector *keys, Buffer *blocks) {
    Type type = keys->field->type;
    BloomInsertKernel *insert = CPU_DISPATCH(bloom_insert);
    /* A NaN may change its bits on the way into a Value, which is what a lookup hashes. */
    bool hashes_as_held = is_stored_as_held(type) && type_class(type) != CLASS_REAL;
    size_t runs = 0;
    uint64_t previous = 0;
    for (size_t row = 0; row < keys->length; row++) {
        if (vector_is_null(keys, row))
            continue;
        uint64_t hash = hashes_as_held ? bloom_hash(held_bytes(keys, row))
                                       : leaf_bloom_hash(type, vector_get(keys, row));
        if (runs == 0 || hash != previous) {
            insert(blocks->data, blocks->size, hash);
            runs++;
        }
        previous = hash;
    }
    return runs;
}

static size_t size_for(size_t keys) {
    size_t size = BLOOM_BLOCK;
    while (size * 8 < keys * BITS_PER_KEY)
        size *= 2;
    return size;
}

icepin_status leaf_bloom_build(const Vector *keys, Buffer *blocks, Buffer *checksums,
                               icepin_error *error) {
    buffer_clear(blocks);
    buffer_clear(checksums);
    if (!gets_filter(keys->field->type))
        return ICEPIN_OK;
    /* Shrinking a filter costs less than counting its keys beforehand. */
    TRY(buffer_resize(blocks, size_for(keys->length), error));
    memset(blocks->data, 0, blocks->size);
    size_t size = size_for(insert_keys(keys, blocks));
    for (; blocks->size > size; blocks->size /= 2)
        bloom_halve(blocks->data, blocks->size);
    for (size_t chunk = 0; chunk < count_chunks(size); chunk++) {
        char text[CHECKSUM_DIGITS + 1];
        format_checksum(chunk_of(buffer_slice(blocks), chunk), text);
        buffer_put_text(checksums, text);
    }
    return buffer_status(checksums, error);
}

typedef struct BloomOpener {
    const IndexFiles *index;
    const TrackedLeaf *tracked;
    const char *location;
    Source source;
    Buffer header;
} BloomOpener;

/* Hashes are those of stored bytes, which a promotion changes. */
static bool is_stored_as(const ParquetColumn *column, Type type) {
    return gets_filter(type) && type_equal(column->type, type) &&
           column->physical == stored_type(type);
}

static icepin_status open_bloom(BloomOpener *opener, Arena *arena, LeafBloom *bloom,
                                icepin_error *error) {
    const Field *key = &opener->index->shape->keys.items->field;
    Source *source = &opener->source;
    if (opener->tracked->format != CONTENT_PARQUET)
        return ICEPIN_OK;
    TRY(source_open(source, leaf_io(opener->index->io, opener->tracked->size), opener->location,
                    CONTENT_PARQUET, error));
    TRY(source_check_leaf(source, opener->tracked->size, opener->tracked->entry_count, error));
    const ParquetFooter *footer = source->parquet.footer;
    const Field *stored = field_find_id(&source->schema, key->id, NULL);
    Slice checksums = parquet_property(footer, LEAF_BLOOM_PROPERTY);
    if (checksums.size == 0 || footer->row_group_count != 1 || !stored ||
        type_is_nested(stored->type))
        return ICEPIN_OK;
    size_t column = parquet_column_of(footer, stored);
    ByteRange blocks = {0};
    if (is_stored_as(&footer->schema.columns[column], key->type))
        TRY(bloom_filter_locate(&source->parquet, 0, column, &opener->header, &blocks, error));
    if (blocks.size == 0)
        return ICEPIN_OK;
    /* No other power of two has as many chunks, or else the same checksum of its only one. */
    if ((blocks.size & (blocks.size - 1)) != 0 || blocks.size > opener->tracked->size ||
        count_chunks(blocks.size) * CHECKSUM_DIGITS != checksums.size)
        return FAIL(error, ICEPIN_CORRUPT, "the size of the bloom filter is damaged");
    TRY(arena_text(arena, opener->location, &bloom->location, error));
    TRY(ARENA_COPY(arena, bloom->checksums, checksums.data, checksums.size, error));
    TRY(ARENA_NEW(arena, bloom->is_loaded, count_chunks(blocks.size), error));
    uint8_t *room = arena_allocate(arena, blocks.size + CACHE_LINE, 1);
    if (!room)
        return OUT_OF_MEMORY(error);
    bloom->blocks = room + (0 - (uintptr_t)room) % CACHE_LINE;
    bloom->offset = blocks.offset;
    bloom->size = blocks.size;
    return ICEPIN_OK;
}

static icepin_status load(void *state, Arena *arena, void **value, icepin_error *error) {
    BloomOpener *opener = state;
    LeafBloom *bloom;
    TRY(ARENA_NEW(arena, bloom, 1, error));
    *bloom = (LeafBloom){.mutex = PTHREAD_MUTEX_INITIALIZER};
    *value = bloom;
    icepin_status status = open_bloom(opener, arena, bloom, error);
    source_close(&opener->source);
    buffer_free(&opener->header);
    return error_in(status, opener->location, error);
}

icepin_status leaf_bloom_pin(const IndexFiles *index, const TrackedLeaf *tracked, CacheEntry **pin,
                             icepin_error *error) {
    icepin_context *context = index->io.context;
    SCOPED(arena_free) Arena arena = {.allocator = &context->allocator};
    BloomOpener opener = {.index = index, .tracked = tracked, .header.allocator = arena.allocator};
    TRY(path_map_apply(index->path_map, tracked->path, &arena, &opener.location, error));
    /* The hash of a column leaves out a decimal's precision, which decides how it is stored. */
    const Column *column = index->shape->keys.items;
    CacheKey key = {load, opener.location, column->field.type.precision,
                    columns_hash((Columns){column, 1})};
    return cache_pin(&context->cache, key, &opener, pin, error);
}

static icepin_status read_chunk(Io io, const LeafBloom *bloom, size_t chunk, Buffer *out,
                                icepin_error *error) {
    SCOPED(parquet_file_close) ParquetFile file = {0};
    char checksum[CHECKSUM_DIGITS + 1];
    TRY(parquet_file_open(io, bloom->location, &file, error));
    TRY(input_read(&file.input, bloom->offset + chunk * LEAF_BLOOM_CHUNK,
                   chunk_of((Slice){bloom->blocks, bloom->size}, chunk).size, out, error));
    format_checksum(buffer_slice(out), checksum);
    if (memcmp(checksum, bloom->checksums + chunk * CHECKSUM_DIGITS, CHECKSUM_DIGITS) != 0)
        return FAIL(error, ICEPIN_CORRUPT, "the bloom filter does not match its checksum");
    return ICEPIN_OK;
}

icepin_status leaf_bloom_load(Io io, LeafBloom *bloom, size_t chunk, Buffer *scratch,
                              icepin_error *error) {
    TRY(error_in(read_chunk(io, bloom, chunk, scratch, error), bloom->location, error));
    LOCK_SCOPE(&bloom->mutex);
    if (!atomic_load_explicit(&bloom->is_loaded[chunk], memory_order_relaxed)) {
        memcpy(bloom->blocks + chunk * LEAF_BLOOM_CHUNK, scratch->data, scratch->size);
        atomic_store_explicit(&bloom->is_loaded[chunk], true, memory_order_release);
    }
    return ICEPIN_OK;
}

icepin_status leaf_bloom_may_hold(const IndexFiles *index, const TrackedLeaf *tracked,
                                  const Value *values, size_t count, bool *out,
                                  icepin_error *error) {
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    TRY(leaf_bloom_pin(index, tracked, &pin, error));
    LeafBloom *bloom = cache_value(pin);
    SCOPED(buffer_free) Buffer scratch = {.allocator = &index->io.context->allocator};
    *out = bloom->size == 0;
    for (size_t i = 0; !*out && i < count; i++) {
        uint64_t hash = leaf_bloom_hash(index->shape->keys.items->field.type, values[i]);
        BloomMask mask = bloom_mask(hash);
        const uint8_t *block;
        TRY(leaf_bloom_block(&index->io, bloom, hash, &scratch, &block, error));
        *out = bloom_block_has(block, &mask);
    }
    return ICEPIN_OK;
}
