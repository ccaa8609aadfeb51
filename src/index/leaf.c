/* Opening a leaf: its blocks, their bounds, and its file numbers. */
#include "index/leaf.h"

#include <math.h>

#include "base/text.h"
#include "column/key.h"
#include "index/search.h"
#include "parquet/statistics.h"

typedef struct Opener {
    LeafLoader *loader;
    const TrackedLeaf *tracked;
    const char *location;
    Source source;
    Origin first_key;
    Leaf *leaf;
    Buffer blocks;
    Buffer uppers;
    Buffer bound;
} Opener;

/* Readers go by field ID, but many cannot open a file in which two columns have one name. */
static icepin_status add_own_column(Field *schema, const char *name, int32_t id, TypeKind kind,
                                    Arena *arena, icepin_error *error) {
    for (size_t i = 0; i < schema->child_count;) {
        if (strcmp(schema->children[i++].name, name) == 0) {
            TRY(arena_format(arena, &name, error, "%s_", name));
            i = 0;
        }
    }
    schema->children[schema->child_count++] = (Field){name, id, true, {kind}};
    return ICEPIN_OK;
}

icepin_status leaf_schema(Columns keys, Arena *arena, Field *out, icepin_error *error) {
    *out = field_struct(NULL, keys.count);
    TRY(ARENA_NEW(arena, out->children, keys.count + 2, error));
    for (size_t i = 0; i < keys.count; i++) {
        const Field *key = &keys.items[i].field;
        out->children[i] = (Field){key->name, key->id, key->required, key->type};
    }
    TRY(add_own_column(out, "file_path", FIELD_ID_DELETE_FILE_PATH, TYPE_STRING, arena, error));
    return add_own_column(out, "position", FIELD_ID_DELETE_POS, TYPE_INT64, arena, error);
}

static bool parse_number(Slice *text, uint32_t *out) {
    Slice digits = text_take_digits(text);
    *out = 0;
    for (size_t i = 0; i < digits.size; i++)
        *out = *out * 10 + (digits.data[i] - '0');
    return digits.size > 0 && digits.size <= 9;
}

static icepin_status read_file_numbers(Opener *opener, Arena *arena, icepin_error *error) {
    const Coverage *coverage = opener->loader->coverage;
    Slice text = parquet_property(opener->source.parquet.footer, LEAF_FILE_NUMBERS_PROPERTY);
    if (!text.data || !coverage->location)
        return ICEPIN_OK;
    Buffer *numbers = &opener->loader->starts;
    buffer_clear(numbers);
    do {
        uint32_t first, last;
        bool sound = parse_number(&text, &first);
        last = first;
        sound = sound && (!text_take(&text, '-') || parse_number(&text, &last));
        if (!sound || last >= coverage->number_limit ||
            BUFFER_COUNT(numbers, uint32_t) >= coverage->number_limit)
            return FAIL(error, ICEPIN_CORRUPT, "its file numbers do not fit the coverage file");
        for (; first <= last; first++)
            buffer_put(numbers, &first, sizeof first);
    } while (text_take(&text, ','));
    TRY(buffer_status(numbers, error));
    opener->leaf->file_count = BUFFER_COUNT(numbers, uint32_t);
    return ARENA_COPY(arena, opener->leaf->file_numbers, numbers->data, opener->leaf->file_count,
                      error);
}

/* The word of the least or the greatest key that a bound on the first key column allows. */
static uint64_t bound_word(Opener *opener, Value bound, bool is_upper) {
    Type type = opener->loader->keys.items[0].field.type;
    if (bound.is_null ||
        !cast_value(opener->first_key.cast, opener->first_key.field->type, type, &bound))
        return is_upper ? UINT64_MAX : 0;
    if (type_class(type) == CLASS_REAL && bound.real == 0)
        bound.real = is_upper ? 0.0 : -0.0;
    if (opener->leaf->words_suffice)
        return key_word(type, bound);
    Buffer *key = &opener->bound;
    Slice shared = {opener->tracked->first.data, opener->leaf->shared};
    key->size = 0;
    key_put(key, type, bound);
    while (is_upper && key->size < shared.size + 8 && !key->failed)
        buffer_put_byte(key, 0xFF);
    if (!slice_starts_with(buffer_slice(key), shared))
        return is_upper ? UINT64_MAX : 0;
    return key_word_at(buffer_slice(key), shared.size);
}

/* Bounds leave out nulls and NaNs. The ends of the leaf tell whether it has any. */
static void add_block(Opener *opener, uint64_t start, ColumnStats stats) {
    const TrackedLeaf *tracked = opener->tracked;
    Type type = opener->loader->keys.items[0].field.type;
    bool ends_in_nan = type_class(type) == CLASS_REAL && tracked->last.data[0] == KEY_PRESENT &&
                       isnan(key_word_value(type, key_word_at(tracked->last, 1)).real);
    if (tracked->first.data[0] == KEY_NULL && stats.null_count != 0)
        stats.lower = NULL_VALUE;
    if (ends_in_nan && stats.nan_count != 0)
        stats.upper = NULL_VALUE;
    LeafBlock block = {.lower = bound_word(opener, stats.lower, false), .start = (uint32_t)start};
    uint64_t upper = bound_word(opener, stats.upper, true);
    buffer_put(&opener->blocks, &block, sizeof block);
    buffer_put(&opener->uppers, &upper, sizeof upper);
}

static icepin_status add_blocks(Opener *opener, size_t row_group, icepin_error *error) {
    const ParquetFile *file = &opener->source.parquet;
    const RowGroup *group = &file->footer->row_groups[row_group];
    size_t column = parquet_column_of(file->footer, opener->first_key.field);
    bool has_bounds = chunk_has_page_stats(&group->chunks[column]);
    CacheEntry *pin;
    const PageMap *map;
    PageStatsCursor pages;
    TRY(page_map_get(file, row_group, column, &opener->loader->cursor.parquet.workspace.codecs,
                     &pin, &map, error));
    icepin_status status = has_bounds ? page_stats_open(file, row_group, column, map,
                                                        &opener->loader->bytes, &pages, error)
                                      : ICEPIN_OK;
    for (size_t i = 0; status == ICEPIN_OK && i < map->count; i++) {
        ColumnStats stats = has_bounds ? page_stats_next(&pages) : UNKNOWN_STATS;
        if (map->pages[i].first_row <
            (i + 1 < map->count ? map->pages[i + 1].first_row : group->row_count))
            add_block(opener, group->first_row + map->pages[i].first_row, stats);
    }
    cache_unpin(&pin);
    return status;
}

/* Entries ascend, so a bound on one block also bounds those on one side of it. */
static icepin_status keep_blocks(Opener *opener, Arena *arena, icepin_error *error) {
    Leaf *leaf = opener->leaf;
    LeafBlock end = {.lower = UINT64_MAX, .start = (uint32_t)opener->tracked->entry_count};
    TRY(buffer_append(&opener->blocks, &end, sizeof end, error));
    TRY(buffer_status(&opener->uppers, error));
    TRY(buffer_status(&opener->bound, error));
    size_t count = leaf->block_count = BUFFER_COUNT(&opener->uppers, uint64_t);
    TRY(ARENA_COPY(arena, leaf->blocks, opener->blocks.data, count + 1, error));
    TRY(ARENA_COPY(arena, leaf->uppers, opener->uppers.data, count, error));
    uint64_t lower = key_word_at(opener->tracked->first, leaf->shared),
             upper = key_word_at(opener->tracked->last, leaf->shared);
    for (size_t i = 0; i < count; i++) {
        lower = leaf->blocks[i].lower = MAX(leaf->blocks[i].lower, lower);
        upper = leaf->uppers[count - 1 - i] = MIN(leaf->uppers[count - 1 - i], upper);
    }
    leaf->entries = arena_allocate(arena, end.start, sizeof *leaf->entries);
    return leaf->entries ? ICEPIN_OK : OUT_OF_MEMORY(error);
}

static icepin_status check_file(Opener *opener, icepin_error *error) {
    const Source *source = &opener->source;
    const TrackedLeaf *tracked = opener->tracked;
    Columns keys = opener->loader->keys;
    if (source->parquet.input.size != tracked->size ||
        source->parquet.footer->row_count != tracked->entry_count)
        return FAIL(error, ICEPIN_CORRUPT,
                    "the leaf is not the one that the tracking file describes");
    if (tracked->entry_count > INT32_MAX)
        return FAIL(error, ICEPIN_UNSUPPORTED, "a leaf of 2^31 entries or more is not supported");
    for (size_t i = 0; i < keys.count + 2; i++) {
        int32_t id = i < keys.count    ? keys.items[i].field.id
                     : i == keys.count ? FIELD_ID_DELETE_FILE_PATH
                                       : FIELD_ID_DELETE_POS;
        const Field *field = field_find_id(&source->schema, id, NULL);
        if (!field || type_is_nested(field->type))
            return FAIL(error, ICEPIN_CORRUPT, "the leaf has no column with field ID %d", id);
        if (i == 0)
            opener->first_key =
                (Origin){field, cast_for_table(field->type, keys.items[0].field.type)};
    }
    return ICEPIN_OK;
}

static icepin_status open_leaf(Opener *opener, Arena *arena, icepin_error *error) {
    const TrackedLeaf *tracked = opener->tracked;
    Columns keys = opener->loader->keys;
    TRY(source_open(&opener->source, opener->loader->io, opener->location, CONTENT_PARQUET, error));
    TRY(check_file(opener, error));
    TRY(ARENA_NEW(arena, opener->leaf, 1, error));
    bool words_suffice = keys.count == 1 && key_is_word(keys.items[0].field.type) &&
                         tracked->first.data[0] == KEY_PRESENT;
    *opener->leaf =
        (Leaf){.shared = words_suffice ? 1 : slice_shared(tracked->first, tracked->last),
               .words_suffice = words_suffice,
               .mutex = PTHREAD_MUTEX_INITIALIZER,
               .arena = arena};
    TRY(arena_text(arena, opener->location, &opener->leaf->location, error));
    TRY(ARENA_COPY(arena, opener->leaf->shared_bytes, tracked->first.data, opener->leaf->shared,
                   error));
    TRY(read_file_numbers(opener, arena, error));
    const ParquetFooter *footer = opener->source.parquet.footer;
    for (size_t i = 0; i < footer->row_group_count; i++)
        if (footer->row_groups[i].row_count > 0)
            TRY(add_blocks(opener, i, error));
    return keep_blocks(opener, arena, error);
}

static icepin_status load(void *state, Arena *arena, void **value, icepin_error *error) {
    Opener *opener = state;
    icepin_status status = open_leaf(opener, arena, error);
    *value = opener->leaf;
    source_close(&opener->source);
    buffer_free(&opener->blocks);
    buffer_free(&opener->uppers);
    buffer_free(&opener->bound);
    return error_in(status, opener->location, error);
}

icepin_status leaf_pin(LeafLoader *loader, const TrackedLeaf *tracked, CacheEntry **pin,
                       icepin_error *error) {
    Buffer empty = {.allocator = &loader->io.context->allocator};
    Opener opener = {
        .loader = loader, .tracked = tracked, .blocks = empty, .uppers = empty, .bound = empty};
    loader->arena.allocator = loader->bytes.allocator = loader->starts.allocator = empty.allocator;
    arena_reset(&loader->arena);
    TRY(path_map_apply(loader->path_map, tracked->path, &loader->arena, &opener.location, error));
    CacheKey key = {load, opener.location, loader->numbering, columns_hash(loader->keys)};
    TRY(cache_pin(&loader->io.context->cache, key, &opener, pin, error));
    if (loader->io.counters)
        loader->io.counters->leaves_read++;
    return ICEPIN_OK;
}

void leaf_loader_free(LeafLoader *loader) {
    column_reader_free(&loader->file_reader);
    cursor_free(&loader->cursor);
    vector_free(&loader->file_ids);
    buffer_free(&loader->bytes);
    buffer_free(&loader->starts);
    arena_free(&loader->arena);
}
