/* Decoding the blocks of a leaf into its image. */
#include "column/key.h"
#include "index/leaf.h"
#include "index/search.h"

static const Field file_id_field = {"file_path", FIELD_ID_DELETE_FILE_PATH, true, {TYPE_INT32}};

static icepin_status damaged(icepin_error *error) {
    return FAIL(error, ICEPIN_CORRUPT,
                "the leaf holds an entry that is out of order or points nowhere");
}

/* The keys, the position and the path, in the types that are wanted. Each is sought where the file
 * has it, since another writer may leave a key in its struct. */
static icepin_status find_columns(Columns keys, const Source *source, Arena *arena, Column **out,
                                  icepin_error *error) {
    Field wanted, *schema;
    TRY(leaf_schema(keys, arena, &wanted, error));
    TRY(ARENA_NEW(arena, schema, 1, error));
    TRY(field_copy(&source->schema, arena, schema, error));
    TRY(ARENA_NEW(arena, *out, wanted.child_count, error));
    for (size_t i = 0; i < wanted.child_count; i++) {
        const Field *field = &wanted.children[i < keys.count ? i : 2 * keys.count + 1 - i];
        Field *stored = (Field *)field_find_id(schema, field->id, NULL);
        if (!stored)
            return damaged(error);
        *stored = *field;
        TRY(column_with_id(schema, field->id, arena, &(*out)[i], error));
    }
    return ICEPIN_OK;
}

/* The cursor reads the path only if the leaf has no file numbers. */
static icepin_status start_reading(LeafLoader *loader, const Leaf *leaf, Source *source,
                                   Access access, icepin_error *error) {
    Arena *arena = &loader->arena;
    Column *columns;
    arena_reset(arena);
    TRY(source_open(source, loader->io, leaf->location, CONTENT_PARQUET, error));
    TRY(find_columns(loader->keys, source, arena, &columns, error));
    TRY(cursor_start(&loader->cursor, source,
                     (Columns){columns, loader->keys.count + (leaf->file_numbers ? 1 : 2)}, NULL,
                     access, error));
    if (!leaf->file_numbers)
        return ICEPIN_OK;
    const Field *path = field_find_id(&source->schema, FIELD_ID_DELETE_FILE_PATH, NULL);
    TRY(column_reader_bind(&loader->file_reader, &source->parquet,
                           parquet_column_of(source->parquet.footer, path), access,
                           &loader->cursor.parquet.workspace, error));
    loader->file_reader.gives_ids = true;
    return vector_bind(&loader->file_ids, &file_id_field, arena->allocator, error);
}

static icepin_status fill_rows(LeafLoader *loader, const Leaf *leaf, RowRange rows,
                               icepin_error *error) {
    const Vector *positions = &loader->cursor.batch.children[loader->keys.count];
    if (leaf->file_numbers) {
        vector_clear(&loader->file_ids);
        TRY(column_reader_read(&loader->file_reader, rows.start, rows.end - rows.start,
                               &loader->file_ids, error));
    }
    Entry *entries = leaf->entries + rows.start;
    for (size_t i = 0; i < positions->length; i++) {
        uint64_t position = BUFFER_ITEMS(&positions->values, uint64_t)[i];
        size_t id = leaf->file_numbers ? BUFFER_ITEMS(&loader->file_ids.values, uint32_t)[i] : 0;
        bool is_known = leaf->file_numbers ? id < leaf->file_count
                                           : interner_find(&loader->coverage->paths,
                                                           vector_slice(positions + 1, i), &id);
        if (!is_known || position >= MOST_POSITIONS)
            return damaged(error);
        entries[i].row = row_make(leaf->file_numbers ? leaf->file_numbers[id]
                                                     : loader->coverage->files[id].number,
                                  position);
    }
    return positions->null_count + loader->file_ids.null_count == 0 ? ICEPIN_OK : damaged(error);
}

static icepin_status fill_keys(LeafLoader *loader, const Leaf *leaf, LeafBlock *block,
                               icepin_error *error) {
    const Vector *batch = &loader->cursor.batch;
    Buffer *bytes = &loader->bytes;
    Entry *entries = leaf->entries + block->start;
    Slice shared = {leaf->shared_bytes, leaf->shared};
    buffer_clear(bytes);
    TRY(buffer_resize(&loader->starts, (batch->length + 1) * sizeof(uint32_t), error));
    uint32_t *starts = BUFFER_ITEMS(&loader->starts, uint32_t);
    starts[0] = 0;
    for (size_t i = 0; i < batch->length; i++) {
        key_put_row(bytes, batch->children, loader->keys.count, i);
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
    TRY(ARENA_COPY(leaf->arena, block->keys, bytes->data, bytes->size, error));
    return ARENA_COPY(leaf->arena, block->key_starts, starts, batch->length + 1, error);
}

/* A search trusts the order of a block and its bounds. */
static bool is_in_order(const Leaf *leaf, size_t number) {
    const LeafBlock *block = &leaf->blocks[number];
    const Entry *entries = leaf->entries;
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
    TRY(cursor_read(&loader->cursor, (RowRanges){&rows, 1}, error));
    TRY(fill_rows(loader, leaf, rows, error));
    const Vector *key = loader->cursor.batch.children;
    if (leaf->words_suffice)
        key_words(key, 0, key->length, &leaf->entries[rows.start].word,
                  sizeof(Entry) / sizeof(uint64_t));
    else
        TRY(fill_keys(loader, leaf, block, error));
    if ((leaf->words_suffice && key->null_count > 0) || !is_in_order(leaf, number))
        return damaged(error);
    atomic_store_explicit(&block->is_loaded, true, memory_order_release);
    return ICEPIN_OK;
}

icepin_status leaf_load(LeafLoader *loader, CacheEntry *pin, size_t first, size_t end,
                        icepin_error *error) {
    enum { MANY_BLOCKS = 16 };
    Leaf *leaf = cache_value(pin);
    while (first < end && leaf_block_is_loaded(&leaf->blocks[first]))
        first++;
    if (first == end)
        return ICEPIN_OK;
    Source source = {0};
    icepin_status status = start_reading(
        loader, leaf, &source, end - first >= MANY_BLOCKS ? ACCESS_STREAM : ACCESS_FETCH, error);
    pthread_mutex_lock(&leaf->mutex);
    size_t bytes_before = leaf->arena->bytes;
    for (size_t i = first; status == ICEPIN_OK && i < end; i++)
        if (!leaf_block_is_loaded(&leaf->blocks[i]))
            status = load_block(loader, leaf, i, error);
    size_t added = leaf->arena->bytes - bytes_before;
    pthread_mutex_unlock(&leaf->mutex);
    if (added > 0)
        cache_charge(pin, added);
    column_reader_unbind(&loader->file_reader);
    cursor_stop(&loader->cursor);
    source_close(&source);
    return error_in(status, leaf->location, error);
}
