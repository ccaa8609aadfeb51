/* Decoding the blocks of a leaf into the cache. */
#include "column/key.h"
#include "index/read/leaf.h"
#include "index/search.h"

/* One call of leaf_hold_blocks. The file is opened only if a block is missing. */
typedef struct BlockReader {
    LeafLoader *loader;
    const HeldLeaf *held;
    RowRanges wanted;
    CacheKey key;  /* Of any of the leaf's blocks, but for its part. */
    size_t number; /* Of the block at hand. */
    Source source;
} BlockReader;

static icepin_status damaged(icepin_error *error) {
    return FAIL(error, ICEPIN_CORRUPT, "the leaf holds an entry that is out of order");
}

/* The cursor reads the columns of the order, the position, the file, and those that are carried. */
static icepin_status start_reading(LeafLoader *loader, const Leaf *leaf, Source *source,
                                   Access access, icepin_error *error) {
    Arena *arena = &loader->arena;
    Column pointer[] = {leaf_position, *file_numbers_column(&leaf->files)};
    Columns columns;
    arena_reset(arena);
    TRY(source_open(source, loader->index->io, leaf->location, leaf->format, error));
    TRY(columns_join(loader->index->shape->order, (Columns){pointer, COUNT_OF(pointer)}, arena,
                     &columns, error));
    TRY(columns_join(columns, loader->carried, arena, &columns, error));
    TRY(source_allow_ids(source, columns, arena, error));
    return cursor_start(&loader->cursor, source, columns, &(AdapterRules){.anywhere = true}, access,
                        error);
}

/* Puts the whole keys of the cursor's batch in the loader's bytes, and their bounds in `starts`. */
static icepin_status normalize_keys(LeafLoader *loader, const Leaf *leaf, uint32_t *starts,
                                    icepin_error *error) {
    const Vector *batch = &loader->cursor.batch;
    Buffer *bytes = &loader->bytes;
    buffer_clear(bytes);
    starts[0] = 0;
    for (size_t i = 0; i < batch->length; i++) {
        key_put_row(bytes, batch->children, loader->index->shape->order.count, i);
        starts[i + 1] = (uint32_t)bytes->size;
    }
    TRY(buffer_status(bytes, error));
    bool is_sound = bytes->size <= UINT32_MAX;
    for (size_t i = 0; is_sound && i < batch->length; i++)
        is_sound = search_has_prefix((Slice){bytes->data + starts[i], starts[i + 1] - starts[i]},
                                     (Slice){leaf->shared_bytes, leaf->shared});
    return is_sound ? ICEPIN_OK : damaged(error);
}

static icepin_status fill_keys(LeafLoader *loader, const Leaf *leaf, LeafBlock *block, Arena *arena,
                               icepin_error *error) {
    size_t count = loader->cursor.batch.length, shared = leaf->shared, size = 0;
    uint32_t *starts;
    TRY(ARENA_NEW(arena, starts, count + 1, error));
    TRY(normalize_keys(loader, leaf, starts, error));
    uint8_t *keys = arena_allocate(arena, 1, starts[count] - count * shared + BUFFER_SLACK);
    if (!keys)
        return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        Slice rest = {loader->bytes.data + starts[i] + shared, starts[i + 1] - starts[i] - shared};
        block->entries[i].word = key_word_at(rest, 0);
        buffer_copy_short(keys + size, rest.data, rest.size);
        starts[i] = (uint32_t)size;
        size += rest.size;
    }
    starts[count] = (uint32_t)size;
    block->keys = keys;
    block->key_starts = starts;
    return ICEPIN_OK;
}

/* A search trusts the order of a block and its bounds. */
static bool is_in_order(const Leaf *leaf, size_t number, const LeafBlock *block) {
    const LeafEntry *entries = block->entries;
    size_t count = leaf_block_size(leaf, number);
    bool holds = entries[0].word >= leaf->places[number].lower &&
                 entries[count - 1].word <= leaf->uppers[number];
    for (size_t i = 1; i < count; i++)
        holds &= entries[i - 1].word <= entries[i].word;
    for (size_t i = 1; !leaf->words_suffice && i < count; i++)
        if (entries[i - 1].word == entries[i].word)
            holds &= slice_compare(leaf_key(block, i - 1), leaf_key(block, i)) <= 0;
    return holds;
}

/* Makes a block of the cursor's batch. */
static icepin_status make_block(LeafLoader *loader, const Leaf *leaf, Arena *arena, LeafBlock **out,
                                icepin_error *error) {
    const Vector *key = loader->cursor.batch.children,
                 *positions = key + loader->index->shape->order.count;
    size_t head = loader->carried.count * sizeof(Vector);
    Vector *carried =
        cache_allocate_packed(arena, head + sizeof(LeafBlock) + key->length * sizeof(LeafEntry));
    if (!carried)
        return OUT_OF_MEMORY(error);
    LeafBlock *block = *out = (LeafBlock *)(carried + loader->carried.count);
    *block = (LeafBlock){.carried = carried};
    for (size_t i = 0; i < loader->carried.count; i++)
        TRY(vector_freeze(&positions[2 + i], arena, &carried[i], error));
    TRY(file_numbers_make_rows(&leaf->files, loader->index->coverage, positions + 1, positions,
                               &block->entries->row, WORD_STRIDE, error));
    if (!leaf->words_suffice)
        return fill_keys(loader, leaf, block, arena, error);
    key_words(key, 0, key->length, &block->entries->word, WORD_STRIDE);
    return key->null_count > 0 ? damaged(error) : ICEPIN_OK;
}

static CacheKey key_of(const BlockReader *reader, size_t number) {
    const BlockPlace *place = &reader->held->leaf->places[number];
    CacheKey key = reader->key;
    key.part = place[0].start << 32 | place[1].start;
    return key;
}

/* Lists the rows of the block at hand and of the missing ones after it, and returns how many
 * blocks those are. */
static size_t list_missing(const BlockReader *reader, Buffer *rows) {
    const BlockPlace *places = reader->held->leaf->places;
    Cache *cache = &reader->loader->index->io.context->cache;
    RowRanges wanted = reader->wanted;
    size_t count = 0;
    buffer_clear(rows);
    for (const RowRange *run = wanted.ranges; run < wanted.ranges + wanted.count; run++) {
        for (size_t i = MAX(run->start, reader->number); i < run->end; i++) {
            if (i > reader->number && cache_has(cache, key_of(reader, i)))
                continue;
            row_ranges_put(rows, places[i].start, places[i + 1].start);
            count++;
        }
    }
    return count;
}

static icepin_status open_file(BlockReader *reader, icepin_error *error) {
    enum { MANY_BLOCKS = 16 };
    LeafLoader *loader = reader->loader;
    size_t count = list_missing(reader, &loader->rows);
    TRY(buffer_status(&loader->rows, error));
    RowRanges rows = row_ranges_in(&loader->rows);
    Access access = count >= MANY_BLOCKS * rows.count ? ACCESS_STREAM : ACCESS_FETCH;
    TRY(start_reading(loader, reader->held->leaf, &reader->source, access, error));
    return cursor_prefetch(&loader->cursor, rows, error);
}

static icepin_status load_block(void *state, Arena *arena, void **value, icepin_error *error) {
    BlockReader *reader = state;
    const Leaf *leaf = reader->held->leaf;
    RowRange rows = {leaf->places[reader->number].start, leaf->places[reader->number + 1].start};
    LeafBlock *block;
    if (!reader->source.format)
        TRY(open_file(reader, error));
    TRY(cursor_read(&reader->loader->cursor, (RowRanges){&rows, 1}, error));
    arena->largest_block = LEAF_ARENA_STEP;
    TRY(make_block(reader->loader, leaf, arena, &block, error));
    *value = block;
    return is_in_order(leaf, reader->number, block) ? ICEPIN_OK : damaged(error);
}

static icepin_status hold_block(BlockReader *reader, size_t number, icepin_error *error) {
    LeafLoader *loader = reader->loader;
    BlockPin pin = {.slot = &reader->held->blocks[number]};
    if (*pin.slot)
        return ICEPIN_OK;
    reader->number = number;
    TRY(buffer_reserve(&loader->pins, sizeof pin, error));
    TRY(cache_pin(&loader->index->io.context->cache, key_of(reader, number), reader, &pin.entry,
                  error));
    *pin.slot = cache_value(pin.entry);
    buffer_put(&loader->pins, &pin, sizeof pin);
    return ICEPIN_OK;
}

icepin_status leaf_hold_blocks(LeafLoader *loader, const HeldLeaf *held, RowRanges blocks,
                               icepin_error *error) {
    const Leaf *leaf = held->leaf;
    RowRange all = {0, leaf->block_count};
    if (leaf->format == CONTENT_AVRO && row_ranges_size(blocks) > 0)
        blocks = (RowRanges){&all, 1};
    CacheKey key = {load_block, leaf->location, leaf->version ^ columns_hash(loader->carried),
                    .in_passing = loader->index->is_read_once};
    BlockReader reader = {loader, held, blocks, key};
    icepin_status status = ICEPIN_OK;
    for (const RowRange *run = blocks.ranges; run < blocks.ranges + blocks.count; run++)
        for (size_t i = run->start; status == ICEPIN_OK && i < run->end; i++)
            status = hold_block(&reader, i, error);
    cursor_stop(&loader->cursor);
    source_close(&reader.source);
    return error_in(status, leaf->location, error);
}

void leaf_let_go_of_blocks(LeafLoader *loader, size_t kept) {
    BlockPin *pins = BUFFER_ITEMS(&loader->pins, BlockPin);
    for (size_t i = kept; i < leaf_blocks_held(loader); i++) {
        *pins[i].slot = NULL;
        cache_unpin(&pins[i].entry);
    }
    loader->pins.size = kept * sizeof *pins;
}
