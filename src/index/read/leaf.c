/* Opening a leaf: its blocks, and their bounds. */
#include "index/read/leaf.h"

#include "base/hash.h"
#include "column/key.h"
#include "index/search.h"
#include "parquet/statistics.h"

/* A block is bounded by the pages of so many columns at most. A word rarely reaches further. */
enum { BOUNDING_COLUMNS = 3 };

enum { AVRO_BLOCK_ENTRIES = 1024 };

/* The page index of one column of the order, in one row group. */
typedef struct Bounder {
    const Field *stored;
    Type type;
    CacheEntry *pin;
    const PageMap *map;
    Buffer bytes;
    PageStatsCursor pages;
} Bounder;

typedef struct LeafOpener {
    LeafLoader *loader;
    const TrackedLeaf *tracked;
    const char *location;
    CacheKey key;
    Source source;
    Bounder bounders[BOUNDING_COLUMNS];
    size_t bounder_count; /* Those that have bounds, for the pages of the first. */
    Leaf *leaf;
    Buffer places;
    Buffer uppers;
    CeilingList ceilings;
    Buffer bound;
} LeafOpener;

/* Bounds leave out nulls and NaNs, and may have either zero. These hold for all values. */
static ColumnStats next_bounds(Bounder *bounder, const ColumnStats *of_leaf) {
    Type stored = bounder->stored->type;
    ColumnStats stats = cast_stats(cast_for_table(stored, bounder->type), stored, bounder->type,
                                   page_stats_next(&bounder->pages));
    if (stats.null_count != 0 && of_leaf->null_count != 0)
        stats.lower = NULL_VALUE;
    if (type_class(bounder->type) != CLASS_REAL)
        return stats;
    if (stats.nan_count != 0 && of_leaf->nan_count != 0)
        stats.upper = NULL_VALUE;
    stats.lower.real = stats.lower.real == 0 ? -0.0 : stats.lower.real;
    stats.upper.real = stats.upper.real == 0 ? 0.0 : stats.upper.real;
    return stats;
}

/* The word of the least or the greatest key that the bounds allow. A column's bound counts as long
 * as those before it have just one value. */
static uint64_t bound_word(LeafOpener *opener, const ColumnStats *stats, bool is_upper) {
    Buffer *key = &opener->bound;
    Slice shared = {opener->tracked->first.data, opener->leaf->shared};
    key->size = 0;
    for (size_t i = 0; i < opener->bounder_count; i++) {
        Type type = opener->bounders[i].type;
        Value bound = is_upper ? stats[i].upper : stats[i].lower;
        if (bound.is_null)
            break;
        if (opener->leaf->words_suffice)
            return key_word(type, bound);
        key_put(key, type, bound);
        if (value_compare(type, stats[i].lower, stats[i].upper) != 0)
            break;
    }
    while (is_upper && key->size < shared.size + 8 && !key->failed)
        buffer_put_byte(key, 0xFF);
    if (!slice_starts_with(buffer_slice(key), shared))
        return is_upper ? UINT64_MAX : 0;
    return key_word_at(buffer_slice(key), shared.size);
}

/* From the key that bound_word has just made of a block's upper bounds. */
static void add_ceiling(LeafOpener *opener, uint64_t lower) {
    Slice key = buffer_slice(&opener->bound),
          shared = {opener->tracked->first.data, opener->leaf->shared};
    size_t before = BUFFER_COUNT(&opener->uppers, uint64_t);
    ceiling_list_put(&opener->ceilings,
                     slice_starts_with(key, shared) ? slice_after(key, shared.size) : (Slice){0},
                     before > 0 && BUFFER_ITEMS(&opener->uppers, uint64_t)[before - 1] >= lower);
}

static void add_blocks(LeafOpener *opener, const RowGroup *group) {
    const PageMap *map = opener->bounders->map;
    for (size_t i = 0; i < map->count; i++) {
        ColumnStats stats[BOUNDING_COLUMNS];
        for (size_t j = 0; j < opener->bounder_count; j++)
            stats[j] = next_bounds(&opener->bounders[j], &opener->tracked->stats[j]);
        if (map->pages[i].first_row ==
            (i + 1 < map->count ? map->pages[i + 1].first_row : group->row_count))
            continue;
        BlockPlace place = {bound_word(opener, stats, false),
                            group->first_row + map->pages[i].first_row};
        uint64_t upper = bound_word(opener, stats, true);
        if (!opener->leaf->words_suffice)
            add_ceiling(opener, place.lower);
        buffer_put(&opener->places, &place, sizeof place);
        buffer_put(&opener->uppers, &upper, sizeof upper);
    }
}

static void add_avro_blocks(LeafOpener *opener) {
    for (uint32_t start = 0; start < opener->tracked->entry_count; start += AVRO_BLOCK_ENTRIES) {
        buffer_put(&opener->places, &(BlockPlace){.start = start}, sizeof(BlockPlace));
        buffer_put(&opener->uppers, &(uint64_t){UINT64_MAX}, sizeof(uint64_t));
    }
}

static bool have_same_pages(const PageMap *a, const PageMap *b) {
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (a->pages[i].first_row != b->pages[i].first_row)
            return false;
    return a->count == b->count;
}

static icepin_status open_bounders(LeafOpener *opener, size_t row_group, icepin_error *error) {
    const ParquetFile *file = &opener->source.parquet;
    size_t most = MIN(opener->loader->index->shape->order.count, BOUNDING_COLUMNS);
    for (opener->bounder_count = 0; opener->bounder_count < most; opener->bounder_count++) {
        Bounder *bounder = &opener->bounders[opener->bounder_count];
        size_t column = parquet_column_of(file->footer, bounder->stored);
        cache_unpin(&bounder->pin);
        TRY(page_map_get(file, row_group, column, &opener->loader->cursor.parquet.workspace.codecs,
                         &bounder->pin, &bounder->map, error));
        if (!chunk_has_page_stats(&file->footer->row_groups[row_group].chunks[column]) ||
            !have_same_pages(opener->bounders->map, bounder->map))
            break;
        TRY(page_stats_open(file, row_group, column, bounder->map, &bounder->bytes, &bounder->pages,
                            error));
    }
    return ICEPIN_OK;
}

/* Entries ascend, so a bound on one block also bounds those on one side of it. */
static icepin_status keep_blocks(LeafOpener *opener, Arena *arena, icepin_error *error) {
    Leaf *leaf = opener->leaf;
    BlockPlace end = {.lower = UINT64_MAX, .start = opener->tracked->entry_count};
    TRY(buffer_append(&opener->places, &end, sizeof end, error));
    TRY(buffer_status(&opener->uppers, error));
    TRY(buffer_status(&opener->bound, error));
    size_t count = leaf->block_count = BUFFER_COUNT(&opener->uppers, uint64_t);
    TRY(ceiling_list_keep(&opener->ceilings, arena, &leaf->ceilings, error));
    TRY(ARENA_COPY(arena, leaf->places, opener->places.data, count + 1, error));
    TRY(ARENA_COPY(arena, leaf->uppers, opener->uppers.data, count, error));
    uint64_t lower = key_word_at(opener->tracked->first, leaf->shared),
             upper = key_word_at(opener->tracked->last, leaf->shared);
    for (size_t i = 0; i < count; i++) {
        lower = leaf->places[i].lower = MAX(leaf->places[i].lower, lower);
        upper = leaf->uppers[count - 1 - i] = MIN(leaf->uppers[count - 1 - i], upper);
    }
    return ICEPIN_OK;
}

static icepin_status check_file(LeafOpener *opener, icepin_error *error) {
    Columns order = opener->loader->index->shape->order;
    TRY(source_check_leaf(&opener->source, opener->tracked->size, opener->tracked->entry_count,
                          error));
    if (opener->tracked->entry_count > INT32_MAX)
        return FAIL(error, ICEPIN_UNSUPPORTED, "a leaf of 2^31 entries or more is not supported");
    for (size_t i = 0; i < MIN(order.count, BOUNDING_COLUMNS); i++) {
        const Field *wanted = &order.items[i].field,
                    *stored = field_find_id(&opener->source.schema, wanted->id, NULL);
        if (!stored || type_is_nested(stored->type))
            return FAIL(error, ICEPIN_CORRUPT, "column '%s' (field ID %d) is missing", wanted->name,
                        wanted->id);
        opener->bounders[i] =
            (Bounder){stored, wanted->type, .bytes.allocator = opener->bound.allocator};
    }
    return ICEPIN_OK;
}

static icepin_status open_leaf(LeafOpener *opener, Arena *arena, icepin_error *error) {
    const TrackedLeaf *tracked = opener->tracked;
    const IndexFiles *index = opener->loader->index;
    Columns order = index->shape->order;
    TRY(source_open(&opener->source, leaf_io(index->io, tracked->size), opener->location,
                    tracked->format, error));
    TRY(check_file(opener, error));
    TRY(ARENA_NEW(arena, opener->leaf, 1, error));
    Leaf *leaf = opener->leaf;
    bool words_suffice = order.count == 1 && key_is_word(order.items[0].field.type) &&
                         tracked->first.data[0] == KEY_PRESENT;
    *leaf = (Leaf){.shared = words_suffice ? 1 : slice_shared(tracked->first, tracked->last),
                   .words_suffice = words_suffice,
                   .format = tracked->format};
    uint64_t facts[] = {opener->key.version, opener->key.part,
                        source_input(&opener->source)->version, words_suffice, leaf->shared};
    leaf->version = hash_bytes((Slice){(const uint8_t *)facts, sizeof facts}, 0);
    const ParquetFooter *footer = opener->source.parquet.footer;
    TRY(arena_text(arena, opener->location, &leaf->location, error));
    TRY(ARENA_COPY(arena, leaf->shared_bytes, tracked->first.data, leaf->shared, error));
    TRY(file_numbers_read(footer, index->coverage, arena, &leaf->files, error));
    if (leaf->format == CONTENT_AVRO)
        add_avro_blocks(opener);
    for (size_t i = 0; footer && i < footer->row_group_count; i++) {
        if (footer->row_groups[i].row_count == 0)
            continue;
        TRY(open_bounders(opener, i, error));
        add_blocks(opener, &footer->row_groups[i]);
    }
    return keep_blocks(opener, arena, error);
}

static icepin_status load(void *state, Arena *arena, void **value, icepin_error *error) {
    LeafOpener *opener = state;
    arena->largest_block = LEAF_ARENA_STEP;
    icepin_status status = open_leaf(opener, arena, error);
    *value = opener->leaf;
    for (size_t i = 0; i < BOUNDING_COLUMNS; i++) {
        cache_unpin(&opener->bounders[i].pin);
        buffer_free(&opener->bounders[i].bytes);
    }
    source_close(&opener->source);
    buffer_free(&opener->places);
    buffer_free(&opener->uppers);
    ceiling_list_free(&opener->ceilings);
    buffer_free(&opener->bound);
    return error_in(status, opener->location, error);
}

icepin_status leaf_hold(LeafLoader *loader, const TrackedLeaf *tracked, HeldLeaf *out,
                        icepin_error *error) {
    const IndexFiles *index = loader->index;
    Buffer empty = {.allocator = &index->io.context->allocator};
    LeafOpener opener = {.loader = loader,
                         .tracked = tracked,
                         .places = empty,
                         .uppers = empty,
                         .ceilings = {empty, empty},
                         .bound = empty};
    loader->arena.allocator = loader->bytes.allocator = empty.allocator;
    loader->pins.allocator = loader->rows.allocator = empty.allocator;
    *out = (HeldLeaf){0};
    arena_reset(&loader->arena);
    TRY(path_map_apply(index->path_map, tracked->path, &loader->arena, &opener.location, error));
    opener.key =
        (CacheKey){load, opener.location, index->numbering, columns_hash(index->shape->order)};
    TRY(cache_pin(&index->io.context->cache, opener.key, &opener, &out->pin, error));
    out->leaf = cache_value(out->pin);
    icepin_status status = MEMORY_NEW(empty.allocator, out->blocks, out->leaf->block_count, error);
    if (status != ICEPIN_OK)
        leaf_let_go(loader, out);
    return status;
}

void leaf_let_go(const LeafLoader *loader, HeldLeaf *held) {
    memory_release(loader->arena.allocator, held->blocks);
    cache_unpin(&held->pin);
    *held = (HeldLeaf){0};
}

void leaf_loader_free(LeafLoader *loader) {
    cursor_free(&loader->cursor);
    buffer_free(&loader->pins);
    buffer_free(&loader->bytes);
    buffer_free(&loader->rows);
    arena_free(&loader->arena);
}
