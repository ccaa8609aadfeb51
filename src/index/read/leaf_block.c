/* Decoding the blocks of a leaf into its image. */
#include "column/key.h"
#include "index/read/leaf.h"
#include "index/search.h"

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

static icepin_status fill_keys(LeafLoader *loader, const Leaf *leaf, LeafEntry *entries,
                               BlockExtras *extras, icepin_error *error) {
    const Vector *batch = &loader->cursor.batch;
    Buffer *bytes = &loader->bytes;
    Slice shared = {leaf->shared_bytes, leaf->shared};
    buffer_clear(bytes);
    TRY(buffer_resize(&loader->starts, (batch->length + 1) * sizeof(uint32_t), error));
    uint32_t *starts = BUFFER_ITEMS(&loader->starts, uint32_t);
    starts[0] = 0;
    for (size_t i = 0; i < batch->length; i++) {
        key_put_row(bytes, batch->children, loader->index->shape->order.count, i);
        TRY(buffer_status(bytes, error));
        if (!search_has_prefix(slice_after(buffer_slice(bytes), starts[i]), shared) ||
            bytes->size > UINT32_MAX)
            return damaged(error);
        bytes->size -= leaf->shared;
        memmove(bytes->data + starts[i], bytes->data + starts[i] + leaf->shared,
                bytes->size - starts[i]);
        entries[i].word = key_word_at(buffer_slice(bytes), starts[i]);
        starts[i + 1] = (uint32_t)bytes->size;
    }
    TRY(ARENA_COPY(leaf->arena, extras->keys, bytes->data, bytes->size, error));
    return ARENA_COPY(leaf->arena, extras->key_starts, starts, batch->length + 1, error);
}

static icepin_status fill_extras(LeafLoader *loader, const Leaf *leaf, LeafBlock *block,
                                 icepin_error *error) {
    const Vector *carried = &loader->cursor.batch.children[loader->index->shape->order.count + 2];
    BlockExtras *extras =
        arena_allocate(leaf->arena, 1, sizeof *extras + loader->carried.count * sizeof(Vector));
    if (!extras)
        return OUT_OF_MEMORY(error);
    block->extras = extras;
    for (size_t i = 0; i < loader->carried.count; i++)
        TRY(vector_freeze(&carried[i], leaf->arena, &extras->carried[i], error));
    return leaf->words_suffice
               ? ICEPIN_OK
               : fill_keys(loader, leaf, &leaf->entries[block->start], extras, error);
}

/* A search trusts the order of a block and its bounds. */
static bool is_in_order(const Leaf *leaf, size_t number) {
    const LeafBlock *block = &leaf->blocks[number];
    const LeafEntry *entries = leaf->entries;
    size_t start = block[0].start, end = block[1].start;
    bool holds =
        entries[start].word >= block->lower && entries[end - 1].word <= leaf->uppers[number];
    for (size_t i = start + 1; i < end; i++)
        holds &= entries[i - 1].word <= entries[i].word;
    for (size_t i = start + 1; !leaf->words_suffice && i < end; i++)
        if (entries[i - 1].word == entries[i].word)
            holds &= slice_compare(leaf_key(block, i - 1), leaf_key(block, i)) <= 0;
    return holds;
}

static icepin_status load_block(LeafLoader *loader, const Leaf *leaf, size_t number,
                                icepin_error *error) {
    LeafBlock *block = &leaf->blocks[number];
    RowRange rows = {block[0].start, block[1].start};
    LeafEntry *entries = &leaf->entries[rows.start];
    TRY(cursor_read(&loader->cursor, (RowRanges){&rows, 1}, error));
    const Vector *key = loader->cursor.batch.children,
                 *positions = key + loader->index->shape->order.count;
    TRY(file_numbers_make_rows(&leaf->files, loader->index->coverage, positions + 1, positions,
                               &entries->row, WORD_STRIDE, error));
    if (leaf->words_suffice)
        key_words(key, 0, key->length, &entries->word, WORD_STRIDE);
    if (!leaf->words_suffice || loader->carried.count > 0)
        TRY(fill_extras(loader, leaf, block, error));
    if ((leaf->words_suffice && key->null_count > 0) || !is_in_order(leaf, number))
        return damaged(error);
    atomic_store_explicit(&block->is_loaded, true, memory_order_release);
    return ICEPIN_OK;
}

static icepin_status load_blocks(LeafLoader *loader, CacheEntry *pin, RowRanges blocks,
                                 icepin_error *error) {
    Leaf *leaf = cache_value(pin);
    icepin_status status = ICEPIN_OK;
    pthread_mutex_lock(&leaf->mutex);
    size_t bytes_before = leaf->arena->bytes;
    for (const RowRange *run = blocks.ranges; run < blocks.ranges + blocks.count; run++)
        for (size_t i = run->start; status == ICEPIN_OK && i < run->end; i++)
            if (!leaf_block_is_loaded(&leaf->blocks[i]))
                status = load_block(loader, leaf, i, error);
    size_t added = leaf->arena->bytes - bytes_before;
    pthread_mutex_unlock(&leaf->mutex);
    if (added > 0)
        cache_charge(pin, added);
    return status;
}

/* Lists the rows of the blocks that are not loaded, and returns how many those are. */
static size_t list_missing(const Leaf *leaf, RowRanges blocks, Buffer *rows) {
    size_t count = 0;
    buffer_clear(rows);
    for (const RowRange *run = blocks.ranges; run < blocks.ranges + blocks.count; run++) {
        for (const LeafBlock *block = leaf->blocks + run->start; block < leaf->blocks + run->end;
             block++) {
            if (leaf_block_is_loaded(block))
                continue;
            row_ranges_put(rows, block[0].start, block[1].start);
            count++;
        }
    }
    return count;
}

icepin_status leaf_load(LeafLoader *loader, CacheEntry *pin, RowRanges blocks,
                        icepin_error *error) {
    enum { MANY_BLOCKS = 16 };
    const Leaf *leaf = cache_value(pin);
    RowRange all = {0, leaf->block_count};
    if (leaf->format == CONTENT_AVRO && row_ranges_size(blocks) > 0)
        blocks = (RowRanges){&all, 1};
    loader->rows.allocator = leaf->arena->allocator;
    size_t count = list_missing(leaf, blocks, &loader->rows);
    TRY(buffer_status(&loader->rows, error));
    if (count == 0)
        return ICEPIN_OK;
    RowRanges rows = row_ranges_in(&loader->rows);
    Access access = count >= MANY_BLOCKS * rows.count ? ACCESS_STREAM : ACCESS_FETCH;
    Source source = {0};
    icepin_status status;
    TRY_OR_DONE(start_reading(loader, leaf, &source, access, error));
    TRY_OR_DONE(cursor_prefetch(&loader->cursor, rows, error));
    status = load_blocks(loader, pin, blocks, error);
done:
    cursor_stop(&loader->cursor);
    source_close(&source);
    return error_in(status, leaf->location, error);
}
